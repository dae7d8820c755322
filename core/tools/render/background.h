/* The sky, as the background of a picture. Unlike a bake's, its image keeps its detail and its suns. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/scene_limits.h"
#include "core/io/image/page.h"
#include "core/settings.h"
#include "core/tools/render/screen.h"

/* A zeroed one is black. */
typedef struct {
    dvec3 uniform; /* nits */
    page image;    /* equirectangular; empty if there is none */
    double intensity, turns;
} background;

/* `manifest` is a bake's, whose sky this then is, or NULL for the sky that `chosen` states. Either way the
 * image is the one that `chosen` names. */
status background_load(const json_t *manifest, const settings *chosen, const named_files *files,
                       const scene_limits *limits, background *out, error *err);
void background_free(background *b);

/* Adds nits wherever the screen has no triangle. The screen's size is a multiple of the picture's. */
status background_add(const background *b, const screen *s, pool *threads, page *picture, error *err);
