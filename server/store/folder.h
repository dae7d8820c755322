/* The data folder. Its paths are made here, from ids and names that have been checked.
 *
 *     jobs.sqlite       jobs, their events, and the folder's format number
 *     scenes/SHA256     uploads, whole and synced
 *     results/BAKE/     one result folder for each bake that runs or is done, shared by duplicate jobs
 *     results/BAKE.N/   one that has been removed, until the last of its downloads ends
 *     cache/            what bakes keep for later ones
 *     beambake-work/    a folder for each child, and the tiles of rebakes. It is emptied at each start
 *     uploads/          bodies that are still arriving
 *     farm-id           names the queue of its farm, if it has had one
 *     spare             holds room for the store, for when the disk is full */
#pragma once
#include "server/disk.h"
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

/* Tells the folder from all others, even from its copies, and stays the same through restarts. */
uint64_t folder_identity(const data_folder *f);

path folder_database(const data_folder *f);
path folder_upload_template(const data_folder *f); /* for mkstemp */
path folder_scene(const data_folder *f, const digest *id);
path folder_cache(const data_folder *f);
path folder_children(const data_folder *f);
path folder_tiles(const data_folder *f, const bake_id *id); /* the stem of their files */
path folder_result(const data_folder *f, const bake_id *id);
path folder_result_file(const data_folder *f, const bake_id *id, const char *name); /* one that a job lists */

typedef struct {
    digest id;
    int64_t size;
    timestamp created_at, used_at;
} scene_info;

typedef ARRAY(scene_info) scene_list;

bool folder_find_scene(const data_folder *f, const digest *id, scene_info *out);
status folder_list_scenes(const data_folder *f, scene_list *out, error *err); /* appends, in no order */
status folder_remove_scene(const data_folder *f, const digest *id, error *err);
status folder_sync_scenes(const data_folder *f, error *err);

/* Notes that a scene was wanted just now, which puts off its expiry. False if there is none. */
bool folder_use_scene(const data_folder *f, const digest *id);

/* Removes a scene unless it has been used since it was listed, as an upload on another thread may have. */
bool folder_expire_scene(const data_folder *f, const scene_info *listed);

/* Makes it empty. Whoever fills it syncs it. */
status folder_create_result(const data_folder *f, const bake_id *id, error *err);
status folder_sync_result(const data_folder *f, const bake_id *id, error *err); /* and each of its files */
void folder_remove_result(const data_folder *f, const bake_id *id);
bool folder_has_lost_result(const data_folder *f, const job_record *done); /* any file of it */

/* Opens a result's folder, or gives -1 and errno. Until it is released its files can be opened through the
 * descriptor, even if the result is removed or baked anew. */
int folder_hold_result(const data_folder *f, const bake_id *id);
void folder_release_result(const data_folder *f, const bake_id *id, int held);

/* Removes the results that `is_wanted` disowns: what a server that was killed has left behind. */
void folder_sweep_results(const data_folder *f, bool (*is_wanted)(void *context, const bake_id *id),
                          void *context);

disk_space folder_measure_disk(const data_folder *f);
void folder_keep_spare(const data_folder *f);  /* if the disk has room to spare */
bool folder_spend_spare(const data_folder *f); /* false if there was none */
