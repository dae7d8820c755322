/* A bake on the farm, as the server has it: the child that leads it, the steps that it has come to, and who
 * is at which task. A step is open from when the leader asks for it until all its parts are in, and only one
 * is open at a time. All is in memory and in the bake's own folder, so a server that dies starts the bake
 * anew. */
#pragma once
#include "server/child/blob.h"
#include "server/child/child.h"
#include "server/farm/task_id.h"
#include "server/store/folder.h"

typedef struct {
    uint32_t number, parts;
    blob_name *blobs; /* one for each part; empty until it is in */
} farm_step;

/* A worker's latest report on a task. */
typedef struct {
    char worker[80];
    uint64_t began_ns;
    status failure; /* STATUS_OK unless that worker gave up */
    error cause;
} farm_attempt;

/* What the log says of a step, from which a larger farm's speed can be estimated. */
typedef struct {
    uint64_t opened_ns;
    double first_s, longest_s, work_s; /* of its tasks; the first includes catching up, and the longest not */
    double result_bytes;
} step_stats;

/* Set the first group, and zero the rest. It must not move. */
typedef struct farm_run {
    job_id id;
    void *context;
    void (*step_opened)(void *context);
    void (*ended)(void *context, struct farm_run *r); /* it may then be freed */

    child *leader;
    child_observer observer; /* the job's */
    path blobs, scene;
    json_t *spec; /* what a worker needs in order to start */
    ARRAY(farm_step) steps;

    /* Of the last step that was shared: */
    farm_attempt *attempts;
    uint32_t arrivals[STEP_PARTS_MAX], arrived, collected;
    bool leader_waits;
    uint64_t heard_ms;   /* from a worker, or when it opened */
    uint64_t offered_ms; /* to the queue; 0 for not yet */
    step_stats stats;

    char stage[32];
    double fraction;
    const char *awaited; /* what the job says in place of its stage, or NULL */
    double bytes_in, bytes_out;
} farm_run;

/* As child_start. The task has a cache, and its scene is an upload, whose name is its id. */
status farm_run_start(farm_run *r, uv_loop_t *loop, const child_task *task, const child_observer *observer,
                      error *err);
void farm_run_free(farm_run *r); /* and the struct */

const farm_step *farm_run_open_step(const farm_run *r); /* or NULL, as for the next */
const farm_step *farm_run_find_step(const farm_run *r, uint32_t number);
bool farm_run_wants(const farm_run *r, shared_task task);

/* For a task that it wants. `cause` is NULL while a worker is at it, and the blob is in `blobs`. */
void farm_run_record_report(farm_run *r, shared_task task, const char *worker, status failure,
                            const char *cause);
void farm_run_accept(farm_run *r, shared_task task, const blob_name *blob, size_t size);
void farm_run_give_up(farm_run *r, shared_task task, int deliveries);

void farm_run_await(farm_run *r, const char *awaited); /* a constant, or NULL */

/* The file of one of its uploads or of a blob, if that is what `name` could name. */
bool farm_run_locate(const farm_run *r, const char *name, path *out);
