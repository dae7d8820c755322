/* Follows the appendices of KHR_meshopt_compression.
 *
 * Elements come in blocks. A block has a row for each byte of an element, which holds that byte's deltas in
 * groups of 16. The stream's tail has the element before the first, and the kind of delta for each word. */
#include "core/io/gltf/meshopt_v1.h"

#include "core/base/bytes.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { GROUP = 16, BLOCK_ELEMENTS = 256, BLOCK_BYTES = 8192, LEAST_TAIL = 24, WORD = 4 };
enum { ROW_NARROW, ROW_WIDE, ROW_ZERO, ROW_LITERAL };
enum { DELTA_BYTES, DELTA_HALVES, DELTA_XOR };

/* NULL if the stream has too little left. */
static const uint8_t *take(span *stream, size_t size)
{
    if (size > stream->size) return NULL;
    const uint8_t *taken = stream->data;
    *stream = (span){taken + size, stream->size - size};
    return taken;
}

static unsigned bit_pair(const uint8_t *packed, size_t i) { return packed[i / 4] >> (i % 4 * 2) & 3; }

static bool read_literally(span *stream, size_t count, uint8_t *deltas)
{
    const uint8_t *taken = take(stream, count);
    if (taken) memcpy(deltas, taken, count);
    return taken;
}

/* A delta with all of its bits set stands for a whole byte that follows the group. */
static bool read_group(span *stream, unsigned bits, uint8_t *deltas)
{
    if (bits == 8) return read_literally(stream, GROUP, deltas);
    const uint8_t *packed = take(stream, bits * GROUP / 8);
    if (!packed) return false;
    unsigned full = (1u << bits) - 1;
    for (unsigned i = 0, at = 0; bits > 0 && i < GROUP; i++, at += bits) {
        deltas[i] = (uint8_t)(packed[at / 8] >> (bits == 1 ? at % 8 : 8 - bits - at % 8) & full);
        if (deltas[i] == full && !read_literally(stream, 1, &deltas[i])) return false;
    }
    return true;
}

/* `deltas` starts as zeros. */
static bool read_row(span *stream, unsigned kind, size_t count, uint8_t *deltas)
{
    static const unsigned widths[] = {0, 1, 2, 4, 8};
    if (kind == ROW_ZERO) return true;
    if (kind == ROW_LITERAL) return read_literally(stream, count, deltas);
    size_t groups = (count + GROUP - 1) / GROUP;
    const uint8_t *header = take(stream, (groups + 3) / 4);
    for (size_t g = 0; header && g < groups; g++)
        if (!read_group(stream, widths[bit_pair(header, g) + (kind == ROW_WIDE)], deltas + g * GROUP))
            return false;
    return header;
}

/* Adds a zigzag delta to each part of a word. */
static uint32_t add_parts(uint32_t word, uint32_t deltas, unsigned bits)
{
    uint32_t sum = 0, full = (1u << bits) - 1;
    for (unsigned at = 0; at < 32; at += bits) {
        uint32_t delta = deltas >> at & full;
        sum |= (((word >> at) + (delta >> 1 ^ -(delta & 1))) & full) << at;
    }
    return sum;
}

static uint32_t next_word(uint32_t word, uint32_t deltas, unsigned kind)
{
    if (kind == DELTA_BYTES || kind == DELTA_HALVES) return add_parts(word, deltas, 8u << kind);
    unsigned turn = kind >> 4;
    return word ^ (deltas >> turn | deltas << (-turn & 31));
}

static bool read_block(span *stream, size_t count, size_t stride, const uint8_t *kinds, const uint8_t *before,
                       uint8_t *out)
{
    const uint8_t *row_kinds = take(stream, stride / WORD);
    for (size_t at = 0; row_kinds && at < stride; at += WORD) {
        uint8_t rows[WORD][BLOCK_ELEMENTS] = {0};
        unsigned kind = kinds[at / WORD];
        if (kind > DELTA_HALVES && (kind & 15) != DELTA_XOR) return false;
        for (size_t k = 0; k < WORD; k++)
            if (!read_row(stream, bit_pair(row_kinds, at + k), count, rows[k])) return false;

        uint32_t word;
        memcpy(&word, before + at, WORD);
        for (size_t i = 0; i < count; i++) {
            uint32_t deltas = 0;
            for (size_t k = 0; k < WORD; k++) deltas |= (uint32_t)rows[k][i] << 8 * k;
            word = next_word(word, deltas, kind);
            memcpy(out + i * stride + at, &word, WORD);
        }
    }
    return row_kinds;
}

int meshopt_v1_decode(void *out, size_t count, size_t stride, const unsigned char *stream, size_t size)
{
    size_t tail = stride + stride / WORD, padded_tail = tail < LEAST_TAIL ? LEAST_TAIL : tail;
    if (size <= padded_tail || stream[0] != MESHOPT_V1_HEADER) return -1;
    span blocks = {stream + 1, size - 1 - padded_tail};
    const uint8_t *before = stream + size - tail, *kinds = before + stride;

    size_t most = BLOCK_BYTES / stride / GROUP * GROUP;
    if (most > BLOCK_ELEMENTS) most = BLOCK_ELEMENTS;
    for (uint8_t *at = out; count > 0; before = at - stride) {
        size_t elements = count < most ? count : most;
        if (!read_block(&blocks, elements, stride, kinds, before, at)) return -1;
        at += elements * stride;
        count -= elements;
    }
    return blocks.size == 0 ? 0 : -1;
}

/* The alpha's highest set bit tells how many bits each component has. */
void meshopt_v1_filter_color(void *data, size_t count, size_t stride)
{
    size_t size = stride / 4;
    int64_t half = size == 1 ? 0x80 : 0x8000, white = 2 * half - 1;
    for (uint8_t *color = data; count > 0; count--, color += stride) {
        uint16_t in[4] = {0};
        for (size_t k = 0; k < 4; k++) memcpy(&in[k], color + k * size, size);
        int64_t full = 1;
        while (full < in[3]) full = 2 * full + 1;
        int64_t luma = in[0], orange = (in[1] ^ half) - half, green = (in[2] ^ half) - half;
        int64_t alpha = in[3] & full >> 1;
        int64_t rgba[] = {luma + orange - green, luma + green, luma - orange - green,
                          2 * alpha + (alpha & 1)};
        for (size_t k = 0; k < 4; k++) {
            uint16_t value = (uint16_t)((2 * rgba[k] * white + full) / (2 * full));
            memcpy(color + k * size, &value, size);
        }
    }
}
