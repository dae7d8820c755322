/* Splits a primitive's vertices wherever its chart triangles part in the atlas. */
#pragma once
#include "core/io/gltf/primitive.h"

/* A point of a source triangle. Most are plain vertices, which name one vertex three times and lie at
 * (0, 0), so that triangles share them. */
typedef struct {
    dvec2 at; /* as in atlas_cut */
    vec2 uv;  /* in texels, within the block */
    uint32_t source[3];
} split_vertex;

typedef struct {
    uint32_t block;
    uint32_t index;    /* of a chart triangle in the layout */
    uint32_t triangle; /* within its primitive */
    bool is_one_sided; /* its back is written as a triangle too */
} split_triangle;

/* Starts zeroed, and serves one primitive after another. */
typedef struct {
    ARRAY(split_vertex) vertices;
    ARRAY(uint32_t) indices; /* three for each chart triangle */
    bool is_reversed;        /* the triangles are the backs of the source's */
    bool has_cuts;           /* some vertex lies between the source's */
    bool lacks_normals;      /* some vertex has a normal of no length */
    ARRAY(uint32_t) table;   /* hashes a vertex to 1 + its index, or 0 */
} split;

/* The chart triangles are all in one block. */
status split_triangles(split *out, const primitive *p, const atlas_layout *layout,
                       const split_triangle *triangles, size_t count, bool are_backs, error *err);
void split_free(split *s);

static inline bool split_is_corner(const split_vertex *v) { return v->at.x == 0 && v->at.y == 0; }
