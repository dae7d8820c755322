/* The stage that gathers bounces, sky and emission: into the films, and at vertices. */
#include "core/exec/bounce_entry.h"
#include "core/lights/emitters.h"
#include "core/stages/stages.h"

static bool group_shines(const bake *k, uint32_t group)
{
    for (size_t i = 0; i < k->passes.count; i++)
        if (k->passes.items[i].film == group && k->request->settings.bounces > 0) return true;
    return (group == k->layers.sky_group && sky_shines(baker_sky(k->baker))) ||
           group_has_emissive(&k->variant->scene, group);
}

indirect_job bake_indirect_job(bake *k)
{
    const settings *s = &k->request->settings;
    indirect_job job = {.patches = k->lighting.patches,
                        .rays = k->variant->rays,
                        .sky = baker_sky(k->baker),
                        .bounces = s->bounces,
                        .effort = s->indirect_quality,
                        .isa = k->lighting.isa,
                        .kept_pages = k->variant->atlas.pages.count,
                        .has_direction = k->layers.has_direction,
                        .ao_distance = k->layers.has_ao ? s->ao_distance : 0,
                        .ao = &k->films[ao_film(&k->layers)],
                        .points = k->vertices.receivers.items,
                        .point_count = k->vertices.receivers.count,
                        .probes = k->probes.light && k->variant == k->baker->variants ? &k->probes : NULL,
                        .threads = k->request->threads,
                        .progress = &k->progress,
                        .spends_basis = k->request->keeps_nothing};
    for (uint32_t g = 0; g < k->layers.group_count; g++) {
        bool is_last_chance = job.group_count == 0 && g + 1 == k->layers.group_count;
        if (!group_shines(k, g) && !is_last_chance) continue;
        if (g == k->layers.sky_group) job.sky_group = job.group_count;
        job.groups[job.group_count++] =
            (indirect_group){g, &k->films[g], k->vertex_indirect + g * job.point_count};
    }
    return job;
}

static bool needs_coarse_atlas(const bake *k)
{
    return k->request->settings.bounces > 0 && coarse_atlas_is_needed(&k->variant->scene);
}

static status draw_pass(bake *k, const lighting *l, const light_pass *pass, direct_pass *d, error *err)
{
    TRY(direct_open(l, SHADE_LUX, k->request->threads, d, err));
    TRY(direct_draw(d, &(direct_drawing){0}, err));
    TRY(direct_add_terminators(d, err));
    return direct_resolve(d, &k->films[pass->film], pass->channel, k->variant->atlas.pages.count, err);
}

/* Appends its pages to the groups' films, with their direct light. */
static status light_coarse_atlas(bake *k, error *err)
{
    lit_atlas lit = {0};
    lighting all;
    status st = bake_light_atlas(k, &k->variant->coarse.own, &lit, &all, err);
    for (uint32_t g = 0; st == STATUS_OK && g < k->layers.group_count; g++)
        if (!film_add_pages(&k->films[g], &k->variant->coarse.own)) st = FAIL_MEMORY(err);
    for (size_t i = 0; st == STATUS_OK && i < k->passes.count; i++) {
        const light_pass *pass = &k->passes.items[i];
        lighting l = lighting_of_pass(all, pass);
        direct_pass d = {0};
        if (pass->kind != SHADE_VISIBILITY) st = draw_pass(k, &l, pass, &d, err);
        direct_close(&d);
    }
    lit_atlas_free(&lit);
    return st;
}

static status build_coarse_atlas(bake *k, error *err)
{
    coarse_atlas *a = &k->variant->coarse;
    status st = coarse_atlas_build(k->lighting.patches, k->request->threads, a, err);
    if (st != STATUS_OK) coarse_atlas_free(a);
    return st;
}

static status gather_afresh(bake *k, error *err)
{
    variant *v = k->variant;
    indirect_job job = bake_indirect_job(k);
    if (needs_coarse_atlas(k)) {
        if (!v->coarse.patches.atlas) TRY(build_coarse_atlas(k, err));
        TRY(light_coarse_atlas(k, err));
        job.patches = &v->coarse.patches;
    }
    if (k->request->keeps_nothing) detail_set_free(&v->lit.detail);
    TRY(indirect_add(&job, &v->basis, err));
    if (k->request->keeps_nothing) coarse_atlas_free(&v->coarse);
    for (uint32_t g = 0; g < k->layers.group_count; g++)
        film_keep_pages(&k->films[g], k->variant->atlas.pages.count);
    return STATUS_OK;
}

static status gather_with_cache(bake *k, cache *c, error *err)
{
    indirect_job job = bake_indirect_job(k);
    cache_key key;
    if (!bounce_key(&job, &k->lighting, &key)) return FAIL_MEMORY(err);
    if (bounce_recall(c, key, &job)) return STATUS_OK;
    TRY(gather_afresh(k, err));
    bounce_keep(c, key, &job);
    return STATUS_OK;
}

status bake_gather(bake *k, error *err)
{
    if (!bake_gathers(k)) return STATUS_OK;
    TRY(k->request->cache ? gather_with_cache(k, k->request->cache, err) : gather_afresh(k, err));
    for (uint32_t g = 0; g < k->layers.group_count; g++) film_drop_channel(&k->films[g], CHANNEL_LIVE);
    return STATUS_OK;
}
