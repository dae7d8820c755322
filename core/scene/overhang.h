/* Where an instance's see-through triangles overhang the surfaces that they lie on. Such a triangle is a
 * decal in part, and casts its shadow only there. */
#pragma once
#include "core/base/polygon.h"

/* The side of a decal that looks away from the surface that it lies on. */
typedef enum { DECAL_NONE, DECAL_FRONT, DECAL_BACK, DECAL_SIDES } decal_side;

/* One that lies on something. It has no padding, since the cache hashes it. */
typedef struct {
    uint32_t triangle;
    uint32_t outer;      /* a decal_side */
    uint32_t first, end; /* of the polygons */
    vec3 second;         /* the position of its vertex 1, since a later scene may swap that with vertex 2 */
} overhanging_triangle;

typedef struct {
    ARRAY(overhanging_triangle) triangles; /* by number */
    polygon_list polygons;                 /* anticlockwise; their corners are as a ray_hit's `at` */
} overhang_set;

void overhang_set_free(overhang_set *set);

/* Whether a run of triangles may have some that lie on something. Accepts NULL. */
static inline bool overhang_spans(const overhang_set *set, uint32_t first, uint32_t count)
{
    return set && set->triangles.items[0].triangle < first + count &&
           set->triangles.items[set->triangles.count - 1].triangle >= first;
}

/* NULL if the triangle lies on nothing. Accepts NULL. */
const overhanging_triangle *overhang_find(const overhang_set *set, uint32_t triangle);

/* `second` is where the triangle's vertex 1 is in the scene that `at` is for. */
bool overhang_holds(const overhang_set *set, const overhanging_triangle *t, vec3 second, dvec2 at);
