/* The keys of a scene's objects as beams meet them, and a way to find those that are within a beam's reach.
 * An object's key does not depend on its number, so adding or removing one leaves the others' keys alone. */
#pragma once
#include "core/exec/cache.h"
#include "core/visibility/depth_bounds.h"

typedef struct {
    cache_key *meshes;           /* one for each mesh, with how it is divided into clusters */
    cache_key *objects;          /* one for each instance, */
    bvh boxes;                   /* of which these are the bounds */
    cache_key all, transmitters; /* of all the objects in their order, and of those that are see-through */
} object_keys;

/* False if memory runs out. Either way the caller frees *out. */
bool object_keys_build(const beam_scene *w, object_keys *out);
void object_keys_free(object_keys *k); /* Accepts a zeroed one. */

typedef ARRAY(uint32_t) instance_list;

/* Lists the instances that come within `margin` metres of what a beam has reached, in their order, and gives
 * the key of those. False if memory runs out. */
bool objects_within(const object_keys *k, const start_beam *beam, const depth_bounds *reached, float margin,
                    instance_list *list, cache_key *key);
