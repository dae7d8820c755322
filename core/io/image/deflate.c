/* The format is that of RFC 1950 and RFC 1951. zlib spends most of its time hashing and searching, and in a
 * lightmap finds little but empty runs, and channels or rows that are alike. So this tries just those
 * distances, a word at a time, and leaves the rest to a Huffman code for each block. */
#include "core/io/image/deflate.h"

#include <endian.h>
#include <string.h>
#include <zlib.h>

enum { WINDOW = 32768, SHORTEST = 8, LONGEST = 258 }; /* a shorter repeat saves little over its literals */
enum { END_OF_BLOCK = 256, LITERAL_SYMBOLS = 286, DISTANCE_SYMBOLS = 30, MAX_BITS = 15 };

/* Bytes. Each block has its own code, as the high and low bytes of half floats need. */
#define BLOCK 32768

/* No byte takes over MAX_BITS, and each code's lengths take 4 bits a symbol. */
#define MOST_BLOCK_BYTES (2 * BLOCK + 256)

/* Huffman codes ------------------------------------------------------------------------------------------ */

typedef struct {
    uint32_t uses[LITERAL_SYMBOLS];
    uint16_t word[LITERAL_SYMBOLS]; /* with its first bit lowest */
    uint8_t bits[LITERAL_SYMBOLS];
} huffman_code;

