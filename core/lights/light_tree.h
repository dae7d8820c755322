/* Finds the lights that would be brightest at a place if nothing were in their way, in a time that hardly
 * grows with the number of lights. */
#pragma once
#include "core/accel/bvh.h"
#include "core/lights/light_set.h"

#define SHORTLIST_LENGTH 32

/* The most that any light under a BVH item has of each. */
typedef struct {
    float intensity, range;
} light_peak;

typedef struct {
    const light_set *lights;
    ARRAY(uint32_t) distant;
    dvec3 centre; /* the BVH's coordinates count from here */
    bvh bvh;
    light_peak *peaks; /* one for each of its items */
} light_tree;

/* Borrows the lights. False if memory runs out. Either way the caller frees *out. */
bool light_tree_build(const light_set *lights, dvec3 centre, light_tree *out);
void light_tree_free(light_tree *t);

/* Starts zeroed. */
typedef struct {
    uint32_t lights[SHORTLIST_LENGTH]; /* brightest first */
    double lux[SHORTLIST_LENGTH];
    int count;
    dvec3 at;
    double slack;  /* the order serves for places that are nearer than this to `at` */
    double radius; /* no light was left out that may reach within this of it */
} shortlist;

/* Makes the list that of a ball, unless it is that of one close by. */
void shortlist_move(shortlist *list, const light_tree *t, dvec3 at, double radius);
