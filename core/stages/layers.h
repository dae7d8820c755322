/* What a bake makes beside the irradiance, and which lights go into which film.
 *
 * There is a film for each light group, then one for each channel of the shadowmask, and then one for ambient
 * occlusion. Each is lit and polished as if it were alone, and the irradiance is the sum of the groups'. */
#pragma once
#include "core/base/warnings.h"
#include "core/integrate/shade.h"
#include "core/lights/shadowmask.h"

#define MAX_FILMS (MAX_LIGHT_GROUPS + MASK_CHANNELS + 1)

/* Zeroed, there is none. */
typedef struct {
    uint32_t group_count, sky_group, mask_count;
    bool has_direction, has_ao;
    int *mask_channels; /* for each light: NO_CHANNEL unless it has one */
} layer_plan;

/* A light that gets no channel becomes MODE_BAKED, with a warning. Whether or not it fails, the caller frees
 * *out. */
status layers_plan(const scene *s, const settings *chosen, light_set *lights, warnings *w, layer_plan *out,
                   error *err);
void layer_plan_free(layer_plan *p);

static inline uint32_t mask_film(const layer_plan *p, uint32_t channel) { return p->group_count + channel; }
static inline uint32_t ao_film(const layer_plan *p) { return p->group_count + p->mask_count; }
static inline uint32_t film_count(const layer_plan *p) { return ao_film(p) + p->has_ao; }

/* Lights that are drawn together, into one channel of one film. */
typedef struct {
    light_set lights;
    uint32_t film;
    int channel;
    shading_kind kind;
} light_pass;

typedef ARRAY(light_pass) light_passes;

/* Of the lights that `shine`. Live ones have a pass only if their light `bounces`, and no pass is empty.
 * False if memory runs out. Either way the caller frees *out, which starts empty. */
bool light_passes_build(const layer_plan *p, const light_set *lights, const bool *shine, bool bounces,
                        light_passes *out);
void light_passes_free(light_passes *passes);

/* For each page: those of irradiance and of direction. */
static inline uint32_t light_image_count(const layer_plan *l)
{
    return (l->group_count > 1 ? 1 + l->group_count : 1) * (1 + l->has_direction);
}
