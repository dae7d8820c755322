/* Runs bakes in this process, from a file to a folder. The server's child and the command line both come
 * through here, which is why they give the same bytes. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/scene_limits.h"
#include "core/settings.h"
#include "host/disk_cache.h"

#include <stdatomic.h>

/* What stays the same from one bake of a scene to the next. */
typedef struct {
    const char *scene_path;
    const char *uploads; /* the folder of the files that the settings name; NULL if their names are paths */
    settings settings;
    int threads;
    bool read_beside;              /* whether the scene may name other files: never for an upload */
    const atomic_int *threads_now; /* how many of them to use, which may change at any time; or NULL */
    const atomic_bool *stop;       /* ends a bake soon after it is set, with STATUS_STOPPED; or NULL */
    scene_limits limits;
    disk_cache_place cache;
    bool is_repeat;  /* as in bake_request */
    bool stays_open; /* for more bakes, which are then quicker. That takes more memory */
} host_job;

/* Called only on the thread that bakes. Any of the functions may be NULL. */
typedef struct {
    void *context;
    void (*progress)(void *context, const char *stage, double fraction);
    void (*warning)(void *context, const json_t *warning);
    void (*file)(void *context, const char *name, size_t size); /* It is now whole, and on the disk. */
    status (*tiles)(void *context, const char *light, const json_t *base, span content,
                    error *err); /* as in bake_sink */
} host_observer;

typedef struct host_baker host_baker;

/* Copies the job, and borrows what that points to. It reads no file yet. *out is NULL on failure. */
status host_open(const host_job *job, host_baker **out, error *err);
void host_close(host_baker *h); /* Accepts NULL. */

/* Bakes the files as they are now, with edits that may be NULL, into a folder that exists. $BEAMBAKE_ISA
 * forces a code path. After a failure the folder may hold some of the files. Each file is synced, and the
 * folder that names them is the caller's to sync. */
status host_bake(host_baker *h, const json_t *edits, const char *folder, const host_observer *observer,
                 error *err);
status host_inspect(host_baker *h, const json_t *edits, json_t **out, error *err); /* as baker_inspect */

/* As many as this process has CPUs for, by its affinity and by its container's quota. */
int host_default_threads(void);
