/* A job is kept as its JSON document, beside copies of the few members that queries need. */
#include "server/store/store.h"

#include "server/encoding.h"

#include <sqlite3.h>
#include <stdio.h>

/* migrations[n] takes the data folder from format n to n + 1. Add to the end; never change one. */
static const char *const migrations[] = {
    "CREATE TABLE jobs ("
    "  number INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  id TEXT NOT NULL UNIQUE,"
    "  scene TEXT NOT NULL,"
    "  state TEXT NOT NULL,"
    "  priority INTEGER NOT NULL,"
    "  created_at TEXT NOT NULL,"
    "  document TEXT NOT NULL);"
    "CREATE INDEX jobs_in_turn ON jobs (state, priority DESC, number);"
    "CREATE INDEX jobs_by_state ON jobs (state, number);"
    "CREATE INDEX jobs_by_scene ON jobs (scene);"
    "CREATE TABLE events ("
    "  job TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,"
    "  id INTEGER NOT NULL,"
    "  type TEXT NOT NULL,"
    "  data TEXT NOT NULL,"
    "  PRIMARY KEY (job, id));"
    "CREATE INDEX events_by_type ON events (job, type);",
};

static const char *const event_names[] = {[EVENT_STATE] = "state",
                                          [EVENT_PROGRESS] = "progress",
                                          [EVENT_WARNING] = "warning",
                                          [EVENT_PAGE] = "page"};

struct store {
    sqlite3 *db;
};

/* Statements. Values reach SQL only as parameters. */

typedef struct {
    const char *text; /* NULL for a number */
    int64_t number;
} parameter;

typedef struct {
    const parameter *items;
    int count;
} parameters;

#define TEXT(value)                                                                                          \
    {                                                                                                        \
        .text = (value)                                                                                      \
    }
#define NUMBER(value)                                                                                        \
    {                                                                                                        \
        .number = (value)                                                                                    \
    }
#define WITH(...) ((parameters){(parameter[]){__VA_ARGS__}, COUNT_OF(((parameter[]){__VA_ARGS__}))})

typedef status row_fn(void *context, sqlite3_stmt *row, error *err);

static status fail(store *s, error *err)
{
    return FAIL(err, STATUS_INTERNAL, "the job store failed: %s", sqlite3_errmsg(s->db));
}

static status run_script(store *s, const char *sql, error *err)
{
    return sqlite3_exec(s->db, sql, NULL, NULL, NULL) == SQLITE_OK ? STATUS_OK : fail(s, err);
}

static status query(store *s, const char *sql, parameters with, row_fn *read, void *context, error *err)
{
    sqlite3_stmt *statement;
    int code = sqlite3_prepare_v2(s->db, sql, -1, &statement, NULL);
    for (int i = 0; code == SQLITE_OK && i < with.count; i++)
        code = with.items[i].text ? sqlite3_bind_text(statement, i + 1, with.items[i].text, -1, SQLITE_STATIC)
                                  : sqlite3_bind_int64(statement, i + 1, with.items[i].number);
    status st = code == SQLITE_OK ? STATUS_OK : fail(s, err);
    while (st == STATUS_OK && (code = sqlite3_step(statement)) != SQLITE_DONE)
        st = code == SQLITE_ROW && read ? read(context, statement, err) : fail(s, err);
    sqlite3_finalize(statement);
    return st;
}

static status change(store *s, const char *sql, parameters with, error *err)
{
    return query(s, sql, with, NULL, NULL, err);
}

static status begin(store *s, bool durable, error *err)
{
    return run_script(s, durable ? "PRAGMA synchronous = FULL; BEGIN" : "PRAGMA synchronous = NORMAL; BEGIN",
                      err);
}

/* Commits if all went well, and otherwise rolls back. */
static status end(store *s, status st, error *err)
{
    if (st == STATUS_OK) st = run_script(s, "COMMIT", err);
    if (st != STATUS_OK) sqlite3_exec(s->db, "ROLLBACK", NULL, NULL, NULL);
    return st;
}

static const char *text_at(sqlite3_stmt *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row, column);
    return text ? (const char *)text : "";
}

static status read_number(void *out, sqlite3_stmt *row, error *err)
{
    (void)err;
    *(int64_t *)out = sqlite3_column_int64(row, 0);
    return STATUS_OK;
}

/* Opening. */

