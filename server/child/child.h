/* A bake in a process of its own, so that a crash, a cancel or a lack of memory costs one job.
 * The child is this same program, run again. It dies with its parent. */
#pragma once
#include "core/base/error.h"

#include <jansson.h>
#include <stdbool.h>
#include <uv.h>

typedef struct child child;

typedef struct {
    const char *scene_path;
    const char *sky_path; /* empty if the job has no sky image */
    const char *folder;   /* exists, and gets the result */
    const json_t *settings;
    int threads;
} child_task;

/* Called from the loop. If one of the first three fails, the child is killed and ends with that failure. */
typedef struct {
    void *context;
    status (*progress)(void *context, const char *stage, double fraction, error *err);
    status (*warning)(void *context, json_t *warning, error *err);
    status (*file)(void *context, const char *name, size_t size, error *err); /* whole, and on disk */
    void (*end)(void *context, status outcome, const error *cause);           /* then the child is freed */
} child_observer;

/* On failure the observer is never called. */
status child_start(uv_loop_t *loop, const child_task *task, const child_observer *observer, child **out,
                   error *err);
int child_pid(const child *c);

/* From now on the observer hears only of its end, which is a failure. */
void child_kill(child *c);

/* For main: whether this process is such a child, and if so all that it does. */
bool child_is_invoked(int argc, const char **argv);
int child_main(const char **argv);
