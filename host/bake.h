/* Runs one bake in this process, from a file to a folder. The server's child and the command line both
 * come through here, which is why they give the same bytes. */
#pragma once
#include "core/base/scene_limits.h"
#include "core/exec/work_share.h"
#include "core/settings.h"
#include "host/disk_cache.h"

#include <stdatomic.h>

typedef struct {
    const char *scene_path;
    const char *uploads; /* the folder of the files that the settings name; NULL if their names are paths */
    const char *folder;  /* must exist */
    settings settings;
    int threads;
    bool read_beside;              /* whether the scene may name other files: never for an upload */
    const atomic_int *threads_now; /* how many of them to use, which may change at any time; or NULL */
    scene_limits limits;
    disk_cache_place cache;
    json_t **inspection; /* unless NULL, gets what baker_inspect says, and nothing is baked or written */
    const json_t *edits; /* as in bake_request, as is the next */
    bool is_repeat;
    work_share *work_share; /* or NULL. A helper writes no result, and returns only when something fails. */
} host_job;

/* Called only on the thread that called host_bake. Any of the functions may be NULL. */
typedef struct {
    void *context;
    void (*progress)(void *context, const char *stage, double fraction);
    void (*warning)(void *context, const json_t *warning);
    void (*file)(void *context, const char *name, size_t size); /* It is now whole, and on the disk. */
} host_observer;

/* $BEAMBAKE_ISA forces a code path. After a failure the folder may hold some of the files. */
status host_bake(const host_job *job, const host_observer *observer, error *err);

/* As many as this process has CPUs for, by its affinity and by its container's quota. */
int host_default_threads(void);
