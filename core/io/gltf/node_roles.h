/* The roles that a document's names, skins, animations and levels of detail give its nodes. */
#pragma once
#include "core/io/gltf/hierarchy.h"

/* Completes the role of each node that is in the scene, unless its extras state one. `order` lists the nodes
 * with parents first. False if memory runs out. */
bool node_roles_infer(const gltf *doc, const uint32_t *order, placement *nodes);
