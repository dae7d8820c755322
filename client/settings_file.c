#include "client/settings_file.h"

#include "client/json_file.h"
#include "core/base/json_text.h"
#include "host/files.h"

#include <stdio.h>
#include <string.h>

/* A name in the file at `beside`, as a path from the current folder. */
static status resolve(const char *key, const char *name, const char *beside, char out[PATH_MAX], error *err)
{
    const char *slash = strrchr(beside, '/');
    int folder = slash && *name != '/' ? (int)(slash + 1 - beside) : 0;
    if (snprintf(out, PATH_MAX, "%.*s%s", folder, beside, name) >= PATH_MAX)
        return FAIL(err, STATUS_USAGE, "the path of its %s is too long", key);
    for (char *c = out + folder; (c = strchr(c, '\\'));) *c = '/';
    return STATUS_OK;
}

static status set_beside(json_t *object, const char *beside, settings *s, error *err)
{
    for (file_mention at = {0}; settings_next_file(object, &at);) {
        char path[PATH_MAX];
        TRY(resolve(at.key, json_string_value(at.name), beside, path, err));
        if (json_string_set_nocheck(at.name, path) != 0) return FAIL_MEMORY(err);
    }
    return settings_set_json(s, object, err);
}

status settings_file_read_list(const char *path, const char *name, settings *s, error *err)
{
    json_t *root;
    TRY(json_file_read(path, &root, err));
    json_t *list = json_object_get(root, name), *object = json_pack("{sO}", name, list ? list : root);
    status st = object ? set_beside(object, path, s, err) : FAIL_MEMORY(err);
    json_decref(object);
    json_decref(root);
    return blame_file(path, st, err);
}

/* Takes the name of a list's file out of the object. `out` is empty if it has none. */
static status take_path(json_t *object, const char *key, const char *beside, char out[PATH_MAX], error *err)
{
    const char *name = json_string_value(json_object_get(object, key));
    *out = '\0';
    if (!name || !*name || strcmp(name, "none") == 0) return STATUS_OK;
    TRY(resolve(key, name, beside, out, err));
    json_object_del(object, key);
    return STATUS_OK;
}

static status apply(json_t *object, const char *path, settings *s, error *err)
{
    char lights[PATH_MAX], objects[PATH_MAX];
    TRY(take_path(object, "lights", path, lights, err));
    TRY(take_path(object, "objects", path, objects, err));
    TRY(set_beside(object, path, s, err));
    if (*lights) TRY(settings_file_read_list(lights, "lights", s, err));
    return *objects ? settings_file_read_list(objects, "objects", s, err) : STATUS_OK;
}

status settings_file_read(const char *path, settings *s, error *err)
{
    json_t *object;
    TRY(json_file_read(path, &object, err));
    status st = apply(object, path, s, err);
    json_decref(object);
    return blame_file(path, st, err);
}
