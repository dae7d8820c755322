/* A job is kept as its JSON document, beside copies of the few members that queries need. */
#include "server/store/sql.h"

#include "server/encoding.h"

#include <stdio.h>
#include <string.h>

static const char *const event_names[] = {[EVENT_STATE] = "state",
                                          [EVENT_PROGRESS] = "progress",
                                          [EVENT_WARNING] = "warning",
                                          [EVENT_PAGE] = "page",
                                          [EVENT_TILES] = "tiles"};

/* Writing. */

static status save_row(store *s, const job_record *j, const char *document, error *err)
{
    return sql_change(
        s,
        "INSERT INTO jobs (id, scene, priority, preview, created_at, state, bake, bytes, finished_at,"
        "  document, label, owner, series) VALUES (?, ?, ?, ?, ?, ?6, ?7, ?8, nullif(?9, ''), ?10, ?, ?, ?)"
        " ON CONFLICT (id) DO UPDATE SET"
        "  state = ?6, bake = ?7, bytes = ?8, finished_at = nullif(?9, ''), document = ?10",
        WITH(TEXT(j->id.hex), TEXT(j->scene.hex), NUMBER(j->priority), NUMBER(job_is_preview(j)),
             TEXT(j->created_at.text), TEXT(job_state_name(j->state)), TEXT(j->bake.hex),
             NUMBER(job_bytes(j)), TEXT(j->finished_at.text), TEXT(document), TEXT(j->label),
             TEXT(j->owner.text), TEXT(j->series.hex)),
        err);
}

/* To set a column is to write a page of each index that has it, so only a new state sets the others. */
static status save_job(store *s, const job_record *j, event_type type, error *err)
{
    char *text = job_to_text(j);
    if (!text) return FAIL_MEMORY(err);
    status st = type == EVENT_STATE ? save_row(s, j, text, err)
                                    : sql_change(s, "UPDATE jobs SET document = ? WHERE id = ?",
                                                 WITH(TEXT(text), TEXT(j->id.hex)), err);
    free(text);
    return st;
}

static status save_named_uploads(store *s, const job_record *j, error *err)
{
    digest id;
    for (file_mention at = {0}; job_next_upload(j->settings, &at, &id);)
        TRY(sql_change(s, "INSERT OR IGNORE INTO named_uploads SELECT ?, number FROM jobs WHERE id = ?",
                       WITH(TEXT(id.hex), TEXT(j->id.hex)), err));
    return STATUS_OK;
}

static status drop_events(store *s, const job_record *j, event_type type, error *err)
{
    return sql_change(s, "DELETE FROM events WHERE job = ? AND type = ?",
                      WITH(TEXT(j->id.hex), TEXT(event_names[type])), err);
}

static status write_event(store *s, const job_record *j, event_type type, const char *data, error *err)
{
    int64_t last;
    TRY(store_last_event(s, &j->id, &last, err));
    s->must_sync |= last == 0 || !job_is_pending(j->state);
    /* Warnings come in bursts, so the document catches up with them at the next event of another type. */
    if (type != EVENT_WARNING) TRY(save_job(s, j, type, err));
    if (last == 0) TRY(save_named_uploads(s, j, err));
    if (type == EVENT_PROGRESS) TRY(drop_events(s, j, EVENT_PROGRESS, err));
    if (type == EVENT_STATE && j->state != JOB_DONE) TRY(drop_events(s, j, EVENT_PAGE, err));
    if (type == EVENT_STATE && j->state != JOB_DONE) TRY(drop_events(s, j, EVENT_TILES, err));
    if (type == EVENT_STATE && j->state == JOB_QUEUED) TRY(drop_events(s, j, EVENT_WARNING, err));
    return sql_change(s, "INSERT INTO events (job, id, type, data) VALUES (?, ?, ?, ?)",
                      WITH(TEXT(j->id.hex), NUMBER(last + 1), TEXT(event_names[type]), TEXT(data)), err);
}

status store_record(store *s, const job_record *j, event_type type, json_t *data, error *err)
{
    char *text = encode_json(data);
    json_decref(data);
    status st = text ? write_event(s, j, type, text, err) : FAIL_MEMORY(err);
    free(text);
    return st;
}

status store_remove(store *s, const job_id *id, error *err)
{
    s->must_sync = true;
    return sql_change(s, "DELETE FROM jobs WHERE id = ?", WITH(TEXT(id->hex)), err);
}

/* Reading jobs. */

#define SELECT_JOB "SELECT document, bake FROM jobs "

static status read_state(void *out, sqlite3_stmt *row, error *err)
{
    (void)err;
    *(job_state *)out = job_state_named(sql_text(row, 0));
    return STATUS_OK;
}

status store_state(store *s, const job_id *id, job_state *out, error *err)
{
    *out = JOB_UNKNOWN;
    return sql_query(s, "SELECT state FROM jobs WHERE id = ?", WITH(TEXT(id->hex)), read_state, out, err);
}

status store_has_owner(store *s, const job_id *id, const token_name *owner, bool *out, error *err)
{
    int64_t found;
    TRY(sql_number(s, "SELECT owner = ? FROM jobs WHERE id = ?", WITH(TEXT(owner->text), TEXT(id->hex)),
                   &found, err));
    *out = found;
    return STATUS_OK;
}

static status read_job(void *out, sqlite3_stmt *row, error *err)
{
    json_t *document = json_loads(sql_text(row, 0), 0, NULL);
    status st = job_from_json(document, sql_text(row, 1), out, err);
    json_decref(document);
    return st;
}

static status load_one(store *s, const char *sql, parameters with, job_record *out, error *err)
{
    *out = (job_record){0};
    return sql_query(s, sql, with, read_job, out, err);
}

