/* The two stages of polish. */
#include "core/exec/polish_entry.h"
#include "core/stages/stages.h"

static status plan_afresh(baker *b, error *err)
{
    lit_atlas *lit = &b->lit;
    if (!lit->adjacency.batches)
        TRY(adjacency_build(&lit->patches, b->rays, 0, b->request.threads, &lit->adjacency, err));
    return polisher_plan(&b->polisher, &lit->adjacency, b->request.threads, err);
}

static status build_polisher(baker *b, error *err)
{
    cache *c = b->request.cache;
    TRY(texel_map_build(&b->lit.patches, b->rays, b->request.threads, &b->polisher.map, err));
    if (!c) return plan_afresh(b, err);

    cache_key key;
    if (!polish_key(&b->lit.patches, &key)) return FAIL_MEMORY(err);
    if (polish_recall(c, key, &b->polisher)) return STATUS_OK;
    TRY(plan_afresh(b, err));
    polish_keep(c, key, &b->polisher);
    return STATUS_OK;
}

status bake_polish_direct(bake *k, error *err)
{
    baker *b = k->baker;
    if (!k->request->settings.polish) return STATUS_OK;
    progress_expect(&k->progress, 2);
    if (b->polisher.map.patches)
        polisher_reset(&b->polisher);
    else
        TRY(build_polisher(b, err));
    if (k->request->keeps_nothing) adjacency_free(&b->lit.adjacency);
    progress_advance(&k->progress, 1, 0);
    repair_scope scope = bake_gathers(k) ? REPAIR_CUT_TEXELS : REPAIR_ALL;
    return polish_leaks(&b->polisher, scope, k->request->threads, &k->film, err);
}

status bake_polish_all(bake *k, error *err)
{
    polisher *p = &k->baker->polisher;
    if (!k->request->settings.polish) return STATUS_OK;
    if (bake_gathers(k)) TRY(polish_leaks(p, REPAIR_ALL, k->request->threads, &k->film, err));
    TRY(polish_seams(p, k->request->threads, &k->film, err));
    if (k->request->keeps_nothing) polisher_free(p);
    return STATUS_OK;
}
