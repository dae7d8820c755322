/* Where a document's nodes are in the world. */
#pragma once
#include "core/gltf/document.h"
#include "core/gltf/extras.h"

typedef struct {
    affine world;    /* may have overflowed: whoever uses it checks */
    uint32_t parent; /* or GLTF_NONE */
    bool in_scene;
    node_extras extras; /* as inherited, if it is in the scene */
} placement;

/* Fills in one placement for each node, in the scene or not, since a skin's joints may be anywhere. */
status hierarchy_place(const gltf *doc, placement *nodes, error *err);

/* glTF stores matrices a column at a time. */
static inline affine affine_from_columns(const double m[16])
{
    return (affine){{m[0], m[1], m[2]}, {m[4], m[5], m[6]}, {m[8], m[9], m[10]}, {m[12], m[13], m[14]}};
}
