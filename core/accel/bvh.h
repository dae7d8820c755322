/* An 8-wide tree of boxes. It only culls: no result depends on its shape. */
#pragma once
#include "core/base/array.h"
#include "core/base/pool.h"
#include "core/base/vec.h"

#include <stdint.h>

#define BVH_WIDTH 8

typedef struct {
    float low[3], high[3];
} box;

#define BOX_EMPTY ((box){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}})

static inline float float_below(double x)
{
    return (float)x <= x ? (float)x : nextafterf((float)x, -INFINITY);
}
static inline float float_above(double x) { return -float_below(-x); }

static inline box box_around(dvec3 low, dvec3 high)
{
    return (box){{float_below(low.x), float_below(low.y), float_below(low.z)},
                 {float_above(high.x), float_above(high.y), float_above(high.z)}};
}

static inline dvec3 box_low(const box *b) { return (dvec3){b->low[0], b->low[1], b->low[2]}; }
static inline dvec3 box_high(const box *b) { return (dvec3){b->high[0], b->high[1], b->high[2]}; }

static inline void box_include(box *b, const box *other)
{
    for (int k = 0; k < 3; k++) {
        b->low[k] = minf(b->low[k], other->low[k]);
        b->high[k] = maxf(b->high[k], other->high[k]);
    }
}

static inline void box_include_point(box *b, vec3 p)
{
    box_include(b, &(box){{p.x, p.y, p.z}, {p.x, p.y, p.z}});
}

typedef enum {
    ITEM_NODE,     /* `index` is a node of the same bvh */
    ITEM_FACE,     /* `index` is a face of the instance's mesh */
    ITEM_INSTANCE, /* all of the instance, in its mesh's own bvh */
    ITEM_CLUSTER,  /* `index` is a cluster of the instance's mesh, until bvh_graft makes a node of it */
} item_kind;

#define ITEM_INDEX_BITS 30

typedef struct {
    box bounds;
    uint32_t instance; /* unused in a mesh's own bvh */
    unsigned index : ITEM_INDEX_BITS, kind : 2;
} bvh_item;

typedef ARRAY(bvh_item) bvh_leaves;

typedef struct {
    uint32_t first, count;      /* its children, in `items` */
    uint32_t cluster, instance; /* if it holds one whole cluster: one more than its number, and whose it is */
} bvh_node;

typedef struct {
    ARRAY(bvh_node) nodes; /* the root is first */
    ARRAY(bvh_item) items;
    box bounds;
} bvh;

/* Reorders `leaves`. False if memory runs out. Either way the caller frees *out, which starts empty. */
bool bvh_build(bvh_item *leaves, size_t count, bvh *out);
bool bvh_build_on(pool *threads, bvh_item *leaves, size_t count, bvh *out); /* the same bvh */

/* Turns an ITEM_CLUSTER into a node, over a copy of the cluster's own bvh. False if memory runs out. */
bool bvh_graft(bvh *t, size_t item, const bvh *branch);
void bvh_free(bvh *t);
