/* A scene on this machine's disk, as the core wants to be given it. */
#pragma once
#include "core/io/gltf/gltf.h"
#include "core/settings.h"

typedef struct {
    const char *path;
    bytes content;
    scene_limits limits;
    void (*on_neighbour)(void *context, const char *path); /* told before one is read; or NULL */
    void *context;
} scene_file;

/* Borrows the path. A file that cannot be read is STATUS_BAD_SCENE, and one with too much JSON is refused
 * unread. On failure *out is empty. */
status scene_file_read(const char *path, const scene_limits *limits, scene_file *out, error *err);
void scene_file_free(scene_file *file);

/* Reads the files that the settings name: inside `folder`, unless that is NULL. The caller frees *out even
 * after a failure. */
status scene_file_read_named(const settings *chosen, const char *folder, named_files *out, error *err);

/* Borrows the file. With `read_beside`, the scene may name other files, relative to its own folder. */
gltf_source scene_file_source(scene_file *file, bool read_beside);
