/* Shading points: a detail cluster as it receives light. A texel may hold dozens of a prop's triangles. Those
 * in one quarter of it that face about the same way are lit as one point, so a light costs the cluster's
 * texels and not its triangles. */
#pragma once
#include "core/atlas/patch.h"
#include "core/base/lanes.h"

#define PACK_SIDE 64

/* Eight shading points, in mesh space. Spare lanes have no area. */
typedef struct {
    vf3 position; /* the mean over its triangles, from the low corner of the cluster's bounds */
    vf3 normal;   /* for shading; not of unit length */
    vf3 on_face;  /* a point that is on one of them, as the mean may not be, */
    vf3 face;     /* and that one's true normal */
    vf area;      /* in texels */
    /* All are in one block, and within a square of PACK_SIDE texels. */
    uint32_t block;
    uint16_t left, top, right, bottom; /* inclusive */
    uint16_t x[LANES], y[LANES];
} shading_point_pack;

typedef ARRAY(shading_point_pack) shading_point_set;

/* Builds those of one cluster of a layout's mesh. False if memory runs out. The caller frees *out. */
bool shading_point_set_build(const scene_patches *r, uint32_t layout, uint32_t cluster,
                             shading_point_set *out);
