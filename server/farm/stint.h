/* A worker's share in one run: a confined helper that stays from task to task, and the blobs that it has had.
 */
#pragma once
#include "server/child/child.h"
#include "server/farm/uplink.h"

/* What a worker's stints have in common. */
typedef struct {
    uv_loop_t *loop;
    uplink *server;
    char scenes[PATH_MAX], runs[PATH_MAX]; /* folders */
    int64_t cache_mb;                      /* for the scenes that no run needs */
    int threads;
    child_limits limits; /* but for those on the scene, which are the server's */
    int64_t heartbeat_ms;
} workplace;

typedef struct stint stint;

/* Borrows the workplace. Whether or not it fails, the caller frees *out. */
status stint_start(const workplace *place, const job_id *run, stint **out, error *err);
void stint_free(stint *s); /* Ends its helper, removes its folder and trims the scenes. Accepts NULL. */

const job_id *stint_run(const stint *s);

/* Runs the loop until the server has the result. After a failure it is only fit to be freed. */
status stint_do(stint *s, shared_task task, error *err);
