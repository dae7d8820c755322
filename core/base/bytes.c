#include "core/base/bytes.h"

#include <nettle/base16.h>
#include <string.h>

bool span_equals(span a, span b)
{
    return a.size == b.size && (a.size == 0 || a.data == b.data || memcmp(a.data, b.data, a.size) == 0);
}

bool span_starts_with(span s, const char *text)
{
    return s.size >= strlen(text) && memcmp(s.data, text, strlen(text)) == 0;
}

bool bytes_append(bytes *b, const void *data, size_t size)
{
    if (size == 0) return true;
    if (!array_reserve(b, size)) return false;
    memcpy(b->items + b->count, data, size);
    b->count += size;
    return true;
}

bool bytes_append_text(bytes *b, const char *text) { return bytes_append(b, text, strlen(text)); }

digest digest_of(span content)
{
    struct sha256_ctx hash;
    sha256_init(&hash);
    if (content.size) sha256_update(&hash, content.size, content.data);
    return digest_finish(&hash);
}

digest digest_finish(struct sha256_ctx *hash)
{
    uint8_t raw[SHA256_DIGEST_SIZE];
    digest out = {0};
    sha256_digest(hash, sizeof raw, raw);
    base16_encode_update(out.hex, sizeof raw, raw);
    return out;
}
