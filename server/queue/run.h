/* One bake that has been given a slot, and the jobs that are attached to it. The scheduler decides when a run
 * starts and what share it gets; only this module knows whether a child or a worker bakes it.
 *
 *     READY -> BAKING -> ENDED -> OVER
 *       ^                  |
 *       +------------------+  a setback: it is worth another attempt
 *       +---- PARKED <-----+  halted */
#pragma once
#include "host/time_left.h"
#include "server/farm/assignment.h"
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
    child_pool *children;
} run_env;

typedef enum {
    RUN_READY,  /* its jobs are queued, and it starts as soon as it has a place */
    RUN_BAKING, /* its jobs are running, and are listed in `jobs` */
    RUN_ENDED,  /* its outcome is not in the store yet */
    RUN_PARKED, /* its jobs are queued, and the scheduler will say when it is ready */
    RUN_OVER,
} run_phase;

/* It can be freed unless it is baking. */
typedef struct {
    run_env *env;
    bake_id bake;
    bool in_preview_slot; /* it bypassed the queue */

    run_phase phase;
    job_list jobs;
    uint64_t started_ms, reported_ms;
    time_left pace;
    int attempts, faults;
    bool halted;
    child *child;           /* while it bakes here, */
    assignment *assignment; /* or on a worker */
    attempt_ending ending;
    uv_work_t settling; /* of its files, between the attempt's end and the run's */

    /* What decides its place. */
    const char *awaited; /* the stage that its queued jobs show, or NULL */
    worker_needs needs;
    timestamp edited_at; /* when its job was made, if that has edits */
    uint64_t fitted_ms;  /* when it last had hope of a worker with the memory for it */
    struct {
        uint64_t until_ms; /* 0 unless it waits for room on the disk */
        int64_t wanted_bytes;
        int waits;
    } room;
} run;

run *run_create(run_env *env, const job_record *queued, bool in_preview_slot); /* NULL without memory */

/* For a run that is ready: starts its bake, unless no job wants it any more, its result exists, or it
 * must wait. If the store fails, this and run_finish leave the phase as it was, to be tried again. */
status run_start(run *r, error *err);
status run_finish(run *r, error *err); /* for one that has ended */
void run_free(run *r);

/* Whether a duplicate job can still join it. run_attach then records the job, and adds it to `jobs`. */
bool run_is_open(const run *r);
status run_attach(run *r, job_record *j, error *err);

/* Removes a job whose end the store already has. The last to go stops the bake. */
void run_detach(run *r, const job_id *id);

/* Ends the bake so as to run it again later. */
void run_halt(run *r);

int64_t run_memory_bytes(const run *r);
void run_use_threads(run *r, int threads);
