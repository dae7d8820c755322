/* The shape that a node gives its mesh at rest: default morph weights, then a skin. */
#pragma once
#include "core/io/gltf/hierarchy.h"
#include "core/io/gltf/primitive.h"

typedef struct {
    item weighted;        /* the node if it has weights, else the mesh */
    affine world;         /* from the posed vertices to the world */
    ARRAY(affine) joints; /* from the mesh's vertices to the posed ones; empty if there is no skin */
} pose;

typedef struct {
    uint32_t source; /* its number in the primitive */
    dvec3 position, normal;
} posed_vertex;

/* Whether the node's shape may differ from that of others with the same mesh. */
bool pose_is_private(const item *node);

/* The caller frees the pose even on failure. */
status pose_read(const gltf *doc, const placement *nodes, const item *node, const item *mesh, pose *out,
                 error *err);
void pose_free(pose *p);

/* Moves vertices into the pose. Normals change length. */
status pose_apply(const gltf *doc, const pose *shape, const primitive *p, posed_vertex *vertices,
                  size_t count, error *err);
