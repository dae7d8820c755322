/* Between pages and surfaces: the point that a texel stands for, and the texels that stand for a point. */
#pragma once
#include "core/accel/ray.h"
#include "core/atlas/patch.h"
#include "core/base/polygon.h"
#include "core/io/image/page.h"

/* The part of one texel that one patch covers. */
typedef struct {
    int x, y;            /* the texel, in the patch's page */
    double area;         /* above 0, and 1 for all of it */
    dvec2 centroid;      /* in the patch's texels */
    surface_point point; /* at the centroid */
} texel_part;

/* Goes through the texels that an instance's patch covers, row by row:
 *
 *     texel_walk walk = texel_walk_begin(r, instance, p);
 *     for (texel_part part; texel_walk_next(&walk, &part);) ...
 *
 * The part lies in the plane of the patch's `triangle`, and in its face. */
typedef struct {
    const patch *patch;
    surface surface;
    atlas_place place;
    polygon row;     /* the patch within the row in hand */
    int x, y, end;   /* the next texel and the row's end, in the patch's texels */
    int from, until; /* the row's texels that are wholly covered */
} texel_walk;

texel_walk texel_walk_begin(const scene_patches *r, uint32_t instance, const patch *p);
bool texel_walk_next(texel_walk *walk, texel_part *out);

/* Makes the walk go on from the start of a later row of the patch. */
void texel_walk_skip_to(texel_walk *walk, int y);

/* A point of a patch's surface, given in the patch's texels. */
surface_point surface_point_on(const surface *s, dvec2 texel);

/* Where a point of a triangle lies in the pages. */
typedef struct {
    uint32_t page;
    dvec2 at; /* in texels: the centre of the first is (0.5, 0.5) */
} texel_address;

/* `at` is as in a ray_hit. False if the triangle has no texels. */
bool texel_locate(const atlas *a, uint32_t instance, uint32_t triangle, dvec2 at, texel_address *out);

/* For each page, a zeroed number for each texel. NULL if memory runs out. */
uint32_t **texel_numbers_create(const atlas *a);
void texel_numbers_free(const atlas *a, uint32_t **numbers); /* Accepts NULL, and then reads no atlas. */
