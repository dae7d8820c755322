#include "host/scene_file.h"

#include "host/files.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unicase.h>
#include <unistd.h>

static status check_start(const void *limits, span start, size_t size, error *err)
{
    return gltf_check_start(start, size, limits, err);
}

status scene_file_read(const char *path, const scene_limits *limits, scene_file *out, error *err)
{
    *out = (scene_file){.path = path, .limits = *limits};
    status st = file_read_through(path, &(file_gate){check_start, limits}, &out->content, err);
    if (st != STATUS_OK) scene_file_free(out);
    return st == STATUS_INTERNAL ? STATUS_BAD_SCENE : st;
}

static status read_part(const char *path, bytes *out, error *err)
{
    return status_blame(file_read(path, out, err), STATUS_BAD_SCENE);
}

static status read_named(const char *folder, const char *name, named_files *out, error *err)
{
    char path[PATH_MAX];
    if (named_files_find(out, name)) return STATUS_OK;
    if (folder) TRY(path_join(path, folder, name, err));
    bytes content = {0};
    status st = read_part(folder ? path : name, &content, err);
    if (st == STATUS_OK && !named_files_add(out, name, &content)) st = FAIL_MEMORY(err);
    array_free(&content);
    return st;
}

status scene_file_read_named(const settings *chosen, const char *folder, named_files *out, error *err)
{
    json_t *object = settings_to_json(chosen);
    status st = object ? STATUS_OK : FAIL_MEMORY(err);
    for (file_mention at = {0}; st == STATUS_OK && settings_next_file(object, &at);)
        st = read_named(folder, json_string_value(at.name), out, err);
    json_decref(object);
    return st;
}

void scene_file_free(scene_file *file) { array_free(&file->content); }

static bool is_spelt_alike(const char *a, const char *b)
{
    int order;
    return u8_casecmp((const uint8_t *)a, strlen(a), (const uint8_t *)b, strlen(b), NULL, UNINORM_NFD,
                      &order) == 0 &&
           order == 0;
}

/* Windows and macOS overlook a name's case, and macOS how its accents are composed, so scenes from them do
 * too. If the end of `path` from `name` on is not found, it becomes the one entry that is spelt alike.
 * False if memory runs out. */
static bool respell(char path[PATH_MAX], char *name)
{
    char folder[PATH_MAX], found[NAME_MAX + 1];
    if (access(path, F_OK) == 0) return true;
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    DIR *listing = opendir(folder);
    if (!listing) return errno != ENOMEM;
    int matches = 0;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (is_spelt_alike(entry->d_name, name) && matches++ == 0)
            memcpy(found, entry->d_name, strlen(entry->d_name) + 1);
    closedir(listing);
    if (matches == 1 && name + strlen(found) < path + PATH_MAX) memcpy(name, found, strlen(found) + 1);
    return true;
}

static status find_neighbour(const char *beside, const char *whole, char path[PATH_MAX], error *err)
{
    const char *name = whole;
    const char *slash = strrchr(beside, '/');
    snprintf(path, PATH_MAX, "%.*s", slash ? (int)(slash + 1 - beside) : 0, beside);
    for (bool is_first = true; *name; is_first = false) {
        size_t used = strlen(path), size = strcspn(name, "/");
        if (used + size + 1 >= PATH_MAX)
            return FAIL(err, STATUS_BAD_SCENE, "the scene names a file whose path is too long: %s", whole);
        snprintf(path + used, PATH_MAX - used, "%s%.*s", is_first ? "" : "/", (int)size, name);
        if (!respell(path, path + used + !is_first)) return FAIL_MEMORY(err);
        name += size + strspn(name + size, "/");
    }
    return STATUS_OK;
}

static status read_neighbour(void *context, const char *name, bytes *out, error *err)
{
    const scene_file *file = context;
    char path[PATH_MAX];
    TRY(find_neighbour(file->path, name, path, err));
    if (file->on_neighbour) file->on_neighbour(file->context, path);
    struct stat info; /* A pipe or a device might never end. */
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return FAIL(err, STATUS_BAD_SCENE, "the scene names %s, which is not a plain file", path);
    return read_part(path, out, err);
}

gltf_source scene_file_source(scene_file *file, bool read_beside)
{
    return (gltf_source){.file = span_of(&file->content),
                         .read_beside = read_beside ? read_neighbour : NULL,
                         .context = file,
                         .limits = file->limits};
}
