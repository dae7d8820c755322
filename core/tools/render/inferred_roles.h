/* For a scene that has no bake: finds the backdrops, bulbs and outlines that a bake would, so that they cast
 * no shadows. */
#pragma once
#include "core/base/isa.h"
#include "core/base/pool.h"
#include "core/lights/light_set.h"

/* It may divide the scene's objects into parts. */
status inferred_roles_apply(scene *s, const light_set *lights, isa_path isa, pool *threads, error *err);
