/* Which nodes a document's animations really change. */
#pragma once
#include "core/io/gltf/document.h"

enum { MOTION_TRANSFORM = 1, MOTION_WEIGHTS = 2 };

/* Those bits, for each node. A malformed channel changes nothing, since a bake does not play it. The caller
 * frees the result, which is NULL if memory runs out. */
uint8_t *motion_of_nodes(const gltf *doc);
