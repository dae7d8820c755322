/* The stage that gathers bounces, sky and emission: into the film, and at vertices. */
#include "core/exec/bounce_entry.h"
#include "core/stages/stages.h"

indirect_job bake_indirect_job(bake *k)
{
    const settings *s = &k->request->settings;
    return (indirect_job){.patches = k->lighting.patches,
                          .rays = k->variant->rays,
                          .sky = baker_sky(k->baker),
                          .bounces = s->bounces,
                          .effort = s->indirect_quality,
                          .isa = k->lighting.isa,
                          .kept_pages = k->variant->atlas.pages.count,
                          .film = &k->film,
                          .points = k->vertices.receivers.items,
                          .point_count = k->vertices.receivers.count,
                          .point_lux = k->vertex_indirect,
                          .threads = k->request->threads,
                          .progress = &k->progress};
}

static bool needs_coarse_atlas(const bake *k)
{
    return k->request->settings.bounces > 0 && coarse_atlas_is_needed(&k->variant->scene);
}

status bake_plan_indirect(bake *k, error *err)
{
    indirect_job job = bake_indirect_job(k);
    if (needs_coarse_atlas(k)) {
        TRY(coarse_atlas_build(job.patches, job.threads, &k->work.coarse, err));
        job.patches = &k->work.coarse.patches;
    }
    k->work.gathering = indirect_plan(&job, &k->work.steps);
    return k->work.gathering ? STATUS_OK : FAIL_MEMORY(err);
}

static status draw_pages(const lighting *l, pool *threads, direct_pass *d, film *f, error *err)
{
    size_t first_page = f->pages.count;
    if (!film_add_pages(f, l->patches->atlas)) return FAIL_MEMORY(err);
    TRY(direct_open(l, threads, d, err));
    direct_drawing how = direct_whole_drawing(d, NULL);
    TRY(direct_draw(d, &how, err));
    TRY(direct_add_terminators(d, err));
    return direct_resolve(d, f, first_page, err);
}

/* Appends its pages to the film, with their direct light. */
static status light_coarse_atlas(bake *k, error *err)
{
    lit_atlas lit = {0};
    lighting l;
    direct_pass d = {0};
    status st = bake_light_atlas(k, &k->work.coarse.own, &lit, &l, err);
    if (st == STATUS_OK) st = draw_pages(&l, k->request->threads, &d, &k->film, err);
    direct_close(&d);
    lit_atlas_free(&lit);
    return st;
}

static status gather_afresh(bake *k, error *err)
{
    TRY(bake_plan_indirect(k, err));
    if (needs_coarse_atlas(k)) TRY(light_coarse_atlas(k, err));
    if (k->request->keeps_nothing) detail_set_free(&k->variant->lit.detail);
    TRY(plan_run(&k->work.steps, k->request->work_share, k->request->threads, &k->progress, err));
    bake_plan_free(&k->work);
    film_keep_pages(&k->film, k->variant->atlas.pages.count);
    return STATUS_OK;
}

status bake_gather(bake *k, error *err)
{
    cache *c = k->request->cache;
    if (!bake_gathers(k)) return STATUS_OK;
    if (!c) return gather_afresh(k, err);

    indirect_job job = bake_indirect_job(k);
    cache_key key;
    if (!bounce_key(&job, &k->lighting, &key)) return FAIL_MEMORY(err);
    if (bounce_recall(c, key, &job)) return STATUS_OK;
    TRY(gather_afresh(k, err));
    bounce_keep(c, key, &job);
    return STATUS_OK;
}
