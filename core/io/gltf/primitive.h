/* A mesh's primitive as a list of triangles, whatever its mode. */
#pragma once
#include "core/io/gltf/document.h"

enum { MODE_TRIANGLES = 4, MODE_STRIP = 5, MODE_FAN = 6 };

typedef struct {
    item self, attributes;
    json_t *targets; /* a list of objects like the attributes, or NULL */
    const accessor *positions;
    const accessor *normals, *indices; /* may be NULL */
    uint32_t mode, material;
    uint32_t triangle_count; /* 0 for points, lines and whatever has no positions */
} primitive;

/* Checks that `mesh` has a list of primitives. */
status primitive_count(const item *mesh, uint32_t *out, error *err);

/* If it has triangles, every attribute of it and its targets is known to be as long as the positions. */
status primitive_open(const gltf *doc, const item *mesh, uint32_t number, primitive *p, error *err);

/* Numbers the vertices as the primitive's accessors do. */
status primitive_triangle(const primitive *p, uint32_t triangle, uint32_t vertices[3], error *err);

item primitive_target(const primitive *p, size_t number);

#define MAX_INFLUENCE_SETS 16

/* JOINTS_n and WEIGHTS_n: each pair ties a vertex to four joints. */
typedef struct {
    size_t count;
    const accessor *joints[MAX_INFLUENCE_SETS], *weights[MAX_INFLUENCE_SETS];
} influences;

status primitive_influences(const gltf *doc, const primitive *p, influences *out, error *err);
