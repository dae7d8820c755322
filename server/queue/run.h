/* One bake that has been given a place, and the jobs that ride on it. The scheduler decides when a run
 * starts and what share it gets; only this module knows that a child does the work.
 *
 *     READY -> BAKING -> ENDED -> OVER
 *       ^                  |
 *       +------------------+  interrupted from outside
 *       +---- PARKED <-----+  halted
 */
#pragma once
#include "server/farm/farm.h"
#include "server/queue/ledger.h"
#include "server/queue/rules.h"

/* What all runs share. */
typedef struct {
    uv_loop_t *loop;
    ledger ledger;
    queue_rules rules;
    void (*run_ended)(void *context); /* some run has become RUN_ENDED */
    void *context;
    farm *farm; /* NULL for a server that works alone */
} workshop;

typedef enum {
    RUN_READY,  /* its jobs are queued */
    RUN_BAKING, /* its jobs are running, and are its riders */
    RUN_ENDED,  /* the store has yet to learn how */
    RUN_PARKED, /* its jobs are queued, and the scheduler will say when it is ready */
    RUN_OVER,
} run_phase;

/* Set the first three fields and zero the rest. It must not move, and can be freed unless it is baking. */
typedef struct {
    workshop *shop;
    bake_id bake;
    bool express; /* it is a preview that was let past the queue */

    run_phase phase;
    job_list riders;
    uint64_t started_ms, reported_ms;
    uint64_t waiting_since_ms, waited_ms; /* for its farm; the first is 0 while it works */
    int attempts;
    bool halted;
    child *child;
    child_ending ending;
    uv_work_t shelving; /* of its new cache entries, between the child's end and the run's */
} run;

/* For a run that is ready: starts its bake, unless no job wants it any more or its result exists.
 * If the store fails, this and run_settle leave the phase as it was, to be tried again. */
status run_start(run *r, error *err);
status run_settle(run *r, error *err); /* for one that has ended */
void run_free(run *r);

/* Whether a twin can still join it. run_board then admits the job, and shares it. */
bool run_is_open(const run *r);
status run_board(run *r, job *j, error *err);

/* Lets go of a job, if it rides here, whose end the store already knows. The bake ends with its last rider.
 */
void run_drop(run *r, const job_id *id);

/* Ends the bake so as to run it again later. */
void run_halt(run *r);

int64_t run_memory_bytes(const run *r);
void run_use_threads(run *r, int threads);
