/* Chooses the better-lit side of each chart of double-sided material.
 *
 * A chart that is lit on its back is turned over in the scene itself, so later stages know nothing of this.
 * Its instance gets a copy of its mesh and of its layout, in which those triangles wind the other way but
 * keep their texels. */
#pragma once
#include "core/atlas/atlas.h"
#include "core/base/isa.h"
#include "core/lights/sky.h"

/* What has been done to a scene and its atlas. Zeroed, nothing. */
typedef struct {
    scene *scene;
    atlas *atlas;
    size_t mesh_count, layout_count; /* without the copies */
    uint32_t *layouts;               /* that each instance had */
} turning;

/* Whether or not it fails, the caller ends with sides_restore. */
status sides_choose(scene *s, atlas *a, const sky *above, isa_path isa, pool *threads, progress *p,
                    turning *out, error *err);

/* Puts the scene and the atlas back as they were, and leaves *t zeroed. */
void sides_restore(turning *t);
