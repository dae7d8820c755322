/* The gather saw the earlier bounces as the transport has them: noisy, and even across each coarse cluster.
 * From afar that averages out, but beside an edge it shows. The gather has found those bounces far better
 * itself, so its kept rays carry the difference into the last one. */
#include "core/integrate/indirect/resolve.h"

typedef struct {
    const resolve_job *job;
    cluster_graph links;
    estimate *estimates; /* for each fine cluster, as are the next two */
    trend *trends;
    vec3 *missed;         /* what the transport missed of the earlier bounces */
    uint32_t *cluster_of; /* each surfel */
} gather_resolver;

static status each_cell(gather_resolver *r, task_fn *task, error *err)
{
    return pool_for(r->job->threads, r->job->fine->grid->cells.count, task, r, err);
}

static status take_earlier(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    const gather_resolver *r = context;
    const gathered_cell *found = &r->job->cells[number];
    for (size_t i = 0; i < found->lights.count; i++)
        r->estimates[r->job->fine->first[number] + i] = found->lights.items[i].earlier;
    return STATUS_OK;
}

/* Only rays see it, so steps between clusters do no harm. */
static status compare_earlier(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    const gather_resolver *r = context;
    const cluster_set *fine = r->job->fine;
    for (uint32_t i = fine->first[number]; i < fine->first[number + 1]; i++) {
        const cluster *c = &fine->clusters.items[i];
        r->missed[i] =
            subf(smooth_fit(fine, &r->links, r->estimates, i).lux, r->job->transport->gathered[c->coarse]);
        for (const uint32_t *m = fine->members + c->first; m < fine->members + c->first + c->count; m++)
            r->cluster_of[*m] = i;
    }
    return STATUS_OK;
}

static status take_all(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    const gather_resolver *r = context;
    gathered_cell *found = &r->job->cells[number];
    for (size_t i = 0; i < found->lights.count; i++) {
        const gathered_light *l = &found->lights.items[i];
        estimate e = l->all;
        for (uint32_t k = l->first_kept; k < l->first_kept + l->kept_count; k++)
            e.lux = addf(e.lux, productf(kept_ray_share(&found->kept.items[k], l),
                                         r->missed[r->cluster_of[kept_ray_source(&found->kept.items[k])]]));
        e.lux = mostf(e.lux, l->earlier.lux); /* a bounce takes no light away */
        r->estimates[r->job->fine->first[number] + i] = e;
    }
    gathered_cell_free(found);
    return STATUS_OK;
}

static status fit(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    const gather_resolver *r = context;
    const cluster_set *fine = r->job->fine;
    for (uint32_t i = fine->first[number]; i < fine->first[number + 1]; i++)
        r->trends[i] = smooth_fit(fine, &r->links, r->estimates, i);
    return STATUS_OK;
}

static status spread(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    const gather_resolver *r = context;
    const cluster_set *fine = r->job->fine;
    spread_kernel *kernel = ISA_CHOOSE(r->job->transport->view.isa, spread_kernel);
    for (uint32_t i = fine->first[number]; i < fine->first[number + 1]; i++)
        kernel(fine, &r->links, r->trends, i, r->job->lux);
    return STATUS_OK;
}

static status resolve(gather_resolver *r, error *err)
{
    const resolve_job *job = r->job;
    for (size_t i = 0; i < job->fine->grid->cells.count; i++)
        if (!clusters_append(job->fine, i, &job->cells[i].clusters)) return FAIL_MEMORY(err);
    size_t count = job->fine->clusters.count;
    r->estimates = allocate(estimate, count);
    r->missed = allocate(vec3, count);
    r->cluster_of = allocate(uint32_t, job->has_kept_rays ? job->fine->grid->surfels->surfels.count : 0);
    if (!r->estimates || !r->missed || !r->cluster_of) return FAIL_MEMORY(err);

    TRY(links_build(job->fine, job->transport->view.coarse, job->nearby, job->threads, &r->links, err));
    if (job->has_kept_rays) {
        TRY(each_cell(r, take_earlier, err));
        TRY(each_cell(r, compare_earlier, err));
    }
    TRY(each_cell(r, take_all, err));
    r->trends = allocate(trend, count);
    if (!r->trends) return FAIL_MEMORY(err);
    TRY(each_cell(r, fit, err));
    return each_cell(r, spread, err);
}

status resolve_gathered(const resolve_job *job, error *err)
{
    gather_resolver r = {.job = job};
    status st = resolve(&r, err);
    cluster_graph_free(&r.links);
    free(r.estimates);
    free(r.trends);
    free(r.missed);
    free(r.cluster_of);
    return st;
}
