/* Moves the vertices of a flat mesh until no face is stretched too far. */
#pragma once
#include "core/atlas/stretch.h"

#include <stdint.h>

typedef struct {
    uint32_t vertex[3];
    dvec2 gradient[2]; /* of the second and third barycentric coordinates, on the face at its true shape */
    double area, penalty;
} relax_face;

typedef struct {
    relax_face *faces;
    dvec2 *uv;       /* for each vertex */
    bool *is_pinned; /* likewise */
    uint32_t face_count, vertex_count;
} relax_mesh;

/* `shape` is the face at its true size, anticlockwise. */
relax_face relax_face_of(const uint32_t vertex[3], const dvec2 shape[3]);

/* Sets *within to whether it succeeded. False if memory runs out. */
bool relax(relax_mesh *m, bool *within);
