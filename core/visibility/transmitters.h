/* The share of a light that cut-outs and glass let through to each texel of a surface.
 *
 *     transmitters_find;  if transmitters_found:  transmitters_measure;  transmitters_share for each texel */
#pragma once
#include "core/visibility/bins.h"

/* One thread's scratch memory. */
typedef struct transmitter_scratch transmitter_scratch;

transmitter_scratch *transmitter_scratch_create(void); /* NULL if memory runs out. */
void transmitter_scratch_free(transmitter_scratch *v); /* Accepts NULL. */

/* In a surface's texels, from the first up to the second of each pair: at most TILE_SIZE each way. */
typedef struct {
    int left, right, top, bottom;
} texel_window;

/* Looks for transmitters between the window and a light, which is in the surface's frame. Borrows both. False
 * if memory runs out. */
bool transmitters_find(transmitter_scratch *v, const beam_scene *w, const surface *s, const light_source *l,
                       texel_window window);
bool transmitters_found(const transmitter_scratch *v);

/* Where opaque things let the light reach: the only part of a texel that counts. Zeroed, all of it does. */
typedef struct {
    bin_run bins; /* a light with no size has polygons */

    const ray_tree *rays;         /* one with a size is looked at, from the texels in a penumbra */
    uint64_t penumbra[TILE_SIZE]; /* bit x of word y is the surface's texel (left + x, top + y) */
    int left, top;
} light_reach;

void transmitters_measure(transmitter_scratch *v, const light_reach *reach);
vec3 transmitters_share(const transmitter_scratch *v, int x, int y);
