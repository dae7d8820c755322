/* Reads members of JSON that someone else wrote, in which anything may be missing or of the wrong type. */
#pragma once
#include "core/base/vec.h"

#include <jansson.h>
#include <stdbool.h>
#include <string.h>

/* "" if it is not a string. */
static inline const char *member_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline bool member_is(const json_t *object, const char *key, const char *text)
{
    return strcmp(member_text(object, key), text) == 0;
}

static inline double member_number(const json_t *object, const char *key, double otherwise)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : otherwise;
}

/* From a list of three numbers. */
static inline dvec3 member_point(const json_t *object, const char *key)
{
    const json_t *list = json_object_get(object, key);
    return (dvec3){json_number_value(json_array_get(list, 0)), json_number_value(json_array_get(list, 1)),
                   json_number_value(json_array_get(list, 2))};
}
