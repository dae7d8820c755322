/* Where a triangle lies on other surfaces, within a few millimetres of them. */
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

/* For one thread at a time. */
typedef struct {
    const scene *scene;
    const ray_tree *rays;
    double gap; /* the widest, in metres */
    backing_judge *judge;
    const void *context; /* the judge's */
    unsigned ignored;    /* RAY_ bits: kinds that neither support nor seal, and that the judge never sees */
    ARRAY(support) supports; /* scratch, for the caller to free */
} backing_search;

/* Borrows all. */
backing_search backing_search_for(const scene *s, const ray_tree *rays, backing_judge *judge);

typedef enum {
    BACKED_NOT,
    BACKED_ALIKE,   /* its back is to the fronts of its supports */
    BACKED_OPPOSED, /* its back is to a back, or its front to either side */
} backing;

/* A quick test, at the triangle's middle, for something parallel that is close without being in contact.
 * Gives the side that looks away from it, which is the back only of a double-sided triangle. */
decal_side backing_outer_side(const backing_search *b, uint32_t instance, uint32_t triangle,
                              unsigned ignored);

/* `outer` is the side that is to look away from the supports. An opaque triangle is not backed if something
 * opaque touches it that does not reach those, since the two may seal a room. False if memory runs out. */
bool backing_find(backing_search *b, uint32_t instance, uint32_t triangle, decal_side outer, backing *out);

/* If the triangle lies on anything, this appends the parts of it that do not, as in an overhang_set. False if
 * memory runs out. */
bool backing_list_overhangs(backing_search *b, uint32_t instance, uint32_t triangle, decal_side outer,
                            polygon_list *out, bool *is_backed);
