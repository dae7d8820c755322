/* Runs of bytes, borrowed or owned, and their hashes. */
#pragma once
#include "core/base/array.h"

#include <nettle/sha2.h>
#include <stdint.h>

typedef struct {
    const uint8_t *data;
    size_t size;
} span; /* borrowed */

typedef ARRAY(uint8_t) bytes; /* owned: release with array_free */

static inline span span_of(const bytes *b) { return (span){b->items, b->count}; }
bool span_equals(span a, span b);
bool span_starts_with(span s, const char *text);
bool bytes_append(bytes *b, const void *data, size_t size);
bool bytes_append_text(bytes *b, const char *text); /* without its NUL */

typedef struct {
    char hex[2 * SHA256_DIGEST_SIZE + 1]; /* lower case */
} digest;

digest digest_of(span content);
digest digest_finish(struct sha256_ctx *hash); /* for content that came in parts */
