/* Gathering: the mean light that reaches a cluster from the sky and from other surfaces. */
#pragma once
#include "core/integrate/indirect/radiance_cache.h"

#define STRATA_SIDE 8
#define STRATA (STRATA_SIDE * STRATA_SIDE) /* equal parts of the light that a surface could receive */

/* How bright each stratum looked, as the upper half of a float; or UNSEEN. */
#define UNSEEN UINT16_MAX
typedef struct {
    uint16_t brightness[STRATA];
} guide_histogram;

typedef struct {
    vec3 lux;
    float noise;          /* the standard error of its brightness */
    float relative_error; /* as much of that as its own rays bear out, as a share of all its light */
} estimate;

/* A quick look from a cluster of `set`, with `rays` in each stratum, or in each four if the cluster is small.
 * Each `round` has rays of its own. */
estimate gather_evenly(const radiance_cache *view, const cluster_set *set, const cluster *c, int rays,
                       uint32_t round, guide_histogram *out);

int gather_even_rays(const cluster *c); /* in all, for each of those `rays` */

typedef struct {
    int guide_rays;   /* in each stratum */
    double tolerance; /* the noise to aim for, as a share of all the light, direct light included */
    /* For a usual cluster. Beyond these, rays grow with the noise and no longer with its square. */
    double ample_rays;
    int most_rays;
} gather_effort;

/* For a careful look from one of `cluster_count` clusters. `unevenness` is the noise of a single ray, as a
 * share of the light. */
double gather_ray_count(const cluster_set *set, const cluster *c, size_t cluster_count, double unevenness,
                        const gather_effort *effort);

/* A careful look, with as many rays as the guide histograms nearby call for, and in the strata where they do.
 * There is a guide histogram for each cluster. `direct` is the brightness of this one's direct light. */
estimate gather_guided(const radiance_cache *view, const cluster *c, const guide_histogram *guides,
                       double direct, const gather_effort *effort);
