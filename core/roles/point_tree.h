/* Finds the points of a set that are near a place. */
#pragma once
#include "core/accel/bvh.h"

typedef struct {
    ARRAY(dvec3) points; /* the caller fills these in */
    bvh boxes;
} point_tree;

bool point_tree_build(point_tree *t); /* False if memory runs out. */
void point_tree_free(point_tree *t);

#define NEAREST_POINTS 4

typedef struct {
    int count;
    uint32_t number[NEAREST_POINTS]; /* the nearest first */
} nearest_points;

/* Those within `reach`, which may be INFINITY. */
nearest_points point_tree_nearest(const point_tree *t, dvec3 place, double reach);
