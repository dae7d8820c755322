#include "server/queue/retention.h"

#include "server/log.h"

#include <math.h>
#include <string.h>

enum { BATCH_NS = 5 * 1000 * 1000, BETWEEN_BATCHES_MS = 10 };
enum { PERIOD_MIN_MS = 100, PERIOD_STUCK_MS = 2000, PERIOD_MAX_MS = 30000 }; /* between listings */

static int64_t quota_bytes(const retention *r)
{
    int64_t mb = r->rules->max_disk_mb,
            quota = mb ? mb << 20 : folder_measure_disk(r->writer->folder).all_bytes / 2;
    return quota ? quota : INT64_MAX;
}

status retention_measure(const retention *r, storage *out, error *err)
{
    int64_t results;
    TRY(store_result_bytes(r->writer->store, &results, err));
    *out = (storage){.used_bytes = results + r->known.size, .quota_bytes = quota_bytes(r)};
    out->is_overfull = r->is_stuck && out->used_bytes > out->quota_bytes;
    return STATUS_OK;
}

/* Removing */

static timestamp time_ago(int64_t ms)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t then_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000 - ms;
    if (then_ms < 0) then_ms = 0;
    return timestamp_of((struct timespec){then_ms / 1000, then_ms % 1000 * 1000000});
}

static bool is_before(const timestamp *a, const timestamp *b) { return strcmp(a->text, b->text) < 0; }

/* Why something last used at this time must go, or NULL. */
static const char *reason_to_remove(const queue_rules *rules, const storage *now, const timestamp *used_at)
{
    timestamp kept_since = time_ago(rules->keep_ms), safe_since = time_ago(rules->grace_ms);
    if (is_before(used_at, &kept_since)) return "age";
    return now->used_bytes > now->quota_bytes && is_before(used_at, &safe_since) ? "quota" : NULL;
}

static status expire_scene(retention *r, const scene_info *scene, const char *reason, error *err)
{
    scene_use use;
    TRY(store_scene_use(r->writer->store, &scene->id, &use, err));
    if (use.pending_jobs == 0) TRY(store_sync(r->writer->store, err));
    r->known.next++;
    if (use.pending_jobs > 0 || !folder_expire_scene(r->writer->folder, scene)) return STATUS_OK;
    log_info("upload expired", log_text("scene", scene->id.hex), log_text("reason", reason));
    r->known.size -= scene->size;
    return STATUS_OK;
}

static status expire_job(retention *r, job_record *j, const char *reason, error *err)
{
    TRY(job_writer_delete(r->writer, j, false, err));
    log_info("job expired", log_text("job", j->id.hex), log_text("reason", reason));
    return STATUS_OK;
}

static void note_stuck(retention *r, const storage *now)
{
    bool was_stuck = r->is_stuck;
    r->is_stuck = now->used_bytes > now->quota_bytes;
    if (r->is_stuck && !was_stuck)
        log_warning("uploads must wait, as all that fills the quota is needed or new",
                    log_number("bytes", (double)now->used_bytes));
}

/* Deals with the upload or the job that has gone unused for longest, if its time has come. */
static status expire_one(retention *r, error *err)
{
    storage now;
    job_record j;
    TRY(retention_measure(r, &now, err));
    TRY(store_load_oldest(r->writer->store, &j, err));
    const scene_info *scene =
        r->known.next < r->known.scenes.count ? &r->known.scenes.items[r->known.next] : NULL;
    if (scene && j.state != JOB_UNKNOWN && is_before(&j.finished_at, &scene->used_at)) scene = NULL;
    const timestamp *used_at = scene ? &scene->used_at : j.state != JOB_UNKNOWN ? &j.finished_at : NULL;
    const char *reason = used_at ? reason_to_remove(r->rules, &now, used_at) : NULL;

    status st = STATUS_OK;
    if (reason)
        st = scene ? expire_scene(r, scene, reason, err) : expire_job(r, &j, reason, err);
    else
        note_stuck(r, &now);
    r->has_backlog = reason;
    job_free(&j);
    return st;
}

