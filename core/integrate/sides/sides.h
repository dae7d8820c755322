/* Chooses the better-lit side of each chart of double-sided material.
 *
 * A chart that is lit on its back is turned over in a derived scene, so later stages know nothing of this.
 * Its instance gets a copy of its mesh and of its layout, in which those triangles wind the other way but
 * keep their texels. */
#pragma once
#include "core/visibility/lighting.h"

/* It borrows all but the copies from the scene and the atlas that it was derived from. */
typedef struct {
    scene scene;
    atlas atlas;
    const bool **is_flipped; /* as ray_tree_flip takes it */

    size_t layout_count; /* without the copies */
    ARRAY(bool *) flips; /* for each copy, one for each triangle */
} turned_scene;

/* The lighting needs no patches. Whether or not it fails, the caller frees *out. */
status sides_choose(const scene *s, const atlas *a, const lighting *l, const sky *above, pool *threads,
                    progress *p, turned_scene *out, error *err);
void turned_scene_free(turned_scene *t); /* Accepts a zeroed one. */
