/* The stages that gather bounces, sky and glow: into pages, and at vertices. */
#include "core/exec/bounce_entry.h"
#include "core/integrate/indirect/coarse_atlas.h"
#include "core/integrate/indirect/indirect.h"
#include "core/integrate/vertices.h"
#include "core/stages/stages.h"

static status gather_anew(bake *b, const settings *s, progress *p, page *pages, error *err)
{
    TRY(bake_need_rays(b, err));
    pool *threads = b->request->threads;
    work_share *others = b->request->work_share;
    if (s->bounces == 0 || !coarse_atlas_is_needed(&b->scene))
        return indirect_light(&b->patches, b->rays, &b->sky, s, others, threads, p, pages, err);

    coarse_atlas all;
    status st = coarse_atlas_build(&b->patches, pages, s, b->report.isa, threads, &all, err);
    if (st == STATUS_OK)
        st = indirect_light(&all.patches, b->rays, &b->sky, s, others, threads, p, all.pages, err);
    coarse_atlas_free(&all);
    return st;
}

static status gather_into(bake *b, const settings *s, progress *p, page *pages, error *err)
{
    const bake_request *asked = b->request;
    if (!indirect_is_needed(&b->scene, &b->sky, s)) return STATUS_OK;
    if (!asked->cache) return gather_anew(b, s, p, pages, err);
    cache_key key;
    if (!bounce_key(&b->patches, pages, s, asked->sky_image, &key)) return FAIL_MEMORY(err);
    if (bounce_recall(asked->cache, key, pages, b->atlas.pages.count)) return STATUS_OK;
    TRY(gather_anew(b, s, p, pages, err));
    bounce_keep(asked->cache, key, pages, b->atlas.pages.count);
    return STATUS_OK;
}

status bake_gather(bake *b, error *err)
{
    work_share_enter(b->request->work_share, PHASE_INDIRECT);
    return gather_into(b, &b->request->settings, &b->progress, b->pages, err);
}

static settings before_last_bounce(settings s)
{
    s.bounces--, s.indirect_quality = EFFORT_LOW;
    return s;
}

status bake_help_gather(bake *b, share_phase phase, error *err)
{
    settings s = phase == PHASE_VERTICES ? before_last_bounce(b->request->settings) : b->request->settings;
    work_share_enter(b->request->work_share, phase);
    return gather_anew(b, &s, &b->progress, b->pages, err);
}

/* The last bounce is the vertices' own, so they look at a copy of the pages that has had all but that one. */
status bake_light_vertices(bake *b, error *err)
{
    const settings *s = &b->request->settings;
    if (!s->vertex_lighting) return STATUS_OK;
    TRY(bake_need_rays(b, err));
    size_t count = s->bounces > 0 ? b->atlas.pages.count : 0;
    page *pages = allocate(page, count);
    status st = pages ? STATUS_OK : FAIL_MEMORY(err);
    for (size_t i = 0; st == STATUS_OK && i < count; i++)
        if (!page_copy(&b->pages[i], &pages[i])) st = FAIL_MEMORY(err);

    settings fewer = before_last_bounce(*s);
    work_share_enter(b->request->work_share, PHASE_VERTICES);
    if (st == STATUS_OK && count > 0) st = gather_into(b, &fewer, &(progress){0}, pages, err);
    vertex_surroundings around = {b->rays, &b->sky, &b->atlas, pages, s};
    if (st == STATUS_OK) st = vertex_light(&b->scene, &around, b->request->threads, &b->progress, err);
    for (size_t i = 0; pages && i < count; i++) page_free(&pages[i]);
    free(pages);
    return st;
}
