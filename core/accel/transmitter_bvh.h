/* Transmitters: the see-through triangles that cast shadows, in a BVH of their own. Beams pass them as if
 * they were clear, and whoever shades the texels behind asks here which of them are in the way. */
#pragma once
#include "core/accel/bvh.h"
#include "core/scene/scene.h"

/* A leaf's `index` is a triangle of the instance's mesh. Without transmitters there are no nodes. */
bool transmitter_bvh_build(const scene *s, bvh *out); /* False if memory runs out; the caller frees *out. */

/* A leaf's corners, along the world's axes from an origin that is near. */
static inline void transmitter_corners(const scene *s, const bvh_item *leaf, dvec3 origin, dvec3 out[3])
{
    const scene_mesh *mesh = scene_mesh_of(s, leaf->instance);
    affine nearby = s->instances.items[leaf->instance].world;
    nearby.origin = sub(nearby.origin, origin);
    for (int k = 0; k < 3; k++)
        out[k] = affine_point(&nearby, widen(mesh->positions[mesh->triangles[leaf->index].vertex[k]]));
}

/* A cube that moves, and grows as it does. */
typedef struct {
    dvec3 from, way;          /* its centre is at from + t * way, */
    double half_side, growth; /* and half its side is half_side + t * growth, */
    double until;             /* for t from 0 to this, which may be INFINITY */
} swept_cube;

/* Whether it meets the bounds of any transmitter. */
bool transmitter_bvh_meets(const bvh *t, const swept_cube *c);
