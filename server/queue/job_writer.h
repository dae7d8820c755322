/* Every change to a job. Each function changes its jobs in memory, writes them and their events in one
 * transaction, and only then tells the log and whoever watches. After a failure the store is as it was. */
#pragma once
#include "server/store/folder.h"
#include "server/store/store.h"

#include <sys/queue.h>

typedef struct job_watch {
    job_id id;
    void (*changed)(void *context); /* must not call the scheduler */
    void *context;
    LIST_ENTRY(job_watch) link;
} job_watch;

typedef struct {
    store *store;
    const data_folder *folder;
    LIST_HEAD(, job_watch) watches;
    int64_t cache_hits;               /* jobs that have become done by another's bake */
    int64_t ended[JOB_CANCELLED + 1]; /* how many have, by state */
} job_writer;

/* Records a queued job. Given a duplicate that runs or is done, it also brings the job to the same state.
 * Jobs come in bursts, so it is for the caller to sync the store, off the loop. */
status job_writer_admit(job_writer *w, job_record *j, const job_record *duplicate, error *err);

/* A cancel is durable at once, and any other end after store_sync. May be repeated. */
status job_writer_set_state(job_writer *w, job_list jobs, job_state state, error *err);

/* Records a bake's report in all the jobs that share it. `eta_seconds` is negative if unknown. */
status job_writer_progress(job_writer *w, job_list jobs, const char *stage, double fraction,
                           double eta_seconds, error *err);
status job_writer_warning(job_writer *w, job_list jobs, json_t *warning, error *err);
status job_writer_tiles(job_writer *w, job_list jobs, const char *light, json_t *base, error *err);
status job_writer_file(job_writer *w, job_list jobs, const char *name, size_t size, error *err);

/* Removes a job, and its result if it was done and no duplicate has that too. It need not be durable if
 * after a power cut it would be removed again. */
status job_writer_delete(job_writer *w, job_record *j, bool durable, error *err);

/* A job that has this bake's result, or JOB_UNKNOWN. Jobs whose files have been removed by hand, as they are
 * when a disk is full, are deleted here: else each repeat would be done at once, with nothing to serve. */
status job_writer_find_result(job_writer *w, const bake_id *bake, job_record *out, error *err);

static inline job_list job_alone(job_record *j) { return (job_list){.items = j, .count = 1}; }
