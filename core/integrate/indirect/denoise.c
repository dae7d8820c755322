/* Takes all clusters through the steps of smooth.h. */
#include "core/integrate/indirect/gathering.h"

#include <string.h>

typedef struct {
    gathering *gathering;
    cluster_fn *work;
} cluster_loop;

static status run_task(void *context, size_t task, int worker, error *err)
{
    (void)worker, (void)err;
    const cluster_loop *loop = context;
    gathering *g = loop->gathering;
    for (size_t i = task * CLUSTERS_PER_TASK; i < cluster_task_end(g, task); i++)
        loop->work(g, &g->clusters.clusters.items[i], i);
    return STATUS_OK;
}

status each_cluster(gathering *g, cluster_fn *work, error *err)
{
    return pool_for(g->job.threads, cluster_task_count(g), run_task, &(cluster_loop){g, work}, err);
}

static void fit(gathering *g, const cluster *c, size_t index)
{
    g->trends[index] = smooth_fit(&g->clusters, c, g->estimates);
}

static void denoise(gathering *g, const cluster *c, size_t index)
{
    (void)c;
    if (smooth_is_noisy(&g->trends[index], g->round))
        g->estimates[index] = smooth_denoise(&g->trends[index], g->aside[index], g->direct[index].darkest);
}

/* Sets the denoised estimate aside, and puts in its place what denoising took from it. */
static void take_loss(gathering *g, const cluster *c, size_t index)
{
    (void)c;
    estimate denoised = g->estimates[index];
    g->estimates[index] = g->aside[index];
    g->estimates[index].lux = narrow(sub(widen(g->aside[index].lux), widen(denoised.lux)));
    g->aside[index] = denoised;
}

static void denoise_loss(gathering *g, const cluster *c, size_t index)
{
    (void)c;
    const trend *t = &g->trends[index];
    if (smooth_is_noisy(t, g->round))
        g->estimates[index].lux = t->lux, g->estimates[index].relative_error = t->relative_error;
}

static void restore_loss(gathering *g, const cluster *c, size_t index)
{
    (void)c;
    g->estimates[index].lux = narrow(add(widen(g->aside[index].lux), widen(g->estimates[index].lux)));
}

static void fit_noisy(gathering *g, const cluster *c, size_t index)
{
    if (smooth_is_noisy(&g->trends[index], g->round)) fit(g, c, index);
}

static void subtract(gathering *g, const cluster *c, size_t index)
{
    g->estimates[index] = smooth_residue(&g->clusters, c, g->trends, g->estimates[index]);
}

static void refit(gathering *g, const cluster *c, size_t index)
{
    smooth_refit(&g->clusters, c, g->estimates, &g->trends[index]);
}

static void spread(gathering *g, const cluster *c, size_t index)
{
    (void)index;
    smooth_spread(&g->clusters, c, g->trends, g->lux);
}

static status run_denoise_rounds(gathering *g, cluster_fn *work, error *err)
{
    for (g->round = 1; g->round <= DENOISE_ROUNDS; g->round++) {
        TRY(each_cluster(g, g->round == 1 ? fit : fit_noisy, err));
        TRY(each_cluster(g, work, err));
    }
    return STATUS_OK;
}

/* Denoising flattens broad peaks, so what it takes is denoised in turn and given back. */
status denoise_estimates(gathering *g, error *err)
{
    memcpy(g->aside, g->estimates, g->clusters.clusters.count * sizeof *g->aside);
    TRY(run_denoise_rounds(g, denoise, err));
    TRY(each_cluster(g, take_loss, err));
    TRY(run_denoise_rounds(g, denoise_loss, err));
    TRY(each_cluster(g, restore_loss, err));
    TRY(each_cluster(g, fit, err));
    TRY(each_cluster(g, subtract, err));
    TRY(each_cluster(g, refit, err));
    return each_cluster(g, spread, err);
}
