/* Polish: changes the texels that would show a fault once a renderer filters them, and no others. */
#pragma once
#include "core/post/leaks.h"
#include "core/post/stitches.h"

/* What geometry alone decides, and so serves for any light. Start with it zeroed, and build its map. */
typedef struct {
    texel_map map;
    leak_plan leaks;
    stitch_list stitches;
    progress *progress; /* told of a step for each batch of patches, twice over, while it plans; or NULL */
} polisher;

void polisher_free(polisher *p); /* Accepts a zeroed one. */

/* Fills in the rest. */
status polisher_plan(polisher *p, const adjacency *a, pool *threads, error *err);

/* The two steps, in their order. Each leaves the padding filled. */

/* Run it before light bounces, which would spread a leak, and for all texels once all light is there. */
status polish_leaks(polisher *p, repair_scope scope, film_span lit, pool *threads, film *f, error *err);

/* For a film that holds all its light. Run it once, straight after that film's leaks. */
status polish_seams(polisher *p, pool *threads, film *f, error *err);

/* The last change to a film whose atlas has mips. Without a plan, it only fills their padding. */
status polish_mips(const polisher *p, pool *threads, film *f, error *err);
