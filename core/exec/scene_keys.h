/* The keys of a scene's parts: all that is in them, but for the numbers that they had in the file. */
#pragma once
#include "core/exec/cache.h"
#include "core/io/gltf/gltf.h"
#include "core/lights/light_set.h"

cache_key light_form_key(const light_source *light);              /* what decides its shadows */
void key_add_emission(cache_key *key, const light_source *light); /* what else decides its light */
void key_add_lights(cache_key *key, const light_set *lights);

/* Of the meshes, the materials and the images: one for each mesh, which the caller frees; NULL if memory runs
 * out. What opaque surfaces look like counts only if `with_looks`, since it changes no shadow. */
cache_key *mesh_keys(const scene *s, bool with_looks);

cache_key instance_key(const scene *s, uint32_t instance, const cache_key *meshes);

/* Of all that a document's scene has but its lights, numbers and roles included, before its images are read.
 * False if memory runs out. */
bool key_as_read(const gltf *doc, const scene *s, cache_key *out);

/* Adds all the instances. False if memory runs out. */
bool key_add_objects(cache_key *key, const scene *s, bool with_looks);
