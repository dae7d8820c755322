/* Light may be rough where rays hit something near that is unlike the rest, as in Ward's irradiance cache;
 * and it is rough where rays from different parts of the cluster disagree. The shares of those that count
 * were fitted to real scenes. */
#include "core/integrate/indirect/survey.h"

#define LEAST_CONTRAST 0.3f /* of the mean light: a near surface may hide something brighter than itself */
#define NEAR_SHARE 0.3f
#define SLOPE_SHARE 0.2f
#define CURVE_SHARE 0.5f
#define SIGNIFICANT 9.0f /* variances */

/* The samples in one half of a cluster. */
typedef struct {
    float sum, count;
} half_tally;

/* Between its mean and the other half's, less what noise explains. */
static float contrast_of(half_tally half, float count, const cluster_survey *s)
{
    float others = count - half.count;
    if (half.count < 4 || others < 4) return 0;
    float per_count = 1 / half.count + 1 / others, difference = half.sum * per_count;
    return sqrtf(maxf(difference * difference - SIGNIFICANT * s->deviation * s->deviation * per_count, 0));
}

cluster_survey survey_cluster(const cluster *c, const sample_list *list, float least_level)
{
    const ray_sample *samples = list->samples;
    const uint32_t *numbers = list->numbers, count = list->count;
    float sum = 0, openness = 0, rays = (float)count;
    for (uint32_t i = 0; i < count; i++) {
        const ray_sample *s = &samples[numbers[i]];
        sum += s->weight * list->lights[numbers[i] * list->stride].light, openness += s->weight * s->openness;
    }
    if (sum == 0) return (cluster_survey){.level = least_level, .openness = openness / rays};

    float mean = sum / rays, inverse_levels = 0, least_contrast = LEAST_CONTRAST * mean;
    double squares = 0;
    vec3 sizes = scalef(productf(c->extent, c->extent), 4), near = {0, 0, 0};
    half_tally lower[3] = {{0, 0}}, inner[3] = {{0, 0}};
    for (uint32_t i = 0; i < count; i++) {
        const ray_sample *s = &samples[numbers[i]];
        ray_brightness found = list->lights[numbers[i] * list->stride];
        float difference = s->weight * found.light - mean, contrast = s->weight * fabsf(found.light - mean);
        near = addf(near, scalef(leastf(productf(sizes, s->nearness), (vec3){1, 1, 1}),
                                 maxf(contrast, least_contrast)));
        inverse_levels += 1 / maxf(mean + found.direct, least_level),
            squares += (double)difference * difference;
        vec3 offset = subf(s->position, c->centre);
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++) {
            float is_lower = (float)(vec3_along(offset, k) < 0),
                  is_inner = (float)(2 * fabsf(vec3_along(offset, k)) < vec3_along(c->extent, k));
            lower[k].sum += is_lower * difference, lower[k].count += is_lower;
            inner[k].sum += is_inner * difference, inner[k].count += is_inner;
        }
    }
    cluster_survey out = {
        mean, (float)sqrt(squares / rays), rays / inverse_levels, openness / rays, {0, 0, 0}};
    float roughness[3];
    for (int k = 0; k < 3; k++)
        roughness[k] = NEAR_SHARE * vec3_along(near, k) / rays +
                       SLOPE_SHARE * contrast_of(lower[k], rays, &out) +
                       CURVE_SHARE * contrast_of(inner[k], rays, &out);
    out.roughness = (vec3){roughness[0], roughness[1], roughness[2]};
    return out;
}
