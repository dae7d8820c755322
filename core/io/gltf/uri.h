/* The URIs of buffers and images. Messages blame `owner`. */
#pragma once
#include "core/base/bytes.h"
#include "core/io/gltf/item.h"

typedef enum {
    URI_DATA,     /* holds its content */
    URI_RELATIVE, /* a file beside the document */
    URI_ABSOLUTE, /* has a scheme, or starts at a root: never opened */
} uri_kind;

uri_kind uri_kind_of(const char *uri);

/* Each fills an empty *out, which the caller releases even on failure. */
status uri_decode_data(const item *owner, const char *uri, bytes *out, error *err);
status uri_decode_path(const item *owner, const char *uri, bytes *out, error *err); /* ends with a NUL */
