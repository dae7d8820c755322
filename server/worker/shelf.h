/* A worker's folder. Anyone may empty it at any time. These block, and may run on any thread.
 *
 *     scenes/SHA256      uploads, whose time of modification is their last use
 *     cache/             what bakes keep for later ones
 *     bakes/ASSIGNMENT/  a result in the making
 *     children/          a folder for each child, and the tiles of rebakes */
#pragma once
#include "host/disk_cache.h"
#include "server/store/folder.h"

typedef struct {
    char root[PATH_MAX - 256]; /* leaves room for the longest path below it */
    int64_t limit_bytes;       /* of the scenes, and again of the cache */
} shelf;

/* Workers may share a data folder. Each locks a numbered one in it, for as long as its process lasts. */
status shelf_open(const char *data, int64_t limit_mb, shelf *out, error *err);

path shelf_scene(const shelf *s, const digest *id);
path shelf_cache(const shelf *s);
path shelf_bake(const shelf *s, const job_id *assignment);
path shelf_children(const shelf *s);
path shelf_tiles(const shelf *s, const job_id *assignment); /* the stem of their files */

status shelf_prepare_bake(const shelf *s, const job_id *assignment, error *err);
void shelf_remove_bake(const shelf *s, const job_id *assignment);

/* Whether the scene is there and sound. If so, it counts as used now. */
bool shelf_use_scene(const shelf *s, const digest *id);
status shelf_add_scene(const shelf *s, const job_id *assignment, const digest *id, span content, error *err);

/* Removes the least recently used scenes until they fit the limit, but none used since `spared_since`.
 * Returns the ids of the latest of the rest, or NULL if memory runs out. */
json_t *shelf_trim_scenes(const shelf *s, time_t spared_since);
