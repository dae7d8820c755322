/* Transmitters: the see-through triangles that cast shadows, in a BVH of their own. Beams pass them as if
 * they were clear, and whoever shades the texels behind asks here which of them are in the way. */
#pragma once
#include "core/accel/bvh.h"
#include "core/scene/scene.h"

/* A leaf's `index` is a triangle of the instance's mesh. Without transmitters there are no nodes. */
bool transmitter_bvh_build(const scene *s, bvh *out); /* False if memory runs out; the caller frees *out. */

/* The space between a quadrilateral and a light. */
typedef struct {
    dvec3 origin;
    struct {
        dvec3 inward; /* of unit length */
        double offset;
    } planes[5];
    double margin,
        margin_per_metre; /* for a light with a size: it is wider by this, so far from the origin */
} transmitter_shaft;

typedef ARRAY(const bvh_item *) transmitter_list;

/* Appends the transmitters whose boxes may reach into the shaft. False if memory runs out. */
bool transmitter_bvh_search(const bvh *t, const transmitter_shaft *shaft, transmitter_list *out);
