/* A bake in a confined process of its own, so that a crash, a hang, a cancel or a hostile scene costs one
 * bake. The child is this same program, run again. It reads only what it is given, writes only in its own
 * folder, and dies with its parent. Nothing here knows of jobs or of the store. */
#pragma once
#include "core/base/error.h"
#include "core/base/scene_limits.h"
#include "host/disk_cache.h"
#include "host/sandbox.h"

#include <jansson.h>
#include <stdbool.h>
#include <uv.h>

typedef struct child child;

/* A bake that passes one of these is ended, with a message that names it. */
typedef struct {
    int64_t memory_mb;
    int64_t time_ms; /* by the wall clock */
    int64_t hang_ms; /* without using any CPU */
    scene_limits scene;
} child_limits;

/* A leader or a helper in a farm asks the questions in child/share.h, and keeps blobs in its cache's
 * inbox. */
typedef enum { CHILD_ALONE, CHILD_LEADS, CHILD_HELPS } child_role;

typedef struct {
    const char *scene_path;         /* the uploads that the settings name are beside it */
    const char *folder;             /* exists; it and the result outlast a power cut if the bake succeeds */
    const json_t *settings, *edits; /* the second may be NULL */
    disk_cache_place cache;         /* its inbox is inside `folder` */
    int threads;                    /* the most that it will ever use */
    child_limits limits;
    child_role role;
} child_task;

typedef struct {
    status outcome;
    error cause;
    bool interrupted; /* by a signal from outside, through no fault of the bake's: it is worth another try */
} child_ending;

/* Called from the loop. If one fails, the child is killed and ends with that failure. A helper has no
 * progress, warnings or files to tell of, and those may be NULL. */
typedef struct {
    void *context;
    void (*confined)(void *context, sandbox_grant grant); /* before it has looked at the scene */
    status (*progress)(void *context, const char *stage, double fraction, error *err);
    status (*warning)(void *context, json_t *warning, error *err);
    /* The file is whole and on disk, and its name has no slash. */
    status (*file)(void *context, const char *name, size_t size, error *err);
    void (*end)(void *context, const child_ending *ending); /* then the child is freed */
    /* Only for a leader or a helper. It then waits for child_answer, and meanwhile does not count as hung. */
    status (*question)(void *context, json_t *question, error *err);
} child_observer;

/* Copies what it needs of the task. On failure the observer is never called. */
status child_start(uv_loop_t *loop, const child_task *task, const child_observer *observer, child **out,
                   error *err);
int child_pid(const child *c);
int64_t child_memory_bytes(const child *c); /* as of a moment ago */

/* Has it use so many of its threads, from the end of the short tasks that they are in. It starts with all. */
void child_use_threads(child *c, int threads);

/* From now on the observer hears only of its end, which is a failure unless the bake was complete. */
void child_kill(child *c);
void child_fail(child *c, status outcome, const error *cause); /* likewise, with this as its ending */

bool child_is_ending(const child *c); /* its ending is decided */

void child_answer(child *c, json_t *answer); /* takes the reference, to a small object */

/* For main: whether this process is such a child, and if so all that it does. */
bool child_is_invoked(int argc, const char **argv);
_Noreturn void child_main(const char **argv);
