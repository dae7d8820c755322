/* Shading points: a cluster as it receives light. A texel may hold dozens of a prop's triangles. Those in one
 * quarter of it that face about the same way are lit as one point, so a light costs the cluster's texels and
 * not its triangles. */
#pragma once
#include "core/atlas/patch.h"
#include "core/base/lanes.h"

typedef struct {
    uint32_t block;
    uint16_t x, y; /* the texel, in the block */
} shading_point_home;

/* Eight of them, in mesh space. Spare lanes have no area. */
typedef struct {
    vf position[3]; /* from the low corner of the cluster's bounds */
    vf face[3];     /* the true normal, and */
    vf normal[3];   /* the one for shading; neither is of unit length */
    vf area;        /* in texels */
    shading_point_home home[LANES];
} shading_point_pack;

typedef struct {
    size_t count;
    shading_point_pack *packs;
} shading_point_set;

/* The shading points of one of the clusters of a layout's mesh. False if memory runs out. The caller frees
 * out->packs. */
bool shading_point_set_build(const scene_patches *r, uint32_t layout, uint32_t cluster,
                             shading_point_set *out);
