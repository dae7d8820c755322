/* Gives the backs of double-sided surfaces light of their own, where they can be seen.
 *
 * Such backs become further instances, with reversed meshes, so later stages light them as they do any front.
 * They cast no shadow, since their fronts do, and the ray tree reports a hit on a back as one on its copy.
 * Each mesh is judged surface by surface, and once for all its instances, so that those still share it. */
#pragma once
#include "core/accel/ray.h"
#include "core/roles/point_tree.h"

typedef enum {
    BACK_PLAIN,
    BACK_OUTER, /* it is on the scene's outside or underside, where coarse texels serve */
    /* Its normals do not follow its faces, as when those of grass are turned up. It keeps them, and each side
     * is to have the sum of the light of both. */
    BACK_SHARED,
} back_kind;

/* Zeroed, there are none. */
typedef struct {
    ray_backs *of; /* for each of the first `count` instances */
    size_t count;
    ARRAY(uint32_t *) triangles; /* what those point to, for each mesh */
} back_set;

/* Appends them to the scene, which the ray tree was built for. Whether or not it fails, the caller frees
 * *out. */
status backs_add(scene *s, ray_tree *rays, const point_tree *lamps, pool *threads, back_set *out, error *err);
void back_set_free(back_set *b);
