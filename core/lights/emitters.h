/* The scene's emissive triangles, in a binary tree whose every node can stand for those below it. */
#pragma once
#include "core/scene/scene.h"

/* A triangle, or a part of a textured one, that emits evenly. Places count from the tree's origin. */
typedef struct {
    dvec3 corner[3]; /* anticlockwise from the front */
    dvec3 normal;
    dvec3 radiance;      /* nits */
    double power;        /* its brightness times its area */
    double power_so_far; /* of this emitter and all before it */
} emitter;

typedef struct {
    uint32_t first, count; /* its emitters */
    uint32_t child;        /* the first of two, if it has more than one emitter */
    dvec3 centre;          /* of their power */
    double radius;
    double power;
    dvec3 facing;  /* their mean normal, by power: of unit length if they all face one way */
    double spread; /* 1 less that length */
    dvec3 color;   /* of brightness 1 */
} emitter_node;

typedef struct {
    ARRAY(emitter) emitters;
    ARRAY(emitter_node) nodes; /* the root is first; empty if nothing is emissive */
} emitter_tree;

bool scene_has_emissive(const scene *s);
bool group_has_emissive(const scene *s, uint32_t group);

#define ALL_GROUPS UINT32_MAX

/* Of one light group, or of ALL_GROUPS. Textures are followed down to parts `detail` metres long. False if
 * memory runs out. Either way the caller frees *out, which starts empty. */
bool emitter_tree_build(const scene *s, uint32_t group, dvec3 origin, double detail, emitter_tree *out);
void emitter_tree_free(emitter_tree *t);

/* One of a node's emitters, by power, for a number from 0 to 1. */
const emitter *emitter_pick(const emitter_tree *t, const emitter_node *node, double number);

typedef struct {
    dvec3 place;
    dvec3 front, normal; /* light from behind either does not count, and the cosine is the second's */
    bool wants_direction;
} emitter_receiver;

/* Both are over the colour. */
typedef struct {
    double lux;
    dvec3 direction; /* as in CHANNEL_DIRECTION */
} unshadowed_light;

/* What a node gives if nothing is in the way. The lux is exact for one emitter. */
unshadowed_light emitter_light(const emitter_tree *t, const emitter_node *node, const emitter_receiver *to);

typedef struct {
    dvec3 way;     /* to a point that emits */
    dvec3 fluence; /* an estimate of the radiance of all the emitters, over all directions, if nothing is in
                      the way */
} emitter_sample;

/* For a place in the air, and three numbers from 0 to 1. What is bright from there is the likelier. */
emitter_sample emitter_sample_from(const emitter_tree *t, dvec3 place, dvec3 numbers);