static status migrate(store *s, int64_t format, error *err)
{
    char stamp[48];
    snprintf(stamp, sizeof stamp, "PRAGMA user_version = %zu", COUNT_OF(migrations));
    for (size_t i = format; i < COUNT_OF(migrations); i++) TRY(run_script(s, migrations[i], err));
    return run_script(s, stamp, err);
}

static status prepare(store *s, const char *file, error *err)
{
    int64_t format = 0, newest = COUNT_OF(migrations);
    if (sqlite3_open(file, &s->db) != SQLITE_OK) return fail(s, err);
    TRY(query(s, "PRAGMA user_version", (parameters){0}, read_number, &format, err));
    if (format < 0 || format > newest)
        return FAIL(err, STATUS_USAGE, "its format is %d, and this beambaked knows none newer than %d",
                    (int)format, (int)newest);
    TRY(run_script(s, "PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON", err));
    if (format == newest) return STATUS_OK;
    TRY(begin(s, true, err));
    return end(s, migrate(s, format, err), err);
}

status store_open(const char *file, store **out, error *err)
{
    *out = allocate(store, 1);
    if (!*out) return FAIL_MEMORY(err);
    status st = prepare(*out, file, err);
    if (st == STATUS_OK) return st;
    store_close(*out);
    *out = NULL;
    return FAIL(err, st, "%s: %s", file, err->message);
}

void store_close(store *s)
{
    if (s) sqlite3_close(s->db);
    free(s);
}

/* Writing. */

static status save_job(store *s, const job *j, error *err)
{
    json_t *document = job_to_json(j);
    char *text = encode_json(document);
    json_decref(document);
    if (!text) return FAIL_MEMORY(err);
    status st = change(s,
                       "INSERT INTO jobs (id, scene, state, priority, created_at, document)"
                       " VALUES (?, ?, ?, ?, ?, ?)"
                       " ON CONFLICT (id) DO UPDATE SET state = excluded.state, document = excluded.document",
                       WITH(TEXT(j->id.hex), TEXT(j->scene.hex), TEXT(job_state_name(j->state)),
                            NUMBER(j->priority), TEXT(j->created_at.text), TEXT(text)),
                       err);
    free(text);
    return st;
}

static status drop_events(store *s, const job *j, event_type type, error *err)
{
    return change(s, "DELETE FROM events WHERE job = ? AND type = ?",
                  WITH(TEXT(j->id.hex), TEXT(event_names[type])), err);
}

static status write_event(store *s, const job *j, event_type type, const char *data, error *err)
{
    int64_t last;
    TRY(store_last_event(s, &j->id, &last, err));
    /* Warnings come by the thousand, so the document catches up with them at the next event of another type.
     */
    if (type != EVENT_WARNING) TRY(save_job(s, j, err));
    if (type == EVENT_PROGRESS) TRY(drop_events(s, j, EVENT_PROGRESS, err));
    if (type == EVENT_STATE && j->state != JOB_DONE) TRY(drop_events(s, j, EVENT_PAGE, err));
    if (type == EVENT_STATE && j->state == JOB_QUEUED) TRY(drop_events(s, j, EVENT_WARNING, err));
    return change(s, "INSERT INTO events (job, id, type, data) VALUES (?, ?, ?, ?)",
                  WITH(TEXT(j->id.hex), NUMBER(last + 1), TEXT(event_names[type]), TEXT(data)), err);
}

status store_record(store *s, const job *j, event_type type, const json_t *data, error *err)
{
    char *text = encode_json(data);
    if (!text) return FAIL_MEMORY(err);
    status st = begin(s, type == EVENT_STATE, err);
    if (st == STATUS_OK) st = end(s, write_event(s, j, type, text, err), err);
    free(text);
    return st;
}

status store_remove(store *s, const job_id *id, error *err)
{
    TRY(begin(s, true, err));
    return end(s, change(s, "DELETE FROM jobs WHERE id = ?", WITH(TEXT(id->hex)), err), err);
}

/* Reading. */

static status read_state(void *out, sqlite3_stmt *row, error *err)
{
    (void)err;
    *(job_state *)out = job_state_named(text_at(row, 0));
    return STATUS_OK;
}

status store_state(store *s, const job_id *id, job_state *out, error *err)
{
    *out = JOB_UNKNOWN;
    return query(s, "SELECT state FROM jobs WHERE id = ?", WITH(TEXT(id->hex)), read_state, out, err);
}

