#include "core/post/polish.h"

#include "core/post/padding.h"
#include "core/post/seams.h"
#include "core/visibility/terminator.h"

status polisher_build(const scene_patches *r, const ray_tree *rays, int padding, pool *threads, polisher *out,
                      error *err)
{
    *out = (polisher){.padding = padding};
    return texel_map_build(r, rays, threads, &out->map, err);
}

status polisher_plan(polisher *p, pool *threads, error *err)
{
    TRY(leaks_plan(&p->map, threads, &p->leaks, err));
    return stitches_find(&p->map, threads, &p->stitches, err);
}

void polisher_free(polisher *p)
{
    array_free(&p->stitches);
    leak_plan_free(&p->leaks);
    texel_map_free(&p->map);
}

typedef struct {
    const polisher *polisher;
    page *pages;
} refill;

static status refill_page(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const refill *r = context;
    bool ok = padding_refill(&r->polisher->map.maps[index], maxi(r->polisher->padding, 1), &r->pages[index]);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static status refill_pages(const polisher *p, pool *threads, page *pages, error *err)
{
    return pool_for(threads, p->map.patches->atlas->pages.count, refill_page, &(refill){p, pages}, err);
}

status polish_terminators(const polisher *p, pool *threads, page *pages, error *err)
{
    TRY(terminator_soften(&p->map, threads, pages, err));
    return refill_pages(p, threads, pages, err);
}

status polish_leaks(polisher *p, repair_scope scope, pool *threads, page *pages, error *err)
{
    TRY(leaks_repair(&p->leaks, &p->map, scope, threads, pages, err));
    return refill_pages(p, threads, pages, err);
}

status polish_seams(const polisher *p, pool *threads, page *pages, error *err)
{
    TRY(seams_match(&p->map, p->stitches, threads, pages, err));
    return refill_pages(p, threads, pages, err);
}
