/* Runs queued jobs, and keeps their results for as long as the rules say. It alone changes a job: everyone
 * else reads jobs from the store, and may ask to be told when one has changed. */
#pragma once
#include "server/farm/farm.h"
#include "server/queue/job_writer.h"
#include "server/queue/retention.h"
#include "server/queue/rules.h"

#include <uv.h>

typedef struct scheduler scheduler;

/* Requeues whatever was running when the last server ended. Borrows the store, the folder and the farm,
 * which may be NULL. */
status scheduler_start(uv_loop_t *loop, store *jobs, const data_folder *folder, const queue_rules *rules,
                       farm *workers, scheduler **out, error *err);

/* Ends the running bakes and requeues their jobs. Free the scheduler after the loop has ended. */
void scheduler_stop(scheduler *s);
void scheduler_free(scheduler *s); /* Accepts NULL. */

/* The job is in the store when this returns: queued, or as far along as a duplicate that runs or is done. It
 * survives a power cut only after store_sync. The caller frees *out. */
status scheduler_submit(scheduler *s, const job_request *request, job_record *out, error *err);

/* Cancels a pending job, and leaves any other as it is. Its bake goes on if a duplicate wants it. */
status scheduler_cancel(scheduler *s, const job_id *id, error *err);

/* Stops a job and removes all trace of it. */
status scheduler_delete(scheduler *s, const job_id *id, error *err);

/* Says that an upload has been stored, or with a negative size, removed. */
void scheduler_note_uploads(scheduler *s, int64_t added_bytes);

/* How things stand, for probes and metrics. */
typedef struct {
    int64_t jobs[JOB_CANCELLED + 1];  /* by state */
    int64_t ended[JOB_CANCELLED + 1]; /* by state, since this server started */
    int64_t running_bakes;
    double longest_wait_s; /* the age of the oldest queued job, or 0 */
    int64_t cache_hits;    /* jobs that needed no bake of their own, since this server started */
    storage storage;
    bool draining; /* it has been told to stop */
    bool held_up;  /* the disk is full, or the store refuses to be written */
} scheduler_stats;

status scheduler_get_stats(scheduler *s, scheduler_stats *out, error *err);

/* Borrows the watch until it is removed. */
void scheduler_watch(scheduler *s, job_watch *watch);
void scheduler_unwatch(job_watch *watch);
