/* Whether a triangle lies wholly on other surfaces, within a few millimetres of them. */
#pragma once
#include "core/accel/ray.h"
#include "core/base/box2.h"

/* What another triangle may be to the one in question, as bits. */
enum {
    BACKING_SUPPORTS = 1, /* the triangle may lie on it */
    BACKING_IS_DECAL = 2, /* it may be a decal itself, so that it seals nothing where it meets the triangle */
};

/* For a triangle of an instance that casts shadows. `kind` has its RAY_ bits. */
typedef unsigned backing_judge(const void *context, uint32_t instance, uint32_t triangle, unsigned kind);

/* The part of a triangle that is near enough, in the plane of the one in question. */
typedef struct {
    box2 bounds;
    struct {
        dvec2 normal;
        double offset;
    } side[5];
} support;

/* Fill in the first five members, which it borrows, and leave the rest zeroed. One thread at a time. */
typedef struct {
    const scene *scene;
    const ray_tree *rays;
    double gap; /* the widest, in metres */
    backing_judge *judge;
    const void *context;
    ARRAY(support) supports; /* scratch, for the caller to free */
} backing_search;

typedef enum {
    BACKED_NOT,
    BACKED_ALIKE,   /* its back is to the fronts of its supports */
    BACKED_OPPOSED, /* its back is to a back, or its front to either side */
} backing;

/* A quick test, at the triangle's middle: whether something is close to its back, or with DECAL_BACK to its
 * front, without being in contact. */
bool backing_is_near(const backing_search *b, uint32_t instance, uint32_t triangle, decal_side outer);

/* `outer` is the side that is to look away from the supports. An opaque triangle is not backed if something
 * opaque touches it that does not reach those, since the two may seal a room. False if memory runs out. */
bool backing_find(backing_search *b, uint32_t instance, uint32_t triangle, decal_side outer, backing *out);
