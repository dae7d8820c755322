#include "server/queue/roster.h"

#include "server/log.h"

#include <string.h>

enum { THREADS_PER_PLACE = 4 }; /* a bake has serial stretches, which others can fill */
enum { EXPRESS_PLACES_MAX = 4, LONG_PREVIEW_MS = 10000 };

run *roster_find(const roster *runs, const bake_id *bake)
{
    for (size_t i = 0; i < runs->count; i++)
        if (strcmp(runs->items[i]->bake.hex, bake->hex) == 0) return runs->items[i];
    return NULL;
}

int roster_count_baking(const roster *runs)
{
    int count = 0;
    for (size_t i = 0; i < runs->count; i++) count += runs->items[i]->phase == RUN_BAKING;
    return count;
}

void roster_free(roster *runs)
{
    for (size_t i = 0; i < runs->count; i++) run_free(runs->items[i]);
    array_free(runs);
}

/* Ending */

/* A parked run goes on when an older one has left, whose memory it may then have. */
static void drop_finished(roster *runs)
{
    size_t kept = 0;
    for (size_t i = 0; i < runs->count; i++) {
        run *r = runs->items[i];
        if (r->phase == RUN_PARKED && (kept < i || kept == 0)) r->phase = RUN_READY;
        if (r->phase == RUN_OVER)
            run_free(r);
        else
            runs->items[kept++] = r;
    }
    runs->count = kept;
}

status roster_settle(roster *runs, error *err)
{
    status st = STATUS_OK;
    for (size_t i = 0; st == STATUS_OK && i < runs->count; i++)
        if (runs->items[i]->phase == RUN_ENDED) st = run_settle(runs->items[i], err);
    drop_finished(runs);
    return st;
}

/* Places */

typedef enum { PLACE_NONE, PLACE_ORDINARY, PLACE_EXPRESS } place;

static place find_place(const roster *runs, const workshop *shop)
{
    const queue_rules *rules = &shop->rules;
    int64_t ordinary = rules->max_bakes ? rules->max_bakes : (rules->threads - 1) / THREADS_PER_PLACE + 1;
    int express = EXPRESS_PLACES_MAX;
    for (size_t i = 0; i < runs->count; i++) {
        const run *r = runs->items[i];
        if (!r->express)
            ordinary--;
        else
            express = uv_now(shop->loop) - r->started_ms < LONG_PREVIEW_MS ? 0 : express - 1;
    }
    return ordinary > 0 ? PLACE_ORDINARY : express > 0 ? PLACE_EXPRESS : PLACE_NONE;
}

static status find_next(const roster *runs, store *jobs, bool preview, job *out, error *err)
{
    char *busy = allocate(char, runs->count * sizeof(bake_id) + 1), *end = busy;
    if (!busy) return FAIL_MEMORY(err);
    for (size_t i = 0; i < runs->count; i++) end = stpcpy(stpcpy(end, runs->items[i]->bake.hex), " ");
    status st = store_load_next(jobs, preview, busy, out, err);
    free(busy);
    return st;
}

static status fill_places(roster *runs, workshop *shop, error *err)
{
    for (place open; (open = find_place(runs, shop)) != PLACE_NONE;) {
        job next;
        TRY(find_next(runs, shop->ledger.store, open == PLACE_EXPRESS, &next, err));
        if (next.state == JOB_UNKNOWN) break;
        run fresh = {.shop = shop, .bake = next.bake, .express = open == PLACE_EXPRESS};
        job_free(&next);
        run *r = array_reserve(runs, 1) ? allocate(run, 1) : NULL;
        if (!r) return FAIL_MEMORY(err);
        *r = fresh;
        runs->items[runs->count++] = r;
        TRY(run_start(r, err));
    }
    return STATUS_OK;
}

/* Sharing */

static void share_threads(const roster *runs, int threads)
{
    int baking = roster_count_baking(runs);
    for (size_t i = 0; baking > 0 && i < runs->count; i++) {
        if (runs->items[i]->phase != RUN_BAKING) continue;
        int share = threads / baking--;
        run_use_threads(runs->items[i], share > 0 ? share : 1);
        threads -= share;
    }
}

static void share_memory(const roster *runs, int64_t limit_mb)
{
    int64_t held = 0;
    for (size_t i = 0; i < runs->count; i++) {
        run *r = runs->items[i];
        int64_t own = run_memory_bytes(r);
        if (held == 0 || own == 0 || held + own <= limit_mb << 20) {
            held += own;
        } else if (run_is_open(r)) {
            log_warning("bake put off until there is memory", log_text("job", r->riders.items[0].id.hex));
            run_halt(r);
        }
    }
}

status roster_advance(roster *runs, workshop *shop, error *err)
{
    status st = roster_settle(runs, err);
    for (size_t i = 0; st == STATUS_OK && i < runs->count; i++)
        if (runs->items[i]->phase == RUN_READY) st = run_start(runs->items[i], err);
    if (st == STATUS_OK) st = fill_places(runs, shop, err);
    share_threads(runs, shop->rules.threads);
    share_memory(runs, shop->rules.bake.memory_mb);
    return st;
}