/* Scheduling */

static void on_timer(uv_timer_t *timer);

static uint64_t ms_until_listing(const retention *r)
{
    double period_ms = fmin((double)r->rules->keep_ms, (double)r->rules->grace_ms) / 2;
    period_ms = fmax(PERIOD_MIN_MS, fmin(period_ms, r->is_stuck ? PERIOD_STUCK_MS : PERIOD_MAX_MS));
    return (uint64_t)fmax(0, period_ms - (double)(uv_now(r->timer.loop) - r->listed_ms));
}

static void expire_batch(retention *r)
{
    error err;
    status st;
    uint64_t until_ns = uv_hrtime() + BATCH_NS;
    do st = expire_one(r, &err);
    while (st == STATUS_OK && r->has_backlog && uv_hrtime() < until_ns);
    if (st != STATUS_OK) {
        log_error("cannot remove what has expired", log_text("error", err.message));
        r->has_backlog = false;
    }
    folder_keep_spare(r->writer->folder);
    uv_update_time(r->timer.loop); /* or after a slow batch the next would be due at once */
    uv_timer_start(&r->timer, on_timer, BETWEEN_BATCHES_MS + (r->has_backlog ? 0 : ms_until_listing(r)), 0);
}

static int by_use(const void *a, const void *b)
{
    return strcmp(((const scene_info *)a)->used_at.text, ((const scene_info *)b)->used_at.text);
}

/* On one of libuv's threads. */
static void list_uploads(uv_work_t *work)
{
    retention *r = work->data;
    scene_list *scenes = &r->fresh.scenes;
    r->fresh.outcome = folder_list_scenes(r->writer->folder, scenes, &r->fresh.cause);
    if (scenes->count > 0) qsort(scenes->items, scenes->count, sizeof *scenes->items, by_use);
    for (size_t i = 0; i < scenes->count; i++) r->fresh.size += scenes->items[i].size;
}

static void on_listed(uv_work_t *work, int cancelled)
{
    (void)cancelled;
    retention *r = work->data;
    array_free(&r->known.scenes);
    r->known = r->fresh;
    r->fresh = (upload_listing){0};
    r->is_listing = false;
    r->listed_ms = uv_now(work->loop);
    if (r->known.outcome != STATUS_OK)
        log_error("cannot remove what has expired", log_text("error", r->known.cause.message));
    if (!uv_is_closing((uv_handle_t *)&r->timer)) expire_batch(r);
}

static void start_listing(retention *r)
{
    r->is_listing = true;
    uv_queue_work(r->timer.loop, &r->listing, list_uploads, on_listed);
}

static void on_timer(uv_timer_t *timer)
{
    retention *r = timer->data;
    if (r->has_backlog || ms_until_listing(r) > 0)
        expire_batch(r);
    else
        start_listing(r);
}

void retention_note_change(retention *r, int64_t upload_bytes)
{
    /* A listing that is under way may have missed the change. The next one will have it. */
    r->known.size += upload_bytes;
    if (!r->is_listing && uv_timer_get_due_in(&r->timer) > BETWEEN_BATCHES_MS)
        uv_timer_start(&r->timer, on_timer, BETWEEN_BATCHES_MS, 0); /* which fails once it has been stopped */
}

void retention_start(retention *r, uv_loop_t *loop, job_writer *w, const queue_rules *rules)
{
    *r = (retention){.writer = w, .rules = rules};
    uv_timer_init(loop, &r->timer);
    r->timer.data = r->listing.data = r;
    folder_keep_spare(w->folder);
    start_listing(r);
}

void retention_stop(retention *r) { uv_close((uv_handle_t *)&r->timer, NULL); }
void retention_free(retention *r) { array_free(&r->known.scenes); }
