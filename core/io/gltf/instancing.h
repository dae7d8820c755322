/* EXT_mesh_gpu_instancing: a node that places its mesh many times. */
#pragma once
#include "core/io/gltf/document.h"

#define INSTANCING_EXTENSION "EXT_mesh_gpu_instancing"

typedef struct {
    item node;
    uint32_t count;                                 /* 0 if the node is an ordinary one */
    const accessor *translation, *rotation, *scale; /* each may be NULL */
} instancing;

status instancing_open(const gltf *doc, const item *node, instancing *out, error *err);

/* From an instance's space to the world, given the same of its node. May not be finite. */
status instancing_place(const instancing *set, uint32_t number, const affine *node_world, affine *out,
                        error *err);
