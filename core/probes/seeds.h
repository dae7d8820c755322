/* Seeds: the places that probes should stand close to. Those are surfaces, lamps, and moving things at rest.
 */
#pragma once
#include "core/atlas/patch.h"
#include "core/lights/light_set.h"

typedef struct {
    vec3 low, high; /* from the ray tree's centre */
    vec3 normal;
    float texel_size; /* 0 unless it is a part of a surface */
    bool is_open;     /* nothing stands near that */
} probe_seed;

typedef struct {
    dvec3 origin;
    ARRAY(probe_seed) seeds;
    scene_box bounds;
    double open_texels, other_texels;
} seed_set;

typedef struct {
    const scene_patches *patches; /* of what stands still */
    const ray_tree *rays;
    const light_set *lights;
    const scene *objects; /* with those that move */
} probe_scene;

/* Surfaces are cut into squares of so many texels across. False if memory runs out. Either way the caller
 * frees the seeds. */
bool seeds_find(const probe_scene *world, double step, seed_set *out);
