/* Detail clusters: runs of a mesh's faces that are fine enough to shatter beams. A tracer can be asked to
 * pass them by and list them, so that they cast their shadows by other means. */
#pragma once
#include "core/accel/bvh.h"

typedef struct {
    uint32_t first_face, face_count; /* in the set's list */
    box bounds;                      /* in mesh space */
    /* In metres. A lamp within `too_near` traces it whatever its instance asks, and one within
     * `seen_large` does unless asked not to. */
    float too_near, seen_large;
    float face_size;  /* the side of its mean face, in texels */
    bool on_request;  /* it is detail only in instances that ask to be */
    bool see_through; /* all its faces are, or else none. Then it casts no shadow in a map */
} detail_cluster;

typedef struct {
    ARRAY(detail_cluster) clusters;
    ARRAY(uint32_t) faces; /* cluster after cluster; none is in two */
    double texel;          /* the side of a texel, in mesh space, on the largest instance */
} detail_clusters;

typedef struct {
    uint32_t instance, cluster;
} placed_cluster;

typedef ARRAY(placed_cluster) placed_clusters;

static inline int placed_cluster_compare(const void *left, const void *right)
{
    const placed_cluster *a = left, *b = right;
    if (a->instance != b->instance) return a->instance < b->instance ? -1 : 1;
    return (a->cluster > b->cluster) - (a->cluster < b->cluster);
}
