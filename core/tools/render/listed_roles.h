/* The roles that a finished bake gave its objects. Only its manifest has those that came from geometry, or
 * from rules by material. */
#pragma once
#include "core/base/error.h"
#include "core/scene/scene.h"

#include <jansson.h>

/* For the scene of its scene.glb. A node whose primitives differ in role becomes one instance for each
 * primitive. Instances stay in order by node and copy. */
status listed_roles_apply(const json_t *manifest, scene *s, error *err);
