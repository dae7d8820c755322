/* The finish: changes the texels that would show a fault once a renderer filters them, and no others. */
#pragma once
#include "core/polish/leaks.h"

typedef struct {
    groundwork ground;
    leak_plan leaks;
    int padding;
} polisher;

/* Studies the geometry. Borrows the receivers and the rays. Whether or not it fails, the caller frees *out.
 */
status polisher_build(const receivers *r, const ray_tree *rays, int padding, pool *threads, polisher *out,
                      error *err);
void polisher_free(polisher *p); /* Accepts a zeroed one. */

/* The three steps, in their order. Each leaves the padding filled. */

/* Adds to the lamps' direct light. Run it once. */
status polish_terminators(const polisher *p, pool *threads, page *pages, error *err);

/* Run it before light bounces, which would spread a leak, and again whenever light has been added. */
status polish_leaks(polisher *p, pool *threads, page *pages, error *err);

/* For pages that hold all their light. */
status polish_seams(const polisher *p, pool *threads, page *pages, error *err);
