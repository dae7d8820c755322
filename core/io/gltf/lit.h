/* lit.glb: a result in one file, as docs/results.md describes it. */
#pragma once
#include "core/io/gltf/gltf.h"

#define LIT_FILE "lit.glb"

typedef struct {
    size_t page;
    const char *layer, *group; /* the second is NULL unless it is one group's */
    const char *encoding;
    double intensity;
    bytes png;
} lit_image;

typedef ARRAY(lit_image) lit_images; /* page by page, each starting with its irradiance */

/* The result's other files, all borrowed. */
typedef struct {
    span glb;
    const scene *objects; /* these two are what it was written from */
    const atlas *atlas;
    const gltf_surfaces *surfaces;
    const json_t *manifest;
    const lit_images *images;
    span probes; /* may be empty */
} lit_contents;

/* The bytes are the same on any number of threads. On failure *glb is empty. */
status lit_write(const lit_contents *from, pool *threads, bytes *glb, error *err);
