/* A worker's state for one run: a confined helper that stays from task to task, and the blobs fetched. */
#pragma once
#include "server/child/child.h"
#include "server/farm/farm_client.h"

/* What a worker's assignments have in common. */
typedef struct {
    uv_loop_t *loop;
    farm_client *server;
    char scenes[PATH_MAX], runs[PATH_MAX]; /* folders */
    int64_t cache_mb;                      /* for the scenes that no run needs */
    int threads;
    child_limits limits; /* but for those on the scene, which are the server's */
    int64_t heartbeat_ms;
} worker_env;

typedef struct assignment assignment;

/* Borrows `env`. Whether or not it fails, the caller frees *out. */
status assignment_start(const worker_env *env, const job_id *run, assignment **out, error *err);

/* Ends its helper, removes its folder and trims the scenes. Accepts NULL. */
void assignment_free(assignment *a);

const job_id *assignment_run(const assignment *a);

/* Runs the loop until the server has the result. After a failure it is only fit to be freed. */
status assignment_do_task(assignment *a, shared_task task, error *err);
