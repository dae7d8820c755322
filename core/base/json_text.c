#include "core/base/json_text.h"

#include <float.h>
#include <string.h>

static bool put(bytes *out, const char *text) { return bytes_append(out, text, strlen(text)); }
static int collect(const char *text, size_t size, void *out)
{
    return bytes_append(out, text, size) ? 0 : -1;
}

/* On one line, with 15 digits, or 16, or 17: the fewest that lose nothing. */
static bool put_value(bytes *out, const json_t *value)
{
    size_t start = out->count;
    for (int digits = DBL_DIG;; digits++) {
        out->count = start;
        if (json_dump_callback(value, collect, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits)))
            return false;
        if (digits == DBL_DECIMAL_DIG) return true;

        json_t *read =
            json_loadb((const char *)out->items + start, out->count - start, JSON_DECODE_ANY, NULL);
        if (!read) return false;
        bool exact = json_equal(read, value);
        json_decref(read);
        if (exact) return true;
    }
}

static bool put_member(bytes *out, const char *key, const json_t *value)
{
    json_t *name = json_string(key);
    bool ok = name && put_value(out, name) && put(out, ": ");
    json_decref(name);

    size_t items = json_array_size(value);
    if (items == 0) return ok && put_value(out, value);
    for (size_t i = 0; i < items && ok; i++)
        ok = put(out, i ? ",\n    " : "[\n    ") && put_value(out, json_array_get(value, i));
    return ok && put(out, "\n  ]");
}

bool json_text_append(bytes *out, json_t *object)
{
    const char *key, *separator = "\n  ";
    json_t *value;
    if (!put(out, "{")) return false;
    json_object_foreach (object, key, value) {
        if (!put(out, separator) || !put_member(out, key, value)) return false;
        separator = ",\n  ";
    }
    return put(out, "\n}\n");
}
