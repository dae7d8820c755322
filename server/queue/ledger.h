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
} ledger;

/* Records a queued job. Given a twin that runs or is done, it also brings the job level with it. Jobs come in
 * crowds, so it is for the caller to sync the store, off the loop. */
status ledger_admit(ledger *l, job *j, const job *twin, error *err);

/* An end survives a power cut. Other states need not, since the job would run again. May be repeated. */
status ledger_enter(ledger *l, job_list jobs, job_state state, error *err);

/* What a bake has to say, to all the jobs that share it. `eta_seconds` is negative if unknown. */
status ledger_progress(ledger *l, job_list jobs, const char *stage, double fraction, double eta_seconds,
                       error *err);
status ledger_warning(ledger *l, job_list jobs, json_t *warning, error *err);
status ledger_file(ledger *l, job_list jobs, const char *name, size_t size, error *err);

/* Removes a job, and its result if it was done and no twin has that too. */
status ledger_forget(ledger *l, job *j, error *err);

/* A job that has this bake's result, or JOB_UNKNOWN. Jobs whose files have been removed by hand, as they are
 * when a disk is full, are forgotten here: else each repeat would be done at once, and have nothing to serve.
 */
status ledger_find_result(ledger *l, const bake_id *bake, job *out, error *err);

static inline job_list job_alone(job *j) { return (job_list){.items = j, .count = 1}; }
