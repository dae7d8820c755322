#include "core/io/image/png_chunks.h"

#include <string.h>
#include <zlib.h>

enum { HEADER_END = 33, BIT_DEPTH_AT = 24, COLOR_TYPE_AT = 25 }; /* in the file */
enum { GREY = 0, RGB = 2, INDEXED = 3 };
enum { FRAME = 12 }; /* a chunk's length and type before its content, and its checksum after */

static uint32_t load_big(const uint8_t *at)
{
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

static bool append_big(bytes *out, size_t word)
{
    const uint8_t digits[] = {(uint8_t)(word >> 24), (uint8_t)(word >> 16), (uint8_t)(word >> 8),
                              (uint8_t)word};
    return bytes_append(out, digits, sizeof digits);
}

static bool is_type(const uint8_t *chunk, const char *type) { return memcmp(chunk + 4, type, 4) == 0; }

/* Of a chunk that may be NULL. */
static size_t length_within(const uint8_t *chunk, size_t most)
{
    size_t length = chunk ? load_big(chunk) : 0;
    return length < most ? length : most;
}

/* The start of a chunk, as a chunk of its own. A checksum that was wrong stays wrong. */
static bool append_start(bytes *out, const uint8_t *chunk, size_t length)
{
    if (length == 0) return true;
    size_t whole = load_big(chunk);
    uLong fault = crc32_z(0, chunk + 4, 4 + whole) ^ load_big(chunk + 8 + whole);
    return append_big(out, length) && bytes_append(out, chunk + 4, 4 + length) &&
           append_big(out, crc32_z(0, chunk + 4, 4 + length) ^ fault);
}

bool png_keep_pixel_chunks(span file, bytes *out)
{
    if (file.size < HEADER_END) return bytes_append(out, file.data, file.size);
    const uint8_t *palette = NULL, *alphas = NULL, *at = file.data + HEADER_END, *end = file.data + file.size;
    for (; end - at >= FRAME && load_big(at) <= (size_t)(end - at) - FRAME; at += FRAME + load_big(at)) {
        bool is_critical = !(at[4] & 0x20);
        if (is_type(at, "PLTE"))
            palette = palette ? palette : at;
        else if (is_type(at, "tRNS"))
            alphas = alphas ? alphas : at;
        else if (is_critical)
            break; /* at the pixels, after which the decoder reads nothing */
    }
    int type = file.data[COLOR_TYPE_AT];
    size_t colors = type == INDEXED ? length_within(palette, (size_t)3 << file.data[BIT_DEPTH_AT]) / 3 : 0;
    size_t alpha_bytes = length_within(alphas, type == GREY ? 2 : type == RGB ? 6 : colors);
    return bytes_append(out, file.data, HEADER_END) && append_start(out, palette, 3 * colors) &&
           append_start(out, alphas, alpha_bytes) && bytes_append(out, at, (size_t)(end - at));
}