static status read_job(void *out, sqlite3_stmt *row, error *err)
{
    json_t *document = json_loads(text_at(row, 0), 0, NULL);
    status st = job_from_json(document, out, err);
    json_decref(document);
    return st;
}

status store_load(store *s, const job_id *id, job *out, error *err)
{
    *out = (job){0};
    return query(s, "SELECT document FROM jobs WHERE id = ?", WITH(TEXT(id->hex)), read_job, out, err);
}

status store_load_first(store *s, job_state state, job *out, error *err)
{
    *out = (job){0};
    return query(s, "SELECT document FROM jobs WHERE state = ? ORDER BY priority DESC, number LIMIT 1",
                 WITH(TEXT(job_state_name(state))), read_job, out, err);
}

status store_count(store *s, job_state state, int64_t *out, error *err)
{
    return query(s, "SELECT count(*) FROM jobs WHERE state = ?", WITH(TEXT(job_state_name(state))),
                 read_number, out, err);
}

status store_result_bytes(store *s, int64_t *out, error *err)
{
    return query(s, "SELECT sum(value ->> 'size') FROM jobs, json_each(document, '$.files')", (parameters){0},
                 read_number, out, err);
}

typedef struct {
    json_t *jobs;
    int64_t room, last_number, next;
} listing;

static status read_listed_job(void *context, sqlite3_stmt *row, error *err)
{
    listing *l = context;
    if (l->room-- == 0) {
        l->next = l->last_number;
        return STATUS_OK;
    }
    l->last_number = sqlite3_column_int64(row, 0);
    json_t *document = json_loads(text_at(row, 1), 0, NULL);
    return json_array_append_new(l->jobs, document) == 0 ? STATUS_OK : FAIL_MEMORY(err);
}

status store_list(store *s, job_filter filter, json_t *jobs, int64_t *next, error *err)
{
    const char *sql =
        filter.state == JOB_UNKNOWN
            ? "SELECT number, document FROM jobs WHERE number < ?2 ORDER BY number DESC LIMIT ?3"
            : "SELECT number, document FROM jobs WHERE state = ?1 AND number < ?2"
              " ORDER BY number DESC LIMIT ?3";
    listing l = {.jobs = jobs, .room = filter.limit};
    /* One row beyond the limit tells whether there are more. */
    parameters with =
        WITH(TEXT(job_state_name(filter.state)), NUMBER(filter.cursor), NUMBER(filter.limit + 1));
    TRY(query(s, sql, with, read_listed_job, &l, err));
    *next = l.next;
    return STATUS_OK;
}

typedef struct {
    event_fn *visit;
    void *context;
} event_visitor;

static status read_event(void *context, sqlite3_stmt *row, error *err)
{
    const event_visitor *v = context;
    return v->visit(v->context, &(job_event){sqlite3_column_int64(row, 0), text_at(row, 1), text_at(row, 2)},
                    err);
}

status store_events(store *s, const job_id *id, int64_t after, event_fn *visit, void *context, error *err)
{
    return query(s, "SELECT id, type, data FROM events WHERE job = ? AND id > ? ORDER BY id LIMIT 64",
                 WITH(TEXT(id->hex), NUMBER(after)), read_event, &(event_visitor){visit, context}, err);
}

status store_last_event(store *s, const job_id *id, int64_t *out, error *err)
{
    *out = 0;
    return query(s, "SELECT max(id) FROM events WHERE job = ?", WITH(TEXT(id->hex)), read_number, out, err);
}

static status read_scene_use(void *out, sqlite3_stmt *row, error *err)
{
    (void)err;
    scene_use *use = out;
    use->pending_jobs = sqlite3_column_int64(row, 0);
    snprintf(use->last_job_at.text, sizeof use->last_job_at.text, "%s", text_at(row, 1));
    return STATUS_OK;
}

status store_scene_use(store *s, const digest *scene, scene_use *out, error *err)
{
    return query(s,
                 "SELECT sum(state IN ('queued', 'running')), max(created_at) FROM jobs "
                 "WHERE scene = ?1 OR (state IN ('queued', 'running') AND "
                 "document ->> '$.settings.sky_image' = ?1)",
                 WITH(TEXT(scene->hex)), read_scene_use, out, err);
}
