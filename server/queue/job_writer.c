#include "server/queue/job_writer.h"

#include "core/base/text.h"
#include "server/log.h"

#include <math.h>
#include <string.h>

/* One job's part of a transaction. */
typedef status write_fn(store *s, job_record *j, const void *detail, error *err);

static status transact(job_writer *w, job_list jobs, bool durable, write_fn *write, const void *detail,
                       error *err)
{
    status st = store_begin(w->store, durable, err);
    for (size_t i = 0; st == STATUS_OK && i < jobs.count; i++)
        st = write(w->store, &jobs.items[i], detail, err);
    TRY(store_end(w->store, st, err));
    for (job_watch *watch = LIST_FIRST(&w->watches); watch; watch = LIST_NEXT(watch, link))
        for (size_t i = 0; i < jobs.count; i++)
            if (strcmp(watch->id.hex, jobs.items[i].id.hex) == 0) watch->changed(watch->context);
    return STATUS_OK;
}

/* Jobs must end, be requeued and be deleted on a full disk too, so these may use the spare room. */
static status transact_on_any_disk(job_writer *w, job_list jobs, bool durable, write_fn *write, error *err)
{
    status st = transact(w, jobs, durable, write, NULL, err);
    if (st == STATUS_OK || !store_found_disk_full(w->store)) return st;
    folder_spend_spare(w->folder);
    return transact(w, jobs, durable, write, NULL, err);
}

/* States */

/* Progress outlasts a requeue, so that it never falls. */
static void set_state(job_record *j, job_state state)
{
    j->state = state;
    j->stage[0] = '\0';
    j->eta_seconds = state == JOB_DONE ? 0 : -1;
    if (state == JOB_DONE)
        j->progress = 1;
    else
        json_array_clear(j->files);
    if (state == JOB_QUEUED) {
        json_array_clear(j->warnings);
        j->started_at = (timestamp){""};
    } else if (state == JOB_RUNNING) {
        j->started_at = timestamp_now();
    } else {
        j->finished_at = timestamp_now();
    }
}

static status write_state(store *s, job_record *j, const void *unused, error *err)
{
    (void)unused;
    return store_record(s, j, EVENT_STATE, job_to_json(j), err);
}

static void note_state(job_writer *w, const job_record *j)
{
    w->cache_hits += j->cached;
    w->ended[j->state] += !job_is_pending(j->state);
    log_info("job changed", log_text("job", j->id.hex), log_text("state", job_state_name(j->state)),
             log_text("cached", j->cached ? "true" : NULL),
             log_text("error", j->failure ? j->cause.message : NULL));
}

status job_writer_set_state(job_writer *w, job_list jobs, job_state state, error *err)
{
    for (size_t i = 0; i < jobs.count; i++) set_state(&jobs.items[i], state);
    if (state == JOB_RUNNING)
        TRY(transact(w, jobs, false, write_state, NULL, err));
    else
        TRY(transact_on_any_disk(w, jobs, state == JOB_CANCELLED, write_state, err));
    for (size_t i = 0; i < jobs.count; i++) note_state(w, &jobs.items[i]);
    return STATUS_OK;
}

/* A bake's reports */

static double round_to(double value, double steps_per_unit)
{
    return floor(value * steps_per_unit) / steps_per_unit;
}

static status write_progress(store *s, job_record *j, const void *unused, error *err)
{
    (void)unused;
    json_t *eta = j->eta_seconds < 0 ? json_null() : json_real(j->eta_seconds);
    json_t *data = json_pack("{ss sf so}", "stage", j->stage, "progress", j->progress, "eta_seconds", eta);
    return store_record(s, j, EVENT_PROGRESS, data, err);
}

status job_writer_progress(job_writer *w, job_list jobs, const char *stage, double fraction,
                           double eta_seconds, error *err)
{
    for (job_record *j = jobs.items; j < jobs.items + jobs.count; j++) {
        snprintf(j->stage, sizeof j->stage, "%s", stage);
        text_make_printable(j->stage);
        j->progress = fmax(j->progress, round_to(fraction, 1e6));
        j->eta_seconds = round_to(eta_seconds, 10);
    }
    return transact(w, jobs, false, write_progress, NULL, err);
}

