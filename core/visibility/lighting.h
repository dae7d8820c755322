/* All that direct light is worked out from. It is borrowed, and any thread may read it. */
#pragma once
#include "core/atlas/adjacency.h"
#include "core/lights/light_set.h"
#include "core/lights/proxies.h"
#include "core/settings.h"
#include "core/visibility/maps/detail.h"

typedef struct {
    const light_set *lights;
    const ray_tree *rays;
    shadow_quality quality;
    bool rounds_terminators;
    isa_path isa;

    /* Only texels need these. The adjacency's reach is lighting_apron, and it is unused if that is 0. */
    const scene_patches *patches;
    const detail_set *detail;
    const adjacency *adjacency;
} lighting;

/* A light, as beams take it. */
typedef struct {
    const light_source *source;
    light_proxies proxies;
    size_t first_beam, beam_count;
    bool is_measured; /* it has a size, and its penumbrae are not filtered: see penumbra/query.h */
    int apron;        /* how far the blur of its shadows may reach, in texels; 0 if there is none */
} traced_light;

#define MAX_APRON 32
#define APRON_DEVIATIONS 2.5f /* of the blur, that fit in it */

/* The widest apron that any of the lights usually has. */
int lighting_apron(const light_set *lights, shadow_quality quality, double texel_size);

/* Appends the light's beams. False if memory runs out. */
bool lighting_aim(const lighting *l, uint32_t light, start_beams *beams, traced_light *out);

/* Whether a start beam is drawn as one depth map, and not traced. */
bool lighting_draws_whole_map(const lighting *l, const start_beam *beam);

/* Whether its beams can light the front of a plane. If not, only rays can. */
bool lighting_beams_reach(const traced_light *light, dvec3 origin, dvec3 normal);
