/* A brute-force judge of atlases, which shares no code with them. */
#pragma once
#include "core/atlas/atlas.h"

typedef struct {
    atlas atlas;
    size_t charts; /* those that were cut may count more than once */
    double texels, page_texels;
} verdict;

/* Builds the atlas, and fails the test unless all holds that must for any scene. */
verdict atlas_judge(const scene *s, atlas_options options);
