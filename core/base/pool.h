/* The core starts no thread: its caller lends it some through this interface. */
#pragma once
#include "core/base/error.h"

#include <stdatomic.h>
#include <stddef.h>

typedef struct pool pool;
struct pool {
    int threads; /* at least 1 */
    /* Calls work(context, worker) once for each worker from 0 to threads - 1, at the same time if it
     * can, and returns when all have. Worker 0 is the calling thread. Unused when there is one thread. */
    void (*run)(pool *p, void (*work)(void *context, int worker), void *context);
    /* Called before a worker takes each task, and may keep any but worker 0 waiting. May be NULL. */
    void (*await_turn)(pool *p, int worker);
    const atomic_bool
        *stop; /* while it is set, tasks fail with STATUS_STOPPED and are not run. May be NULL */
};

/* One of many tasks. No two run at once with the same `worker`, which can therefore index scratch memory. */
typedef status task_fn(void *context, size_t index, int worker, error *err);

/* Runs tasks 0 to count - 1, started in that order. After a failure no more are started, and the failure
 * with the lowest index is returned, so that it too is the same on any number of threads. Does not nest. */
status pool_for(pool *p, size_t count, task_fn *task, void *context, error *err);

/* Fails as a task would while the pool is stopped. It is for work outside tasks, and inside long ones. */
status pool_heed_stop(const pool *p, error *err);
