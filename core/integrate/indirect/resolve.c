/* The gather saw the earlier bounces as the transport has them: noisy, and even across each coarse cluster.
 * From afar that averages out, but beside an edge it shows. The gather has found those bounces far better
 * itself, so its kept rays carry the difference into the last one. */
#include "core/integrate/indirect/resolve.h"

typedef struct {
    const resolve_job *job;
    cluster_graph links;
    uint32_t quantity;   /* in hand */
    bool is_corrected;   /* by the kept rays */
    estimate *estimates; /* for each fine cluster, as are the next two */
    trend *trends;
    vec3 *missed;         /* what the transport missed of the earlier bounces */
    uint32_t *cluster_of; /* each surfel */
} gather_resolver;

static status each_cell(gather_resolver *r, task_fn *task, error *err)
{
    return pool_for(r->job->threads, r->job->fine->grid->cells.count, task, r, err);
}

static const gathered_light *light_of(const gather_resolver *r, const gathered_cell *found,
                                      size_t cluster_number)
{
    return &found->lights.items[cluster_number * r->job->quantities + r->quantity];
}

static status take_earlier(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    const gather_resolver *r = context;
    const gathered_cell *found = &r->job->cells[number];
    for (size_t i = 0; i < found->spans.count; i++)
        r->estimates[r->job->fine->first[number] + i] = light_of(r, found, i)->earlier;
    return STATUS_OK;
}

static status note_clusters(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    const gather_resolver *r = context;
    const cluster_set *fine = r->job->fine;
    for (uint32_t i = fine->first[number]; i < fine->first[number + 1]; i++) {
        const cluster *c = &fine->clusters.items[i];
        for (const uint32_t *m = fine->members + c->first; m < fine->members + c->first + c->count; m++)
            r->cluster_of[*m] = i;
    }
    return STATUS_OK;
}

/* Only rays see it, so steps between clusters do no harm. */
static status compare_earlier(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    const gather_resolver *r = context;
    const cluster_set *fine = r->job->fine;
    const transport *t = r->job->transport;
    for (uint32_t i = fine->first[number]; i < fine->first[number + 1]; i++) {
        const cluster *c = &fine->clusters.items[i];
        r->missed[i] = subf(smooth_fit(fine, &r->links, r->estimates, i).lux,
                            t->gathered[(size_t)c->coarse * t->view.group_count + r->quantity]);
    }
    return STATUS_OK;
}

/* From here on a kept ray's source is a fine cluster. */
static status point_rays_at_clusters(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    const gather_resolver *r = context;
    const gathered_cell *found = &r->job->cells[number];
    for (size_t i = 0; i < found->kept.count; i++)
        kept_ray_set_source(&found->kept.items[i], r->cluster_of[kept_ray_source(&found->kept.items[i])]);
    return STATUS_OK;
}

static status take_all(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    const gather_resolver *r = context;
    gathered_cell *found = &r->job->cells[number];
    for (size_t i = 0; i < found->spans.count; i++) {
        const gathered_light *l = light_of(r, found, i);
        const kept_span *own = &found->spans.items[i];
        estimate e = l->all;
        for (uint32_t k = own->first; r->is_corrected && k < own->first + own->count; k++)
            e.lux = addf(e.lux, productf(kept_ray_share(&found->kept.items[k], own),
                                         r->missed[kept_ray_source(&found->kept.items[k])]));
        e.lux = mostf(e.lux, l->earlier.lux); /* a bounce takes no light away */
        r->estimates[r->job->fine->first[number] + i] = e;
    }
    if (r->quantity + 1 == r->job->quantities) gathered_cell_free(found);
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
        kernel(fine, &r->links, r->trends, i, r->job->lights[r->quantity]);
    return STATUS_OK;
}

static status resolve_quantity(gather_resolver *r, error *err)
{
    r->is_corrected = r->job->has_kept_rays && r->quantity < r->job->transport->view.group_count;
    if (r->is_corrected) {
        TRY(each_cell(r, take_earlier, err));
        TRY(each_cell(r, compare_earlier, err));
    }
    TRY(each_cell(r, take_all, err));
    if (!r->trends && !(r->trends = allocate(trend, r->job->fine->clusters.count))) return FAIL_MEMORY(err);
    TRY(each_cell(r, fit, err));
    return each_cell(r, spread, err);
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

    if (job->has_kept_rays) {
        TRY(each_cell(r, note_clusters, err));
        TRY(each_cell(r, point_rays_at_clusters, err));
    }
    free(r->cluster_of), r->cluster_of = NULL;

    TRY(links_build(job->fine, job->transport->view.coarse, job->nearby, job->threads, &r->links, err));
    for (; r->quantity < job->quantities; r->quantity++) TRY(resolve_quantity(r, err));
    return STATUS_OK;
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
