/* The state of a gather, which indirect.c and denoise.c share. */
#pragma once
#include "core/integrate/indirect/indirect.h"
#include "core/integrate/indirect/point_gather.h"
#include "core/integrate/indirect/smooth.h"

#define CLUSTERS_PER_TASK 32

typedef struct {
    double cluster_texels;
    gather_effort gather;
    emissive_effort emissive;
    int point_rays;
} indirect_effort;

typedef struct {
    vec3 mean;
    float darkest; /* the brightness of the surfel where noise shows most */
} direct_lux;

struct gathering {
    indirect_job job;
    indirect_effort effort;
    surfel_set surfels;
    cluster_set clusters;
    emitter_tree emitters;
    radiance_cache view;
    uint32_t round, rough_rounds;

    vec3 *lux; /* for each surfel */

    /* For each cluster: */
    direct_lux *direct;
    vec3 *reflecting; /* the lux that rays see */
    guide_histogram *guides;
    estimate *estimates;
    estimate *aside; /* while they are denoised: first as gathered, and then as denoised */
    trend *trends;
};

/* For a job whose atlas has about this many surfels. */
indirect_effort indirect_effort_for(const indirect_job *job, size_t surfels);

/* How many rough rounds come before the careful one. */
uint32_t indirect_rough_rounds(const indirect_job *job);

static inline bool job_gathers(const indirect_job *job) { return job->bounces > 0 || sky_shines(job->sky); }

typedef void cluster_fn(gathering *g, const cluster *c, size_t index);

static inline size_t cluster_task_count(const gathering *g)
{
    return (g->clusters.clusters.count + CLUSTERS_PER_TASK - 1) / CLUSTERS_PER_TASK;
}

static inline size_t cluster_task_end(const gathering *g, size_t task)
{
    return task + 1 < cluster_task_count(g) ? (task + 1) * CLUSTERS_PER_TASK : g->clusters.clusters.count;
}

/* Calls `work` for every cluster, on all threads. */
status each_cluster(gathering *g, cluster_fn *work, error *err);

/* From the clusters' estimates to the surfels' lux. */
status denoise_estimates(gathering *g, error *err);
