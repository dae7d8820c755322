/* Jobs and their events, in SQLite. Only for the loop's thread. */
#pragma once
#include "server/job.h"

typedef struct store store;

/* Creates the database, or brings it up to date. One of a newer format is refused and left untouched. */
status store_open(const char *file, store **out, error *err);
void store_close(store *s); /* Accepts NULL. */

typedef enum { EVENT_STATE, EVENT_PROGRESS, EVENT_WARNING, EVENT_PAGE, EVENT_TILES } event_type;

/* Changes go between these two. A durable transaction survives a power cut, and takes all earlier ones with
 * it. store_end commits if `st` is STATUS_OK, and otherwise rolls back and returns it. */
status store_begin(store *s, bool durable, error *err);
status store_end(store *s, status st, error *err);
bool store_found_disk_full(const store *s); /* whether that is why the last transaction failed */

/* That a job exists, has ended or has gone must be durable before a client is told or an upload is
 * removed. store_sync makes it so for all jobs. It blocks, and alone among these may run on any thread. */
bool store_is_synced(const store *s);
status store_sync(store *s, error *err);

/* Saves a job together with the event that changed it, and drops the events that this one outdates.
 * Takes the reference to `data`. */
status store_record(store *s, const job_record *j, event_type type, json_t *data, error *err);
status store_remove(store *s, const job_id *id, error *err);

status store_has_owner(store *s, const job_id *id, const token_name *owner, bool *out, error *err);

/* Where there is no such job, these succeed and give JOB_UNKNOWN. The caller frees a job. */
status store_state(store *s, const job_id *id, job_state *out, error *err);
status store_load(store *s, const job_id *id, job_record *out, error *err);
status store_load_done(store *s, const bake_id *bake, job_record *out, error *err);
/* Of those that have ended, by when they did. */
status store_load_oldest(store *s, job_record *out, error *err);

/* The queued job, or preview, whose turn it is: by priority, then by age. `busy_bakes` lists, with spaces
 * between them, the bakes whose jobs are to be passed over. */
status store_load_next(store *s, bool preview, const char *busy_bakes, job_record *out, error *err);

/* These append to a list, which the caller frees even after a failure. */
status store_load_queued(store *s, const bake_id *bake, job_list *out, error *err); /* oldest first */
status store_load_running(store *s, job_list *out, error *err);

status store_count(store *s, job_state state, int64_t *out, error *err);
status store_oldest_queued(store *s, timestamp *created_at, error *err); /* empty if none is */
status store_result_bytes(store *s, int64_t *out, error *err);           /* a shared result counts once */
bool store_needs_result(store *s, const bake_id *bake);                  /* true also when in doubt */

typedef struct {
    int64_t id; /* rises within a job, from 1, with gaps */
    const char *type, *data;
} job_event;

typedef status event_fn(void *context, const job_event *event, error *err);

/* Visits, in order, the first few of a job's events whose ids are above `after`. */
status store_events(store *s, const job_id *id, int64_t after, event_fn *visit, void *context, error *err);
status store_last_event(store *s, const job_id *id, int64_t *out, error *err); /* 0 if there is no such job */

typedef struct {
    int64_t pending_jobs;
    timestamp last_job_at;
} scene_use;

status store_scene_use(store *s, const digest *scene, scene_use *out, error *err);