static status write_warning(store *s, job_record *j, const void *warning, error *err)
{
    if (json_array_append(j->warnings, (json_t *)warning) != 0) return FAIL_MEMORY(err);
    return store_record(s, j, EVENT_WARNING, json_incref((json_t *)warning), err);
}

status job_writer_warning(job_writer *w, job_list jobs, json_t *warning, error *err)
{
    return transact(w, jobs, false, write_warning, warning, err);
}

typedef struct {
    const char *light;
    json_t *base;
} tile_news;

static status write_tiles(store *s, job_record *j, const void *detail, error *err)
{
    const tile_news *tiles = detail;
    json_t *data = json_pack("{ss sO ss++}", "light", tiles->light, "base", tiles->base, "url",
                             job_url_of(&j->id).text, "/tiles/", tiles->light);
    return store_record(s, j, EVENT_TILES, data, err);
}

status job_writer_tiles(job_writer *w, job_list jobs, const char *light, json_t *base, error *err)
{
    return transact(w, jobs, false, write_tiles, &(tile_news){light, base}, err);
}

typedef struct {
    const char *name;
    size_t size;
} result_file;

static bool is_page(const char *name)
{
    static const char *const endings[] = {".exr", ".png", ".ktx2", ".dds"};
    const char *ending = strrchr(name, '.');
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (strcmp(ending, endings[i]) == 0) return true;
    return false;
}

static status write_file(store *s, job_record *j, const void *detail, error *err)
{
    const result_file *file = detail;
    TRY(job_add_file(j, file->name, file->size, err));
    if (!is_page(file->name)) return STATUS_OK;
    json_t *data = json_pack("{ss ss}", "name", file->name, "url", job_file_url(&j->id, file->name).text);
    return store_record(s, j, EVENT_PAGE, data, err);
}

status job_writer_file(job_writer *w, job_list jobs, const char *name, size_t size, error *err)
{
    return transact(w, jobs, false, write_file, &(result_file){name, size}, err);
}

/* Adding and removing */

/* A job that joins late gets the events that its duplicate has already had. */
static status write_admission(store *s, job_record *j, const void *detail, error *err)
{
    const job_record *duplicate = detail;
    TRY(write_state(s, j, NULL, err));
    if (!duplicate) return STATUS_OK;

    set_state(j, JOB_RUNNING);
    memcpy(j->stage, duplicate->stage, sizeof j->stage);
    j->progress = fmax(j->progress, duplicate->progress);
    j->eta_seconds = duplicate->eta_seconds;
    if (duplicate->state == JOB_RUNNING) TRY(write_state(s, j, NULL, err));
    for (size_t i = 0; i < json_array_size(duplicate->warnings); i++)
        TRY(write_warning(s, j, json_array_get(duplicate->warnings, i), err));
    for (size_t i = 0; job_file_name(duplicate, i); i++)
        TRY(write_file(s, j, &(result_file){job_file_name(duplicate, i), job_file_size(duplicate, i)}, err));
    if (duplicate->state == JOB_RUNNING) return STATUS_OK;

    j->cached = true;
    set_state(j, JOB_DONE);
    return write_state(s, j, NULL, err);
}

status job_writer_admit(job_writer *w, job_record *j, const job_record *duplicate, error *err)
{
    TRY(transact(w, job_alone(j), false, write_admission, duplicate, err));
    note_state(w, j);
    return STATUS_OK;
}

static status write_removal(store *s, job_record *j, const void *unused, error *err)
{
    (void)unused;
    return store_remove(s, &j->id, err);
}

status job_writer_delete(job_writer *w, job_record *j, bool durable, error *err)
{
    TRY(transact_on_any_disk(w, job_alone(j), durable, write_removal, err));
    if (j->state == JOB_DONE && !store_needs_result(w->store, &j->bake))
        folder_remove_result(w->folder, &j->bake);
    return STATUS_OK;
}

status job_writer_find_result(job_writer *w, const bake_id *bake, job_record *out, error *err)
{
    for (;;) {
        TRY(store_load_done(w->store, bake, out, err));
        if (out->state == JOB_UNKNOWN || !folder_has_lost_result(w->folder, out)) return STATUS_OK;
        log_warning("job forgotten, as its files have gone", log_text("job", out->id.hex));
        status st = job_writer_delete(w, out, false, err);
        job_free(out);
        TRY(st);
    }
}
