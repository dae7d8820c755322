/* The lights that would be brightest at a place if nothing were in their way. Finding them takes a time that
 * hardly grows with the number of lights. */
#pragma once
#include "core/accel/bvh.h"
#include "core/scene/scene.h"

#define SHORTLIST_LENGTH 32

typedef struct {
    const scene *scene;
    ARRAY(uint32_t) suns;
    dvec3 centre; /* the tree's coordinates count from here */
    bvh tree;
    float *strongest; /* for each of the tree's items, the intensity of the strongest light in it */
} light_index;

/* Borrows the scene. False if memory runs out. Either way the caller frees *out. */
bool light_index_build(const scene *s, dvec3 centre, light_index *out);
void light_index_free(light_index *index);

typedef struct {
    const scene_light *light;
    double lux;
} listed_light;

/* Starts zeroed. */
typedef struct {
    listed_light items[SHORTLIST_LENGTH]; /* brightest first */
    int count;
    dvec3 at;
    double slack; /* it serves for places that are nearer than this to `at` */
} shortlist;

/* Makes the list that of a place, unless it is that of one close by. */
void shortlist_move(shortlist *list, const light_index *index, dvec3 at);
