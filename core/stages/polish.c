/* The two stages of polish. */
#include "core/exec/polish_entry.h"
#include "core/roles/both_sides.h"
#include "core/stages/stages.h"

static status plan_afresh(bake *k, error *err)
{
    variant *v = k->variant;
    lit_atlas *lit = &v->lit;
    if (!lit->adjacency.batches)
        TRY(adjacency_build(&lit->patches, v->rays, 0, k->request->threads, &lit->adjacency, err));
    progress_expect_part(&k->progress, 2 * lit->patches.batches.count, 0.9);
    v->polisher.progress = &k->progress;
    status st = polisher_plan(&v->polisher, &lit->adjacency, k->request->threads, err);
    v->polisher.progress = NULL;
    return st;
}

static status build_polisher(bake *k, error *err)
{
    variant *v = k->variant;
    cache *c = k->request->cache;
    TRY(texel_map_build(&v->lit.patches, v->rays, k->request->threads, &v->polisher.map, err));
    if (!c) return plan_afresh(k, err);

    cache_key key;
    if (!polish_key(&v->lit.patches, &key)) return FAIL_MEMORY(err);
    if (polish_recall(c, key, &v->polisher)) return STATUS_OK;
    TRY(plan_afresh(k, err));
    polish_keep(c, key, &v->polisher);
    return STATUS_OK;
}

static film_span group_films(bake *k) { return (film_span){k->films, k->layers.group_count}; }

status bake_polish_direct(bake *k, error *err)
{
    variant *v = k->variant;
    if (!k->request->settings.polish) return STATUS_OK;
    if (!v->polisher.map.patches) TRY(build_polisher(k, err));
    if (k->request->keeps_nothing) adjacency_free(&v->lit.adjacency);
    for (film *f = k->films; bake_gathers(k) && f < k->films + k->layers.group_count; f++)
        if (!film_is_blank(f))
            TRY(polish_leaks(&v->polisher, REPAIR_CUT_TEXELS, group_films(k), k->request->threads, f, err));
    return STATUS_OK;
}

static status polish_all(bake *k, error *err)
{
    polisher *p = &k->variant->polisher;
    for (film *f = k->films; f < k->films + film_count(&k->layers); f++) {
        if (film_is_blank(f)) continue;
        TRY(polish_leaks(p, REPAIR_ALL, group_films(k), k->request->threads, f, err));
        TRY(polish_seams(p, k->request->threads, f, err));
    }
    return STATUS_OK;
}

static status protect_mips(bake *k, error *err)
{
    variant *v = k->variant;
    pool *threads = k->request->threads;
    if (!v->polisher.map.patches)
        TRY(texel_map_build(&v->lit.patches, v->rays, threads, &v->polisher.map, err));
    for (film *f = k->films; f < k->films + film_count(&k->layers); f++)
        if (!film_is_blank(f)) TRY(polish_mips(&v->polisher, threads, f, err));
    if (k->request->keeps_nothing) polisher_free(&v->polisher);
    return STATUS_OK;
}

status bake_polish_all(bake *k, error *err)
{
    variant *v = k->variant;
    bool has_mips = v->atlas.coarsest_mip > 0;
    if (k->request->settings.polish) TRY(polish_all(k, err));
    if (k->request->keeps_nothing && !has_mips) polisher_free(&v->polisher);
    for (uint32_t g = 0; g < k->layers.group_count; g++)
        if (!both_sides_share(&v->scene, &v->backs, &v->atlas, &k->films[g])) return FAIL_MEMORY(err);
    return has_mips ? protect_mips(k, err) : STATUS_OK;
}