static int by_value(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

/* Each of the sorted leaves is its uses times 512, plus its symbol. None weighs less than `least`. Parents
 * are made in order of weight, so the lightest node is at the front of one of two queues. False if it is too
 * deep. */
static bool grow_tree(const uint32_t *leaves, int count, uint32_t least, huffman_code *c)
{
    uint32_t weight[2 * LITERAL_SYMBOLS];
    int parent[2 * LITERAL_SYMBOLS], depth[2 * LITERAL_SYMBOLS], root = 2 * count - 2;
    for (int i = 0; i < count; i++) weight[i] = leaves[i] / 512 > least ? leaves[i] / 512 : least;
    for (int node = count, leaf = 0, inner = count; node <= root; node++) {
        weight[node] = 0;
        for (int k = 0; k < 2; k++) {
            int child = leaf < count && (inner == node || weight[leaf] <= weight[inner]) ? leaf++ : inner++;
            weight[node] += weight[child], parent[child] = node;
        }
    }
    depth[root] = 0;
    for (int i = root; i-- > 0;) {
        if ((depth[i] = depth[parent[i]] + 1) > MAX_BITS) return false;
        if (i < count) c->bits[leaves[i] % 512] = (uint8_t)depth[i];
    }
    return true;
}

static uint16_t reversed(unsigned word, int bits)
{
    unsigned out = 0;
    for (int i = 0; i < bits; i++) out = out << 1 | (word >> i & 1);
    return (uint16_t)out;
}

/* The first two symbols always get a word, so that the code is complete. */
static void build_code(huffman_code *c, int symbols)
{
    uint32_t leaves[LITERAL_SYMBOLS];
    int count = 0;
    for (int i = 0; i < symbols; i++)
        if (i < 2 || c->uses[i]) leaves[count++] = c->uses[i] * 512 + (uint32_t)i;
    qsort(leaves, (size_t)count, sizeof *leaves, by_value);
    for (uint32_t least = 1; !grow_tree(leaves, count, least, c);) least *= 2;

    unsigned next[MAX_BITS + 2] = {0};
    for (int i = 0; i < symbols; i++) next[c->bits[i] + 1] += c->bits[i] > 0;
    for (int bits = 2; bits <= MAX_BITS; bits++) next[bits] = 2 * (next[bits - 1] + next[bits]);
    for (int i = 0; i < symbols; i++) c->word[i] = reversed(next[c->bits[i]]++, c->bits[i]);
}

/* Repeats ------------------------------------------------------------------------------------------------ */

/* A length or a distance, as a symbol and the bits that follow it. */
typedef struct {
    int symbol, extra_bits;
    unsigned extra;
} ranged_symbol;

/* Ranges double in size after every 2 ^ `fine` symbols. */
static ranged_symbol range_of(unsigned value, int fine)
{
    int bits = value >> fine > 1 ? 31 - __builtin_clz(value) - fine : 0;
    return (ranged_symbol){(bits << fine) + (int)(value >> bits), bits, value & ((1u << bits) - 1)};
}

static ranged_symbol length_symbol(unsigned length)
{
    ranged_symbol s = length == LONGEST ? (ranged_symbol){.symbol = 28} : range_of(length - 3, 2);
    s.symbol += END_OF_BLOCK + 1;
    return s;
}

static ranged_symbol distance_symbol(unsigned distance) { return range_of(distance - 1, 1); }

typedef struct {
    const uint8_t *at;
    unsigned length, distance;
} repeat;

typedef struct {
    const uint8_t *start;
    size_t distances[1 + DEFLATE_STRIDES];
    repeat repeats[BLOCK / SHORTEST]; /* these and the rest are of the block in hand */
    size_t repeat_count;
    huffman_code literal_code, distance_code;
} compressor;

static bool words_match(const uint8_t *a, const uint8_t *b) { return memcmp(a, b, SHORTEST) == 0; }

/* There are at least SHORTEST bytes before `end`. The length is 0 if there is none. */
static repeat longest_repeat(const compressor *c, const uint8_t *at, const uint8_t *end)
{
    repeat best = {.at = at};
    for (size_t i = 0; i < COUNT_OF(c->distances) && best.length < LONGEST; i++) {
        size_t distance = c->distances[i];
        if (distance > (size_t)(at - c->start) || !words_match(at, at - distance)) continue;
        const uint8_t *past = at + SHORTEST, *last = end - at < LONGEST ? end : at + LONGEST;
        while (last - past >= SHORTEST && words_match(past, past - distance)) past += SHORTEST;
        while (past < last && *past == *(past - distance)) past++;
        if (past - at > best.length) best = (repeat){at, (unsigned)(past - at), (unsigned)distance};
    }
    return best;
}

/* It tries every fourth byte, and then looks back for where a repeat starts. */
static void find_repeats(compressor *c, const uint8_t *first, const uint8_t *end)
{
    c->repeat_count = 0;
    for (const uint8_t *at = first; end - at >= SHORTEST;) {
        repeat r = longest_repeat(c, at, end);
        if (r.length == 0) {
            at += 4;
            continue;
        }
        while (r.at > first && r.length < LONGEST && r.at - r.distance > c->start &&
               r.at[-1] == *(r.at - 1 - r.distance))
            r.at--, r.length++;
        c->repeats[c->repeat_count++] = r;
        first = at = r.at + r.length;
    }
}

static void choose_codes(compressor *c, const uint8_t *at, const uint8_t *end)
{
    c->literal_code = (huffman_code){.uses[END_OF_BLOCK] = 1}, c->distance_code = (huffman_code){0};
    for (const repeat *r = c->repeats; r < c->repeats + c->repeat_count; at += r++->length) {
        for (; at < r->at; at++) c->literal_code.uses[*at]++;
        c->literal_code.uses[length_symbol(r->length).symbol]++;
        c->distance_code.uses[distance_symbol(r->distance).symbol]++;
    }
    for (; at < end; at++) c->literal_code.uses[*at]++;
    build_code(&c->literal_code, LITERAL_SYMBOLS);
    build_code(&c->distance_code, DISTANCE_SYMBOLS);
}

/* Writing ------------------------------------------------------------------------------------------------ */

/* It needs room for a word beyond what it writes. */
typedef struct {
    uint8_t *at;
    uint64_t waiting;
    int count;
} bit_writer;

/* Up to 56 bits. */
static inline void put_bits(bit_writer *w, uint64_t value, int count)
{
    w->waiting |= value << w->count, w->count += count;
    uint64_t stored = htole64(w->waiting);
    memcpy(w->at, &stored, sizeof stored);
    w->at += w->count >> 3, w->waiting >>= w->count & ~7, w->count &= 7;
}

static inline void put_symbol(bit_writer *w, const huffman_code *c, ranged_symbol s)
{
    put_bits(w, c->word[s.symbol] | (uint64_t)s.extra << c->bits[s.symbol], c->bits[s.symbol] + s.extra_bits);
}

static inline void put_literals(bit_writer *w, const huffman_code *c, const uint8_t *at, const uint8_t *end)
{
    for (; end - at >= 3; at += 3) {
        int first = c->bits[at[0]], second = first + c->bits[at[1]];
        put_bits(w, c->word[at[0]] | (uint64_t)c->word[at[1]] << first | (uint64_t)c->word[at[2]] << second,
                 second + c->bits[at[2]]);
    }
    for (; at < end; at++) put_bits(w, c->word[*at], c->bits[*at]);
}

/* The lengths of the words are themselves coded, here with 4 bits for each of 0 to 15. */
static void put_header(bit_writer *w, const compressor *c, bool is_last)
{
    enum { OWN_CODES = 2, LENGTH_SYMBOLS = 19, RUN_SYMBOLS = 3 };
    put_bits(w, is_last, 1), put_bits(w, OWN_CODES, 2);
    put_bits(w, LITERAL_SYMBOLS - 257, 5), put_bits(w, DISTANCE_SYMBOLS - 1, 5);
    put_bits(w, LENGTH_SYMBOLS - 4, 4);
    for (int i = 0; i < LENGTH_SYMBOLS; i++) put_bits(w, i < RUN_SYMBOLS ? 0 : 4, 3);
    for (int i = 0; i < LITERAL_SYMBOLS; i++) put_bits(w, reversed(c->literal_code.bits[i], 4), 4);
    for (int i = 0; i < DISTANCE_SYMBOLS; i++) put_bits(w, reversed(c->distance_code.bits[i], 4), 4);
}

static bit_writer put_block(bit_writer w, const compressor *c, const uint8_t *at, const uint8_t *end)
{
    for (const repeat *r = c->repeats; r < c->repeats + c->repeat_count; at = r->at + r->length, r++) {
        put_literals(&w, &c->literal_code, at, r->at);
        put_symbol(&w, &c->literal_code, length_symbol(r->length));
        put_symbol(&w, &c->distance_code, distance_symbol(r->distance));
    }
    put_literals(&w, &c->literal_code, at, end);
    put_symbol(&w, &c->literal_code, (ranged_symbol){.symbol = END_OF_BLOCK});
    return w;
}

static bool put_blocks(compressor *c, size_t size, bytes *out)
{
    bit_writer w = {0};
    for (size_t done = 0; done < size; done += BLOCK) {
        bool is_last = size - done <= BLOCK;
        const uint8_t *first = c->start + done, *end = is_last ? c->start + size : first + BLOCK;
        find_repeats(c, first, end);
        choose_codes(c, first, end);
        if (!array_reserve(out, MOST_BLOCK_BYTES)) return false;
        w.at = out->items + out->count;
        put_header(&w, c, is_last);
        w = put_block(w, c, first, end);
        out->count = (size_t)(w.at - out->items);
    }
    out->count += w.count > 0;
    return true;
}

bool deflate_rows(span data, const size_t strides[DEFLATE_STRIDES], bytes *out)
{
    compressor *c = allocate(compressor, 1);
    if (!c) return false;
    c->start = data.data, c->distances[0] = 1;
    for (int i = 0; i < DEFLATE_STRIDES; i++)
        c->distances[1 + i] = strides[i] <= WINDOW ? strides[i] : SIZE_MAX;

    static const uint8_t header[] = {0x78, 0x01}; /* deflate, with the whole window, at its quickest */
    uint32_t checksum = htobe32((uint32_t)adler32_z(1, data.data, data.size));
    bool ok = bytes_append(out, header, sizeof header) && put_blocks(c, data.size, out) &&
              bytes_append(out, &checksum, sizeof checksum);
    free(c);
    return ok;
}
