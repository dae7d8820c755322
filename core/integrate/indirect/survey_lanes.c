/* Light may be rough where rays hit something near that is unlike the rest, as in Ward's irradiance cache;
 * and it is rough where rays from different parts of the cluster disagree. The shares of those that count
 * were fitted to real scenes. Each lane holds one quantity. */
#include "core/integrate/indirect/survey.h"

#define LEAST_CONTRAST 0.3f /* of the mean light: a near surface may hide something brighter than itself */
#define NEAR_SHARE 0.3f
#define SLOPE_SHARE 0.2f
#define CURVE_SHARE 0.5f
#define SIGNIFICANT 9.0f /* variances */

/* The samples in one half of a cluster. */
typedef struct {
    vf sum;
    float count;
} half_tally;

/* Between its mean and the other half's, less what noise explains. */
INLINE vf contrast_of(const half_tally *half, float count, vf variance)
{
    float others = count - half->count;
    if (half->count < 4 || others < 4) return vf_splat(0);
    float per_count = 1 / half->count + 1 / others;
    vf difference = half->sum * per_count;
    return vf_sqrt(vf_max(difference * difference - SIGNIFICANT * per_count * variance, vf_splat(0)));
}

void LANES_NAME(survey_kernel)(const cluster *c, const sample_list *list, cluster_survey out[LANES])
{
    const uint32_t *first = list->numbers, *end = first + list->count;
    float openness = 0, rays = (float)list->count;
    vf sum = {0};
    for (const uint32_t *i = first; i < end; i++) {
        const ray_sample *s = &list->samples[*i];
        sum += s->weight * vf_load(list->light + *i * list->stride), openness += s->weight * s->openness;
    }
    /* From here on light counts in means, whose squares a float can hold. */
    vf mean = sum / rays, per_mean = vf_where(mean > 1e-30f, 1 / mean), inverse_levels = {0}, squares = {0};
    vec3 sizes = scalef(productf(c->extent, c->extent), 4);
    vf3 near = {0};
    half_tally lower[3] = {0}, inner[3] = {0};
    for (const uint32_t *i = first; i < end; i++) {
        const ray_sample *s = &list->samples[*i];
        vf light = vf_load(list->light + *i * list->stride) * per_mean, difference = s->weight * light - 1,
           contrast = vf_max(s->weight * vf_abs(light - 1), vf_splat(LEAST_CONTRAST));
        near = add_scaled(near, splat3(leastf(productf(sizes, s->nearness), (vec3){1, 1, 1})), contrast);
        inverse_levels += 1 / vf_max(mean + vf_load(list->direct + *i * list->stride), list->least_level);
        squares += difference * difference;
        vec3 offset = subf(s->position, c->centre);
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++) {
            float is_lower = (float)(vec3_along(offset, k) < 0),
                  is_inner = (float)(2 * fabsf(vec3_along(offset, k)) < vec3_along(c->extent, k));
            lower[k].sum += is_lower * difference, lower[k].count += is_lower;
            inner[k].sum += is_inner * difference, inner[k].count += is_inner;
        }
    }
    vf variance = squares / rays, deviation = mean * vf_sqrt(variance), level = rays / inverse_levels,
       roughness[3] = {near.x, near.y, near.z};
    for (int k = 0; k < 3; k++)
        roughness[k] =
            mean * (NEAR_SHARE / rays * roughness[k] + SLOPE_SHARE * contrast_of(&lower[k], rays, variance) +
                    CURVE_SHARE * contrast_of(&inner[k], rays, variance));
    for (int i = 0; i < LANES; i++)
        out[i] = (cluster_survey){mean[i],
                                  deviation[i],
                                  level[i],
                                  openness / rays,
                                  {roughness[0][i], roughness[1][i], roughness[2][i]}};
}
