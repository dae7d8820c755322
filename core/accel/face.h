/* Faces: a mesh's triangles, merged into convex polygons where they lie edge to edge in one plane.
 * Every edge that goes is one that no beam is cut along. */
#pragma once
#include "core/scene/scene.h"

#define FACE_CORNERS 7 /* its edges and one more line fill a vector */

typedef struct {
    uint32_t first_corner, first_triangle;
    uint8_t corner_count, triangle_count;
    bool see_through; /* then it is one triangle */
} face;

typedef struct {
    ARRAY(face) faces;
    ARRAY(vec3) corners;       /* in mesh space, anticlockwise from the front */
    ARRAY(uint32_t) triangles; /* each face's largest first; one with no area is in no face */
} face_set;

/* A face's own coordinates: (x, y) is the point origin + x * to_x + y * to_y. They are the same for
 * every instance. */
typedef struct {
    dvec3 origin, to_x, to_y;
} face_basis;

static inline face_basis face_basis_of(const face_set *set, const face *f)
{
    const vec3 *corner = set->corners.items + f->first_corner;
    dvec3 origin = widen(corner[0]);
    return (face_basis){origin, sub(widen(corner[1]), origin),
                        sub(widen(corner[f->corner_count - 1]), origin)};
}

/* The coordinates of a mesh-space point in the face's plane. */
dvec2 face_coordinates(const face_basis *basis, dvec3 point);

/* False if memory runs out. Either way the caller frees *out, which starts empty. */
bool face_set_build(const scene_mesh *mesh, face_set *out);
void face_set_free(face_set *set);
