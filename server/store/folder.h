/* The data folder. Every path in it is made here, from ids and names that have been checked.
 *
 *     jobs.sqlite       jobs, their events, and the folder's format number
 *     scenes/SHA256     uploads, whole and synced
 *     results/JOB/      one result folder for each job that runs or is done
 *     uploads/          bodies that are still arriving
 */
#pragma once
#include "server/job.h"

#include <limits.h>

typedef struct data_folder data_folder; /* never changes once open, so any thread may use it */

typedef struct {
    char text[PATH_MAX];
} path;

/* Creates the folder if need be, and locks it against a second server. Writes nothing in it. */
status folder_open(const char *root, data_folder **out, error *err);
void folder_close(data_folder *f); /* Accepts NULL. */

/* Once the format is known to be ours: creates the subfolders, and drops unfinished uploads. */
status folder_prepare(const data_folder *f, error *err);

path folder_database(const data_folder *f);
path folder_upload_template(const data_folder *f); /* for mkstemp */
path folder_scene(const data_folder *f, const digest *id);
path folder_result(const data_folder *f, const job_id *id);
path folder_result_file(const data_folder *f, const job_id *id,
                        const char *name); /* one that the job lists */

typedef struct {
    int64_t size;
    timestamp created_at;
} scene_info;

bool folder_find_scene(const data_folder *f, const digest *id, scene_info *out);
int64_t folder_scene_bytes(const data_folder *f);
status folder_remove_scene(const data_folder *f, const digest *id, error *err);
status folder_sync_scenes(const data_folder *f, error *err);

status folder_create_result(const data_folder *f, const job_id *id, error *err); /* empty, and durably */
void folder_remove_result(const data_folder *f, const job_id *id);

/* Removes the results that `is_wanted` disowns: what a server that was killed has left behind. */
void folder_sweep_results(const data_folder *f, bool (*is_wanted)(void *context, const job_id *id),
                          void *context);
