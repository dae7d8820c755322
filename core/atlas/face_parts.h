/* Joins the chart triangles of one face into as few convex polygons as come easily. */
#pragma once
#include "core/accel/face.h"
#include "core/atlas/atlas.h"
#include "core/base/affine2.h"

/* In texels: a few roundings of a float at the far side of a page. */
#define TEXEL_TOLERANCE 2e-3

/* At first one chart triangle. It may grow by others, or be taken into another and have no corners left. */
typedef struct {
    const chart_triangle *piece;
    uint32_t triangle; /* of the mesh */
    uint32_t normals;  /* the same for parts whose normals are one linear field */
    int corner_count;
    dvec2 corner[FACE_CORNERS]; /* in the face's coordinates, anticlockwise */
    affine2 to_block;           /* from those to its block's texels, once it is joined */
} face_part;

/* From the face's coordinates to the texels of its block, by a part that has not grown. */
affine2 face_part_map(const face_part *p);

/* Whether a map puts such a part where its chart triangle is. */
bool face_part_follows(const face_part *p, const affine2 *to_block, uint32_t block);

/* `scratch` is any tree. False if memory runs out. */
bool face_parts_join(face_part *parts, size_t count, box_tree *scratch);
