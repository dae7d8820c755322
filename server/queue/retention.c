#include "server/queue/retention.h"

#include "server/log.h"

#include <math.h>
#include <string.h>

enum { REMOVALS_MAX = 32, BETWEEN_BATCHES_MS = 20, PERIOD_MIN_MS = 100, PERIOD_MAX_MS = 30000 };

typedef struct {
    ledger *ledger;
    timestamp kept_since, safe_since;
    int64_t excess_bytes; /* over the quota */
    scene_list scenes;    /* least recently used first */
    size_t next_scene;
    int removals;
} sweep;

static timestamp time_ago(int64_t ms)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t then_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000 - ms;
    if (then_ms < 0) then_ms = 0;
    return timestamp_of((struct timespec){then_ms / 1000, then_ms % 1000 * 1000000});
}

static bool is_before(const timestamp *a, const timestamp *b) { return strcmp(a->text, b->text) < 0; }

static int by_use(const void *a, const void *b)
{
    return strcmp(((const scene_info *)a)->used_at.text, ((const scene_info *)b)->used_at.text);
}

/* Why something last used at this time must go, or NULL. */
static const char *reason_to_remove(const sweep *w, const timestamp *used_at)
{
    if (is_before(used_at, &w->kept_since)) return "age";
    return w->excess_bytes > 0 && is_before(used_at, &w->safe_since) ? "quota" : NULL;
}

static status expire_scene(sweep *w, const scene_info *scene, const char *reason, error *err)
{
    scene_use use;
    TRY(store_scene_use(w->ledger->store, &scene->id, &use, err));
    if (use.pending_jobs > 0 || !folder_expire_scene(w->ledger->folder, scene)) return STATUS_OK;
    log_info("upload expired", log_text("scene", scene->id.hex), log_text("reason", reason));
    w->excess_bytes -= scene->size;
    w->removals++;
    return STATUS_OK;
}

static status expire_job(sweep *w, job *j, const char *reason, error *err)
{
    TRY(ledger_forget(w->ledger, j, err));
    log_info("job expired", log_text("job", j->id.hex), log_text("reason", reason));
    if (!store_needs_result(w->ledger->store, &j->bake)) w->excess_bytes -= job_bytes(j);
    w->removals++;
    return STATUS_OK;
}

/* Deals with the scenes that were last used before `oldest` ended, and then with that job, if there is one.
 */
static status expire_up_to(sweep *w, job *oldest, bool *more, error *err)
{
    *more = false;
    for (; w->next_scene < w->scenes.count; w->next_scene++) {
        const scene_info *scene = &w->scenes.items[w->next_scene];
        if (oldest && is_before(&oldest->finished_at, &scene->used_at)) break;
        const char *reason = reason_to_remove(w, &scene->used_at);
        if (!reason || w->removals >= REMOVALS_MAX) return STATUS_OK;
        TRY(expire_scene(w, scene, reason, err));
    }
    const char *reason = oldest ? reason_to_remove(w, &oldest->finished_at) : NULL;
    *more = reason && w->removals < REMOVALS_MAX;
    return *more ? expire_job(w, oldest, reason, err) : STATUS_OK;
}

static status take_stock(ledger *l, scene_list *scenes, int64_t *size, error *err)
{
    TRY(folder_list_scenes(l->folder, scenes, err));
    TRY(store_result_bytes(l->store, size, err));
    for (size_t i = 0; i < scenes->count; i++) *size += scenes->items[i].size;
    return STATUS_OK;
}

static int64_t quota_bytes(const ledger *l, const queue_rules *rules)
{
    int64_t quota = rules->max_disk_mb ? rules->max_disk_mb << 20 : folder_disk_bytes(l->folder) / 2;
    return quota ? quota : INT64_MAX;
}

status retention_sweep(ledger *l, const queue_rules *rules, uint64_t *delay_ms, error *err)
{
    sweep w = {.ledger = l, .kept_since = time_ago(rules->keep_ms), .safe_since = time_ago(rules->grace_ms)};
    status st = take_stock(l, &w.scenes, &w.excess_bytes, err);
    w.excess_bytes -= quota_bytes(l, rules);
    if (w.scenes.count > 0) qsort(w.scenes.items, w.scenes.count, sizeof *w.scenes.items, by_use);
    for (bool more = true; st == STATUS_OK && more;) {
        job oldest;
        st = store_load_oldest(l->store, &oldest, err);
        if (st == STATUS_OK) st = expire_up_to(&w, oldest.state == JOB_UNKNOWN ? NULL : &oldest, &more, err);
        job_free(&oldest);
    }
    array_free(&w.scenes);
    folder_keep_spare(l->folder);

    double period_ms = fmin((double)rules->keep_ms, (double)rules->grace_ms) / 2;
    *delay_ms = w.removals >= REMOVALS_MAX ? BETWEEN_BATCHES_MS
                                           : (uint64_t)fmax(PERIOD_MIN_MS, fmin(period_ms, PERIOD_MAX_MS));
    return st;
}

status retention_measure(ledger *l, int64_t *size, error *err)
{
    scene_list scenes = {0};
    status st = take_stock(l, &scenes, size, err);
    array_free(&scenes);
    return st;
}
