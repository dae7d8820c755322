#include "core/exec/shared_beams.h"

#include <string.h>

#define BEAMS_PER_TASK 48 /* eight point lights' */

typedef struct {
    beam_cache *store;
    const start_beams *hard, *soft;
    uint8_t *is_wanted; /* one for each beam of both lists */
    ARRAY(const start_beam *) wanted;
} errand;

static const start_beam *beam_at(const errand *e, size_t index)
{
    return index < e->hard->count ? &e->hard->items[index] : &e->soft->items[index - e->hard->count];
}

static status look_up(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    errand *e = context;
    e->is_wanted[index] = !beam_cache_has(e->store, beam_at(e, index));
    return STATUS_OK;
}

static status trace(void *context, size_t index, int worker, error *err)
{
    const errand *e = context;
    binned_beam set = {0};
    bool ok = beam_cache_bins(e->store, e->wanted.items[index], worker, &set);
    binned_beam_free(&set);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

/* An entry that a full cache has not kept goes empty, and whoever needs that beam traces it again. */
static void record_beam(void *context, size_t index, record *r)
{
    const errand *e = context;
    const start_beam *beam = e->wanted.items[index];
    cache *kept = e->store->cache;
    cache_key key = beam_cache_key(e->store, beam);
    bytes entry = {0};
    if (!r->reading && !kept->get(kept, key, &entry)) entry.count = 0;
    record_array(r, entry);
    if (r->reading && entry.count > 0) kept->put(kept, key, span_of(&entry));
    atomic_store(&e->store->traced[beam->light], true);
    array_free(&entry);
}

/* The leader keeps a small edit to itself: it has traced that before a helper has loaded the scene. */
static status choose_beams(errand *e, size_t count, pool *threads, error *err)
{
    TRY(pool_for(threads, count, look_up, e, err));
    size_t lacking = 0;
    for (size_t i = 0; i < count; i++) lacking += e->is_wanted[i];
    if (lacking < BEAMS_PER_TASK && lacking < count) memset(e->is_wanted, 0, count);
    return STATUS_OK;
}

static status run_errand(errand *e, size_t count, work_share *c, pool *threads, progress *p, error *err)
{
    if (!work_share_helps(c)) TRY(choose_beams(e, count, threads, err));
    TRY(work_share_give(c, e->is_wanted, count, err));
    for (size_t i = 0; i < count; i++)
        if (e->is_wanted[i] && !array_push(&e->wanted, beam_at(e, i))) return FAIL_MEMORY(err);

    shared_loop loop = {e,
                        e->wanted.count,
                        BEAMS_PER_TASK,
                        trace,
                        .record = record_beam,
                        .feeds_helpers = true,
                        .progress = p,
                        .steps = e->wanted.count};
    progress_expect_part(p, loop.steps, 0.5);
    return work_share_loop(c, &loop, threads, err);
}

status work_share_trace_beams(work_share *c, beam_cache *v, const start_beams *hard, const start_beams *soft,
                              pool *threads, progress *p, bool *is_fresh, error *err)
{
    size_t count = hard->count + soft->count;
    errand e = {v, hard, soft, .is_wanted = allocate(uint8_t, count)};
    status st = e.is_wanted ? run_errand(&e, count, c, threads, p, err) : FAIL_MEMORY(err);
    *is_fresh = count > 0 && e.wanted.count == count;
    free(e.is_wanted);
    array_free(&e.wanted);
    return st;
}
