/* The two stages of the finish. */
#include "core/exec/plan_entry.h"
#include "core/integrate/indirect/indirect.h"
#include "core/stages/stages.h"

status bake_polish_direct(bake *b, error *err)
{
    const settings *s = &b->request->settings;
    pool *threads = b->request->threads;
    if (!s->polish) return STATUS_OK;
    progress_expect(&b->progress, 2);
    TRY(bake_need_rays(b, err));
    TRY(polisher_build(&b->patches, b->rays, s->padding, threads, &b->polisher, err));
    TRY(b->request->cache ? polisher_recall_plan(&b->polisher, b->request->cache, threads, err)
                          : polisher_plan(&b->polisher, threads, err));
    progress_advance(&b->progress, 1, 0);
    TRY(polish_terminators(&b->polisher, threads, b->pages, err));
    progress_advance(&b->progress, 1, 0);
    bool more_light = indirect_is_needed(&b->scene, &b->sky, s);
    return polish_leaks(&b->polisher, more_light ? REPAIR_CUT_TEXELS : REPAIR_ALL, threads, b->pages, err);
}

status bake_polish_all(bake *b, error *err)
{
    const settings *s = &b->request->settings;
    if (!s->polish) return STATUS_OK;
    if (indirect_is_needed(&b->scene, &b->sky, s))
        TRY(polish_leaks(&b->polisher, REPAIR_ALL, b->request->threads, b->pages, err));
    status st = polish_seams(&b->polisher, b->request->threads, b->pages, err);
    polisher_free(&b->polisher);
    return st;
}