status store_load(store *s, const job_id *id, job_record *out, error *err)
{
    return load_one(s, SELECT_JOB "WHERE id = ?", WITH(TEXT(id->hex)), out, err);
}

status store_load_next(store *s, bool preview, const char *busy_bakes, job_record *out, error *err)
{
#define NEXT(condition)                                                                                      \
    SELECT_JOB "WHERE state = 'queued' AND " condition " ORDER BY priority DESC, number LIMIT 1"
    return load_one(s, preview ? NEXT("preview AND NOT instr(?, bake)") : NEXT("NOT instr(?, bake)"),
                    WITH(TEXT(busy_bakes)), out, err);
#undef NEXT
}

status store_load_done(store *s, const bake_id *bake, job_record *out, error *err)
{
    return load_one(s, SELECT_JOB "WHERE state = 'done' AND bake = ? LIMIT 1", WITH(TEXT(bake->hex)), out,
                    err);
}

status store_load_oldest(store *s, job_record *out, error *err)
{
    return load_one(s, SELECT_JOB "WHERE finished_at IS NOT NULL ORDER BY finished_at LIMIT 1", WITH_NOTHING,
                    out, err);
}

static status append_job(void *out, sqlite3_stmt *row, error *err)
{
    job_list *jobs = out;
    if (!array_reserve(jobs, 1)) return FAIL_MEMORY(err);
    TRY(read_job(&jobs->items[jobs->count], row, err));
    jobs->count++;
    return STATUS_OK;
}

status store_load_queued(store *s, const bake_id *bake, job_list *out, error *err)
{
    return sql_query(s,
                     SELECT_JOB "INDEXED BY jobs_by_bake WHERE state = 'queued' AND bake = ? ORDER BY number",
                     WITH(TEXT(bake->hex)), append_job, out, err);
}

status store_load_running(store *s, job_list *out, error *err)
{
    return sql_query(s, SELECT_JOB "WHERE state = 'running'", WITH_NOTHING, append_job, out, err);
}

/* Reading events. */

typedef struct {
    event_fn *visit;
    void *context;
} event_visitor;

static status read_event(void *context, sqlite3_stmt *row, error *err)
{
    const event_visitor *v = context;
    return v->visit(v->context,
                    &(job_event){sqlite3_column_int64(row, 0), sql_text(row, 1), sql_text(row, 2)}, err);
}

status store_events(store *s, const job_id *id, int64_t after, event_fn *visit, void *context, error *err)
{
    return sql_query(s, "SELECT id, type, data FROM events WHERE job = ? AND id > ? ORDER BY id LIMIT 64",
                     WITH(TEXT(id->hex), NUMBER(after)), read_event, &(event_visitor){visit, context}, err);
}

status store_last_event(store *s, const job_id *id, int64_t *out, error *err)
{
    return sql_number(s, "SELECT max(id) FROM events WHERE job = ?", WITH(TEXT(id->hex)), out, err);
}

/* Counting. */

status store_count(store *s, job_state state, int64_t *out, error *err)
{
    return sql_number(s, "SELECT sum(amount) FROM job_tally WHERE state = ?",
                      WITH(TEXT(job_state_name(state))), out, err);
}

static status read_timestamp(void *out, sqlite3_stmt *row, error *err)
{
    (void)err;
    snprintf(((timestamp *)out)->text, sizeof(timestamp), "%s", sql_text(row, 0));
    return STATUS_OK;
}

status store_oldest_queued(store *s, timestamp *created_at, error *err)
{
    *created_at = (timestamp){""};
    return sql_query(s, "SELECT created_at FROM jobs WHERE state = 'queued' ORDER BY number LIMIT 1",
                     WITH_NOTHING, read_timestamp, created_at, err);
}

status store_result_bytes(store *s, int64_t *out, error *err)
{
    return sql_number(s, "SELECT amount FROM byte_tally", WITH_NOTHING, out, err);
}

bool store_needs_result(store *s, const bake_id *bake)
{
    int64_t found;
    error ignored;
    return sql_number(s, "SELECT 1 FROM jobs WHERE state = 'done' AND bake = ? LIMIT 1",
                      WITH(TEXT(bake->hex)), &found, &ignored) != STATUS_OK ||
           found;
}

static status read_scene_use(void *out, sqlite3_stmt *row, error *err)
{
    (void)err;
    scene_use *use = out;
    use->pending_jobs = sqlite3_column_int64(row, 0);
    snprintf(use->last_job_at.text, sizeof use->last_job_at.text, "%s", sql_text(row, 1));
    return STATUS_OK;
}

/* With every state named, the indexes give the newest job without a visit to each that has ended. */
status store_scene_use(store *s, const digest *scene, scene_use *out, error *err)
{
    static const char sql[] =
        "SELECT (SELECT count(*) FROM jobs WHERE scene = ?1 AND state IN ('queued', 'running'))"
        "  + (SELECT count(*) FROM named_uploads CROSS JOIN jobs ON number = job"
        "     WHERE upload = ?1 AND state IN ('queued', 'running')"
        "     AND job >= (SELECT min(number) FROM jobs WHERE state IN ('queued', 'running'))),"
        "  max(created_at) FROM jobs WHERE number IN ("
        "  (SELECT max(number) FROM jobs WHERE scene = ?1"
        "     AND state IN ('queued', 'running', 'done', 'failed', 'cancelled')),"
        "  (SELECT max(job) FROM named_uploads WHERE upload = ?1))";
    return sql_query(s, sql, WITH(TEXT(scene->hex)), read_scene_use, out, err);
}
