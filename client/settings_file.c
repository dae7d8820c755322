#include "client/settings_file.h"

#include "core/base/json_text.h"
#include "host/files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <uniconv.h>

static status parse(span text, json_t **out, error *err)
{
    bool is_utf16 = text.size >= 2 && text.data[0] + text.data[1] == 0xFF + 0xFE; /* its mark, either way */
    uint8_t *utf8 = u8_conv_from_encoding(is_utf16 ? "UTF-16" : "UTF-8", iconveh_error,
                                          (const char *)text.data, text.size, NULL, NULL, &text.size);
    if (!utf8 && errno == ENOMEM) return FAIL_MEMORY(err);
    if (!utf8) return FAIL(err, STATUS_USAGE, "it is not Unicode text: save it as UTF-8");

    size_t mark = text.size >= 3 && memcmp(utf8, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    json_error_t why;
    bool has_memory =
        json_text_parse((span){utf8 + mark, text.size - mark}, JSON_REJECT_DUPLICATES, out, &why);
    free(utf8);
    if (!has_memory) return FAIL_MEMORY(err);
    if (*out) return STATUS_OK;
    return FAIL(err, STATUS_USAGE, "its JSON fails at line %d, column %d: %s", why.line, why.column,
                why.text);
}

static status blame(const char *path, status st, error *err)
{
    if (st == STATUS_OK) return st;
    error why = *err;
    return FAIL(err, st, "%s: %s", path, why.message);
}

static status load(const char *path, json_t **out, error *err)
{
    bytes file = {0};
    status st = status_blame(file_read(path, &file, err), STATUS_USAGE);
    if (st == STATUS_OK)
        st = blame(
            path, file.count ? parse(span_of(&file), out, err) : FAIL(err, STATUS_USAGE, "it is empty"), err);
    array_free(&file);
    return st;
}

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
    TRY(load(path, &root, err));
    json_t *list = json_object_get(root, name), *object = json_pack("{sO}", name, list ? list : root);
    status st = object ? set_beside(object, path, s, err) : FAIL_MEMORY(err);
    json_decref(object);
    json_decref(root);
    return blame(path, st, err);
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
    TRY(load(path, &object, err));
    status st = apply(object, path, s, err);
    json_decref(object);
    return blame(path, st, err);
}

status json_file_read(const char *path, json_t **out, error *err) { return load(path, out, err); }
