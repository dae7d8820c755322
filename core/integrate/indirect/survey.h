/* What a cluster's rays tell of its light: how much there is, how noisy that is, and how rough. */
#pragma once
#include "core/integrate/indirect/aim.h"
#include "core/integrate/indirect/smooth.h"

/* One ray, and what it met. */
typedef struct {
    vec3 position;
    float weight;   /* as in aimed_ray */
    float openness; /* how far it went to its first surface, up to 1 for as far as matters */
    vec3 nearness;  /* along each axis: how much its hit may change the light, over its distance squared */
} ray_sample;

/* The samples with some numbers, and up to LANES quantities that they found. */
typedef struct {
    const ray_sample *samples;
    /* Brightnesses: of what each brings, and of the direct light where it starts. One sample's are `stride`
     * after the last one's, and LANES can be read there. */
    const float *light, *direct;
    size_t stride;
    const uint32_t *numbers;
    uint32_t count;
    vf least_level;
} sample_list;

typedef struct {
    float mean, deviation; /* of its rays' weighted light */
    float level;           /* the brightness of all its light, where there is least */
    float openness; /* the mean: the more room there is before a surface, the likelier that it is seen */
    vec3 roughness; /* along each axis, as in an estimate */
} cluster_survey;

typedef void survey_kernel(const cluster *c, const sample_list *list, cluster_survey out[LANES]);
survey_kernel survey_kernel_portable, survey_kernel_avx2;

static inline float vec3_along(vec3 v, int axis) { return axis == 0 ? v.x : axis == 1 ? v.y : v.z; }
