/* Where a document's nodes are in the world. */
#pragma once
#include "core/io/gltf/document.h"
#include "core/io/gltf/extras.h"

typedef struct {
    affine world;    /* may have overflowed: whoever uses it checks */
    uint32_t parent; /* or GLTF_NONE */
    bool in_scene;
    bool is_hidden; /* by KHR_node_visibility: its mesh and its light are not there */
    /* If MSFT_lod has it among its levels: the finest, and its own place from 0. Else GLTF_NONE. A coarser
     * level has the finest's parent. */
    uint32_t finest, level;
    bool is_substitute; /* it is a coarser level of that kind, or below one */
    node_extras extras; /* as inherited, and with its role, if it is in the scene */
} placement;

/* Fills in one placement for each node, in the scene or not, since a skin's joints may be anywhere. */
status hierarchy_place(const gltf *doc, placement *nodes, error *err);

/* The scene that is baked: the default, or else the first. */
status hierarchy_scene(const gltf *doc, item *out, error *err);

/* Scales, turns and then translates. False if the quaternion has no length. */
bool affine_from_parts(const double translation[3], const double rotation[4], const double size[3],
                       affine *out);

/* glTF stores matrices a column at a time. */
static inline affine affine_from_columns(const double m[16])
{
    return (affine){{m[0], m[1], m[2]}, {m[4], m[5], m[6]}, {m[8], m[9], m[10]}, {m[12], m[13], m[14]}};
}
