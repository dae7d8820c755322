/* The finish: changes the texels that would show a fault once a renderer filters them, and no others. */
#pragma once
#include "core/post/leaks.h"
#include "core/post/stitches.h"

typedef struct {
    texel_map map;
    leak_plan leaks;
    stitch_list stitches;
    int padding;
} polisher;

/* Borrows the receivers and the rays. Whether or not it fails, the caller frees *out.
 */
status polisher_build(const scene_patches *r, const ray_tree *rays, int padding, pool *threads, polisher *out,
                      error *err);
void polisher_free(polisher *p); /* Accepts a zeroed one. */

/* Studies the geometry, once, before the steps. */
status polisher_plan(polisher *p, pool *threads, error *err);

/* The three steps, in their order. Each leaves the padding filled. */

/* Adds to the lamps' direct light. Run it once. */
status polish_terminators(const polisher *p, pool *threads, page *pages, error *err);

/* Run it before light bounces, which would spread a leak, and for all texels once all light is there. */
status polish_leaks(polisher *p, repair_scope scope, pool *threads, page *pages, error *err);

/* For pages that hold all their light. Run it once. */
status polish_seams(const polisher *p, pool *threads, page *pages, error *err);
