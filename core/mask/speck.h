/* Specks: a piece as it receives light. A texel may hold dozens of a prop's triangles. Those in one quarter
 * of it that face about the same way are lit as one point, so a light costs the piece's texels and not its
 * triangles. */
#pragma once
#include "core/base/lanes.h"
#include "core/light/patch.h"

typedef struct {
    uint32_t block;
    uint16_t x, y; /* the texel, in the block */
} speck_home;

/* Eight of them, in mesh space. Spare lanes have no area. */
typedef struct {
    vf position[3]; /* from the low corner of the piece's bounds */
    vf face[3];     /* the true normal, and */
    vf normal[3];   /* the one for shading; neither is of unit length */
    vf area;        /* in texels */
    speck_home home[LANES];
} speck_pack;

typedef struct {
    size_t count;
    speck_pack *packs;
} speck_set;

/* The specks of one of the pieces of a layout's mesh. False if memory runs out. The caller frees
 * out->packs. */
bool speck_set_build(const receivers *r, uint32_t layout, uint32_t piece, speck_set *out);
