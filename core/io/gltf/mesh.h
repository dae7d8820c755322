/* Copies a mesh's triangles out of the document. */
#pragma once
#include "core/io/gltf/pose.h"
#include "core/io/gltf/texcoord.h"

/* Scratch memory that serves one mesh after another. Starts zeroed, but for its scene. */
typedef struct {
    const scene *scene;       /* for its materials */
    texcoord_mask *sets_read; /* by each material */
    ARRAY(vec2) given_uv;
    ARRAY(uint32_t) slots;        /* for each vertex of the primitive, 1 + its place in `vertices`, or 0 */
    ARRAY(posed_vertex) vertices; /* those that the primitive's triangles use */
} mesh_reader;

status mesh_count_triangles(const gltf *doc, const item *mesh, size_t *out, error *err);

/* `triangle_count` is as counted. The caller frees *out's arrays even on failure, after which the reader
 * is good only for freeing. */
status mesh_read(mesh_reader *r, const gltf *doc, const item *mesh, const pose *shape, size_t triangle_count,
                 scene_mesh *out, error *err);
void mesh_reader_free(mesh_reader *r);
