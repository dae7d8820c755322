/* The share of a light that cut-outs and glass let through to each texel of a surface.
 *
 *     transmitters_find(...);  if (transmitters_found(...)) { transmitters_measure(...);
 * transmitters_share(...) for each texel }
 */
#pragma once
#include "core/integrate/shade.h"
#include "core/lights/lamp.h"

/* One thread's scratch memory. */
typedef struct transmitter_scratch transmitter_scratch;

transmitter_scratch *transmitter_scratch_create(void); /* NULL if memory runs out. */
void transmitter_scratch_free(transmitter_scratch *v); /* Accepts NULL. */

/* In a surface's texels, from the first up to the second of each pair: at most TILE_SIZE each way. */
typedef struct {
    int left, right, top, bottom;
} texel_window;

/* Looks for transmitters between the window and the lamp. Borrows the surface. False if memory runs out. */
bool transmitters_find(transmitter_scratch *v, const beam_scene *w, const surface *s, const lamp *l,
                       texel_window window);
bool transmitters_found(const transmitter_scratch *v);

/* Where opaque things let the light reach, which is the only part of a texel that counts. Zeroed, all does.
 */
typedef struct {
    const bin_ref *refs; /* a light with no size has polygons */
    size_t ref_count;

    const struct ray_tree *rays;  /* one with a size is looked at, from the texels in a penumbra */
    uint64_t penumbra[TILE_SIZE]; /* bit x of word y is the surface's texel (left + x, top + y) */
    int left, top;
} light_reach;

/* For the window that was searched, or a part of it. */
void transmitters_measure(transmitter_scratch *v, texel_window window, const light_reach *reach);
vec3 transmitters_share(const transmitter_scratch *v, int x, int y);
