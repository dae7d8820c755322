#include "core/io/gltf/uri.h"

#include <nettle/base64.h>
#include <string.h>
#include <strings.h>

static bool is_absolute(const char *path)
{
    size_t first_part = strcspn(path, ":/\\");
    return path[first_part] == ':' || (first_part == 0 && path[0]);
}

uri_kind uri_kind_of(const char *uri)
{
    if (strncasecmp(uri, "data:", 5) == 0) return URI_DATA;
    return is_absolute(uri) ? URI_ABSOLUTE : URI_RELATIVE;
}

status uri_decode_data(const item *owner, const char *uri, bytes *out, error *err)
{
    static const char marker[] = ";base64,";
    const char *text = strstr(uri, marker);
    if (!text) return REFUSE(owner, err, "its data URI is not base64");
    text += strlen(marker);

    size_t size = strlen(text);
    if (!array_reserve(out, BASE64_DECODE_LENGTH(size) + 1)) return FAIL_MEMORY(err);
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    /* There is no final check, as some exporters leave the padding out. */
    if (base64_decode_update(&decoder, &out->count, out->items, size, text)) return STATUS_OK;
    return REFUSE(owner, err, "its data URI is not valid base64");
}

static int hex_value(char c)
{
    if (c >= '0' && c <= '9') return c - '0';
    if (c >= 'a' && c <= 'f') return c - 'a' + 10;
    if (c >= 'A' && c <= 'F') return c - 'A' + 10;
    return -1;
}

status uri_decode_path(const item *owner, const char *uri, bytes *out, error *err)
{
    if (!array_reserve(out, strlen(uri) + 1)) return FAIL_MEMORY(err);
    for (const char *at = uri; *at; at++) {
        uint8_t c = (uint8_t)*at;
        /* A % that starts no escape stands for itself: exporters do not all escape names. */
        if (c == '%' && hex_value(at[1]) >= 0 && hex_value(at[2]) >= 0) {
            c = (uint8_t)(16 * hex_value(at[1]) + hex_value(at[2]));
            at += 2;
        }
        out->items[out->count++] = c == '\\' ? '/' : c; /* as exporters on Windows write it */
    }
    out->items[out->count++] = 0;

    const char *path = (const char *)out->items;
    if (!path[0] || strlen(path) + 1 != out->count || is_absolute(path))
        return REFUSE(owner, err, "\"%.200s\" is not a path relative to the scene", uri);
    return STATUS_OK;
}
