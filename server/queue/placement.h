/* Whether a run that is ready can start now, and on a farm, where. */
#pragma once
#include "server/queue/run.h"

typedef struct {
    const char *awaited; /* the stage to show while it cannot start, or NULL */
    crew_member *worker; /* on a farm, if it can */
    bool is_too_large;   /* for every worker, and so it will never start */
} run_place;

run_place placement_find(run *r);

/* The stage to show if no job at all can start, or NULL. */
const char *placement_obstacle(const run_env *env);

/* Gives queued jobs such a stage, if the store can be written. */
void placement_show_wait(job_writer *w, job_list jobs, const char *awaited);

/* Has a run that met a full disk wait for more room, or for a pause that doubles each time. */
void placement_await_room(run *r);
