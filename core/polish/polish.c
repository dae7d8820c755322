#include "core/polish/polish.h"

#include "core/polish/padding.h"
#include "core/polish/seams.h"
#include "core/polish/terminator.h"

status polisher_build(const receivers *r, const ray_tree *rays, int padding, pool *threads, polisher *out,
                      error *err)
{
    *out = (polisher){.padding = padding};
    return groundwork_build(r, rays, threads, &out->ground, err);
}

status polisher_plan(polisher *p, pool *threads, error *err)
{
    TRY(leaks_plan(&p->ground, threads, &p->leaks, err));
    return stitches_find(&p->ground, threads, &p->stitches, err);
}

void polisher_free(polisher *p)
{
    array_free(&p->stitches);
    leak_plan_free(&p->leaks);
    groundwork_free(&p->ground);
}

typedef struct {
    const polisher *polisher;
    page *pages;
} refill;

static status refill_page(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const refill *r = context;
    bool ok =
        padding_refill(&r->polisher->ground.maps[index], maxi(r->polisher->padding, 1), &r->pages[index]);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static status refill_pages(const polisher *p, pool *threads, page *pages, error *err)
{
    return pool_for(threads, p->ground.receivers->atlas->pages.count, refill_page, &(refill){p, pages}, err);
}

status polish_terminators(const polisher *p, pool *threads, page *pages, error *err)
{
    TRY(terminator_soften(&p->ground, threads, pages, err));
    return refill_pages(p, threads, pages, err);
}

status polish_leaks(polisher *p, repair_scope scope, pool *threads, page *pages, error *err)
{
    TRY(leaks_repair(&p->leaks, &p->ground, scope, threads, pages, err));
    return refill_pages(p, threads, pages, err);
}

status polish_seams(const polisher *p, pool *threads, page *pages, error *err)
{
    TRY(seams_match(&p->ground, p->stitches, threads, pages, err));
    return refill_pages(p, threads, pages, err);
}
