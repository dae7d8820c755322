/* One bake that has been given a slot, and the jobs that are attached to it. The scheduler decides when a run
 * starts and what share it gets; only this module knows that a child does the work.
 *
 *     READY -> BAKING -> ENDED -> OVER
 *       ^                  |
 *       +------------------+  interrupted from outside
 *       +---- PARKED <-----+  halted */
#pragma once
#include "host/time_left.h"
#include "server/farm/farm.h"
#include "server/queue/job_writer.h"
#include "server/queue/rules.h"

/* What all runs share. */
typedef struct {
    uv_loop_t *loop;
    job_writer writer;
    queue_rules rules;
    void (*run_ended)(void *context); /* some run has become RUN_ENDED */
    void *context;
    farm *farm; /* NULL for a server that works alone */
} run_env;

typedef enum {
    RUN_READY,  /* its jobs are queued */
    RUN_BAKING, /* its jobs are running, and are listed in `jobs` */
    RUN_ENDED,  /* its outcome is not in the store yet */
    RUN_PARKED, /* its jobs are queued, and the scheduler will say when it is ready */
    RUN_OVER,
} run_phase;

/* Set the first three fields and zero the rest. It must not move, and can be freed unless it is baking. */
typedef struct {
    run_env *env;
    bake_id bake;
    bool in_preview_slot; /* it bypassed the queue */

    run_phase phase;
    job_list jobs;
    uint64_t started_ms, reported_ms;
    time_left pace;
    int attempts;
    bool halted;
    child *child;
    child_ending ending;
    uv_work_t cache_commit; /* of its new cache entries, between the child's end and the run's */
} run;

/* For a run that is ready: starts its bake, unless no job wants it any more or its result exists.
 * If the store fails, this and run_finish leave the phase as it was, to be tried again. */
status run_start(run *r, error *err);
status run_finish(run *r, error *err); /* for one that has ended */
void run_free(run *r);

/* Whether a duplicate job can still join it. run_attach then records the job, and adds it to `jobs`. */
bool run_is_open(const run *r);
status run_attach(run *r, job_record *j, error *err);

/* Removes a job, if attached, whose end the store already has. The last to go kills the bake. */
void run_detach(run *r, const job_id *id);

/* Ends the bake so as to run it again later. */
void run_halt(run *r);

int64_t run_memory_bytes(const run *r);
void run_use_threads(run *r, int threads);
