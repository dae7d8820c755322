#include "server/worker/scene_file.h"

#include "server/worker/files.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

status scene_file_read(const char *path, scene_file *out, error *err)
{
    *out = (scene_file){.path = path};
    if (file_read(path, &out->content, err) == STATUS_OK) return STATUS_OK;
    scene_file_free(out);
    return STATUS_BAD_SCENE;
}

void scene_file_free(scene_file *file) { array_free(&file->content); }

static status read_neighbour(void *context, const char *name, bytes *out, error *err)
{
    const scene_file *file = context;
    const char *slash = strrchr(file->path, '/');
    int folder_size = slash ? (int)(slash + 1 - file->path) : 0;

    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%.*s%s", folder_size, file->path, name) >= PATH_MAX)
        return FAIL(err, STATUS_BAD_SCENE, "the scene names a file whose path is too long: %s", name);
    if (file->on_neighbour) file->on_neighbour(file->context, path);
    struct stat info; /* A pipe or a device might never end. */
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return FAIL(err, STATUS_BAD_SCENE, "the scene names %s, which is not a plain file", path);
    return file_read(path, out, err) == STATUS_OK ? STATUS_OK : STATUS_BAD_SCENE;
}

gltf_source scene_file_source(scene_file *file, bool read_beside)
{
    return (gltf_source){
        .file = span_of(&file->content), .read_beside = read_beside ? read_neighbour : NULL, .context = file};
}
