/* A scene on this machine's disk, as the core wants to be given it. */
#pragma once
#include "core/io/gltf/gltf.h"

typedef struct {
    const char *path;
    bytes content;
    void (*on_neighbour)(void *context, const char *path); /* told before one is read; or NULL */
    void *context;
} scene_file;

/* Borrows the path. A file that cannot be read is STATUS_BAD_SCENE, and leaves *out empty. */
status scene_file_read(const char *path, scene_file *out, error *err);
void scene_file_free(scene_file *file);

/* Borrows the file. With `read_beside`, the scene may name other files, relative to its own folder. */
gltf_source scene_file_source(scene_file *file, bool read_beside);
