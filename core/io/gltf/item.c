#include "core/io/gltf/item.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

item item_root(json_t *root) { return (item){.json = root, .primitive = GLTF_NONE}; }

item item_at(const json_t *list, const char *kind, size_t number)
{
    json_t *json = json_array_get(list, number);
    return (item){json, kind, json_string_value(json_object_get(json, "name")), (uint32_t)number, GLTF_NONE};
}

void item_blame(const item *it, error *err, const char *format, ...)
{
    char fault[sizeof err->message], name[96] = "", primitive[32] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);

    if (it->name && it->name[0]) snprintf(name, sizeof name, " \"%.80s\"", it->name);
    if (it->primitive != GLTF_NONE) snprintf(primitive, sizeof primitive, ", primitive %u", it->primitive);
    if (it->kind)
        error_format(err, "%s %u%s%s: %s", it->kind, it->number, name, primitive, fault);
    else
        error_format(err, "glTF document: %s", fault);
}

status item_require(const item *it, const char *key, error *err)
{
    return item_get(it, key) ? STATUS_OK : REFUSE(it, err, "%s is missing", key);
}

static status as_whole(const item *it, const char *what, const json_t *value, uint32_t *out, error *err)
{
    double x = json_number_value(value);
    if (!json_is_number(value) || x < 0 || x != floor(x))
        return REFUSE(it, err, "%s must be a whole number from 0 to %u", what, GLTF_NONE - 1);
    *out = x < GLTF_NONE ? (uint32_t)x : GLTF_NONE;
    return STATUS_OK;
}

status item_whole(const item *it, const char *key, uint32_t *out, error *err)
{
    const json_t *value = item_get(it, key);
    if (!value) return STATUS_OK;
    TRY(as_whole(it, key, value, out, err));
    if (*out == GLTF_NONE)
        return REFUSE(it, err, "%s is %.15g, more than a GLB can hold", key, json_number_value(value));
    return STATUS_OK;
}

status item_number(const item *it, const char *key, double *out, error *err)
{
    const json_t *value = item_get(it, key);
    if (!value) return STATUS_OK;
    if (!json_is_number(value)) return REFUSE(it, err, "%s must be a number", key);
    *out = json_number_value(value);
    return STATUS_OK;
}

status item_numbers(const item *it, const char *key, size_t count, double *out, error *err)
{
    const json_t *array = item_get(it, key);
    if (!array) return STATUS_OK;
    bool ok = json_is_array(array) && json_array_size(array) == count;
    for (size_t i = 0; ok && i < count; i++) {
        const json_t *value = json_array_get(array, i);
        ok = json_is_number(value);
        out[i] = json_number_value(value);
    }
    return ok ? STATUS_OK : REFUSE(it, err, "%s must be a list of %zu numbers", key, count);
}

status item_text(const item *it, const char *key, const char **out, error *err)
{
    const json_t *value = item_get(it, key);
    if (!value) return STATUS_OK;
    const char *text = json_string_value(value);
    if (!text || strlen(text) != json_string_length(value)) return REFUSE(it, err, "%s must be text", key);
    *out = text;
    return STATUS_OK;
}

status item_array(const item *it, const char *key, json_t **out, error *err)
{
    *out = item_get(it, key);
    return !*out || json_is_array(*out) ? STATUS_OK : REFUSE(it, err, "%s must be a list", key);
}

status item_list(const item *it, const char *key, json_t **out, error *err)
{
    TRY(item_array(it, key, out, err));
    for (size_t i = 0; i < json_array_size(*out); i++) {
        const json_t *entry = json_array_get(*out, i);
        if (!json_is_object(entry)) return REFUSE(it, err, "%s[%zu] must be an object", key, i);
    }
    return STATUS_OK;
}

status item_object(const item *it, const char *key, item *out, error *err)
{
    json_t *member = item_get(it, key);
    if (member && !json_is_object(member)) return REFUSE(it, err, "%s must be an object", key);
    *out = *it;
    out->json = member;
    return STATUS_OK;
}

status item_extension(const item *it, const char *name, item *out, error *err)
{
    item extensions;
    TRY(item_object(it, "extensions", &extensions, err));
    return item_object(&extensions, name, out, err);
}

status item_as_index(const item *it, const char *what, const json_t *value, size_t count, uint32_t *out,
                     error *err)
{
    TRY(as_whole(it, what, value, out, err));
    if (*out < count) return STATUS_OK;
    return REFUSE(it, err, "%s %.15g does not exist: the list has %zu", what, json_number_value(value),
                  count);
}

status item_index(const item *it, const char *key, size_t count, uint32_t *out, error *err)
{
    const json_t *value = item_get(it, key);
    *out = GLTF_NONE;
    return value ? item_as_index(it, key, value, count, out, err) : STATUS_OK;
}

status item_link(const item *it, const char *key, size_t count, uint32_t *out, error *err)
{
    TRY(item_require(it, key, err));
    return item_index(it, key, count, out, err);
}
