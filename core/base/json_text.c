#include "core/base/json_text.h"

#include <errno.h>
#include <float.h>
#include <stdio.h>
#include <string.h>

/* jansson's lexer drops a character when its buffer cannot grow, and overruns the heap if that was a closing
 * quote. So the text is parsed as the second item of a list, after a long string that can spare a character.
 * That leaves a buffer of 512 bytes, and the feeder stops at a failure within any token that is longer. */
#define PRIMER "[\"%384s\",\n"

typedef struct {
    span parts[3];
    size_t part;
} feeder;

static size_t feed(void *buffer, size_t room, void *context)
{
    feeder *f = context;
    if (errno == ENOMEM) return (size_t)-1;
    while (f->part < COUNT_OF(f->parts) && f->parts[f->part].size == 0) f->part++;
    if (f->part == COUNT_OF(f->parts)) return 0;
    span *from = &f->parts[f->part];
    size_t size = from->size < room ? from->size : room;
    memcpy(buffer, from->data, size);
    *from = (span){from->data + size, from->size - size};
    return size;
}

bool json_text_parse(span text, size_t flags, json_t **out, json_error_t *why)
{
    char primer[400];
    size_t size = (size_t)snprintf(primer, sizeof primer, PRIMER, "");
    feeder f = {.parts = {{(const uint8_t *)primer, size}, text, {(const uint8_t *)"]", 1}}};
    errno = 0; /* jansson takes most failures to allocate for faults of syntax */
    json_t *list = json_load_callback(feed, &f, flags, why);
    bool has_memory = errno != ENOMEM;
    *out = has_memory && json_array_size(list) == 2 ? json_incref(json_array_get(list, 1)) : NULL;
    json_decref(list);
    if (*out || !has_memory) return has_memory;

    json_decref(json_loadb((const char *)text.data, text.size, flags, why)); /* for the text's own fault */
    return errno != ENOMEM;
}

typedef struct {
    bytes *out;
    bool failed; /* jansson carries on after a key that it could not write */
} collector;

static int collect(const char *text, size_t size, void *context)
{
    collector *c = context;
    c->failed = c->failed || !bytes_append(c->out, text, size);
    return -c->failed;
}

/* The fewest, from `digits` to 17, with which every number in the value reads back exactly. */
static int digits_for(json_t *value, int digits)
{
    const char *key;
    json_t *member;
    for (size_t i = 0; i < json_array_size(value); i++) digits = digits_for(json_array_get(value, i), digits);
    json_object_foreach (value, key, member) digits = digits_for(member, digits);
    for (; json_is_real(value) && digits < DBL_DECIMAL_DIG; digits++) {
        char text[32];
        snprintf(text, sizeof text, "%.*g", digits, json_real_value(value));
        if (strtod(text, NULL) == json_real_value(value)) break;
    }
    return digits;
}

/* On one line. A number that 15 digits serve may not be served by 16, so those are checked again. */
static bool put_value(bytes *out, const json_t *value)
{
    int digits = digits_for((json_t *)value, digits_for((json_t *)value, DBL_DIG));
    collector c = {.out = out};
    return json_dump_callback(value, collect, &c, JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits)) == 0 &&
           !c.failed;
}

static bool put_member(bytes *out, const char *key, const json_t *value)
{
    json_t *name = json_string(key);
    bool ok = name && put_value(out, name) && bytes_append_text(out, ": ");
    json_decref(name);

    size_t items = json_array_size(value);
    if (items == 0) return ok && put_value(out, value);
    for (size_t i = 0; i < items && ok; i++)
        ok = bytes_append_text(out, i ? ",\n    " : "[\n    ") && put_value(out, json_array_get(value, i));
    return ok && bytes_append_text(out, "\n  ]");
}

bool json_text_append(bytes *out, json_t *object)
{
    const char *key, *separator = "\n  ";
    json_t *value;
    if (!bytes_append_text(out, "{")) return false;
    json_object_foreach (object, key, value) {
        if (!bytes_append_text(out, separator) || !put_member(out, key, value)) return false;
        separator = ",\n  ";
    }
    return bytes_append_text(out, "\n}\n");
}

json_t *json_with_item(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0) return list;
    json_decref(list);
    return NULL;
}
