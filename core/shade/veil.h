/* The share of a light that cut-outs and glass let through to each texel of a surface.
 *
 *     veils_find(...);  if (veils_found(...)) { veils_measure(...);  veils_share(...) for each texel }
 */
#pragma once
#include "core/light/lamp.h"
#include "core/shade/shade.h"

/* One thread's scratch memory. */
typedef struct veil_meter veil_meter;

veil_meter *veil_meter_create(void); /* NULL if memory runs out. */
void veil_meter_free(veil_meter *v); /* Accepts NULL. */

/* In a surface's texels, from the first up to the second of each pair: at most TILE_SIZE each way. */
typedef struct {
    int left, right, top, bottom;
} texel_window;

/* Looks for veils between the window and the lamp. Borrows the surface. False if memory runs out. */
bool veils_find(veil_meter *v, const world *w, const surface *s, const lamp *l, texel_window window);
bool veils_found(const veil_meter *v);

/* Where opaque things let the light reach, which is the only part of a texel that counts. Zeroed, all does.
 */
typedef struct {
    const mark *marks; /* a light with no size has polygons */
    size_t mark_count;

    const struct ray_tree *rays;  /* one with a size is looked at, from the texels in a penumbra */
    uint64_t penumbra[TILE_SIZE]; /* bit x of word y is the surface's texel (left + x, top + y) */
    int left, top;
} light_reach;

/* For the window that was searched, or a part of it. */
void veils_measure(veil_meter *v, texel_window window, const light_reach *reach);
vec3 veils_share(const veil_meter *v, int x, int y);
