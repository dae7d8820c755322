/* A bake in a confined process of its own, so that a crash, a hang, a cancel or a hostile scene costs one
 * bake. The child is this same program, run again. It reads only what it is given, writes only in its own
 * folder, and dies with its parent. It may stay open for more bakes of the same scene with the same settings.
 * Nothing here knows of jobs or of the store. */
#pragma once
#include "core/base/error.h"
#include "core/base/scene_limits.h"
#include "host/sandbox.h"

#include <jansson.h>
#include <stdbool.h>
#include <uv.h>

typedef struct child child;
typedef struct child_pool child_pool;

/* A bake that passes one of these is ended, with a message that names it. */
typedef struct {
    int64_t memory_mb;
    int64_t time_ms; /* by the wall clock */
    int64_t hang_ms; /* without using any CPU */
    scene_limits scene;
} child_limits;

typedef struct {
    const char *scene_path;         /* the uploads that the settings name are beside it */
    const char *folder;             /* exists; it and the result outlast a power cut if the bake succeeds */
    const json_t *settings, *edits; /* the second may be NULL */
    const char *tiles; /* the stem of their files, which last until the child's next bake: see tiles.h */
    child_limits limits;
    bool expects_edits; /* so that it is worth the memory to keep the child open */
} child_task;

typedef struct {
    status outcome;
    error cause;
    bool interrupted; /* by a signal from outside, through no fault of the bake's: it is worth another try */
    bool lacked_memory;
} child_ending;

/* Called from the loop. If one fails, the child is killed and ends with that failure. */
typedef struct {
    void *context;
    void (*confined)(void *context, sandbox_grant grant); /* a new child, before it reads the scene */
    status (*progress)(void *context, const char *stage, double fraction, error *err);
    status (*warning)(void *context, json_t *warning, error *err);
    /* The file is whole and on disk, and its name has no slash. */
    status (*file)(void *context, const char *name, size_t size, error *err);
    /* Their file is whole, and the other two have been checked. */
    status (*tiles)(void *context, const char *light, json_t *base, error *err);
    void (*end)(void *context, const child_ending *ending); /* then the child is no longer the caller's */
} child_observer;

/* What all the children of one process share. */
typedef struct {
    const char *folder; /* is theirs alone, and on the file system of the cache and of their results */
    const char *cache;  /* only a bake that succeeds adds to it, and has done so by its end */
    uint64_t cache_bytes;
    int threads;       /* the most that one will ever use */
    int64_t memory_mb; /* idle ones are closed while all together hold more */
    int64_t idle_ms;   /* after which one is closed */
} child_rules;

/* Copies the rules, and empties the folder. *out is NULL on failure. */
status child_pool_create(uv_loop_t *loop, const child_rules *rules, child_pool **out, error *err);
void child_pool_stop(child_pool *p); /* Closes the idle children, and the others as their bakes end. */
void child_pool_free(child_pool *p); /* After the loop has ended. Accepts NULL. */

/* Copies what it needs of the task. On failure the observer is never called. */
status child_start(child_pool *p, const child_task *task, const child_observer *observer, child **out,
                   error *err);
int child_pid(const child *c);
int64_t child_memory_bytes(const child *c); /* as of a moment ago */
uint64_t child_stall_ms(const child *c);    /* for how long its bake has used no CPU, likewise */

/* Has it use so many of its threads, from the end of the short tasks that they are in. It starts with all. */
void child_use_threads(child *c, int threads);

/* From now on the observer hears only of its end, which is a failure unless the bake was complete. */
void child_kill(child *c);
void child_cancel(child *c); /* likewise, but one that has a result to build on stays open */

/* For main: whether this process is such a child, and if so all that it does. */
bool child_is_invoked(int argc, const char **argv);
_Noreturn void child_main(const char **argv);
