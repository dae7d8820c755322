/* A block is a line between two ends, and for each texel one of 16 places on it. Ends are 16-bit codes that
 * are in proportion to the bits of half floats, so a distance between codes is near to a ratio of light.
 *
 * The line is fitted by least squares, starting from the texels' principal axis. Of the four modes that have
 * one line, it takes the one with the finest ends that can span it. The format is in the Khronos Data Format
 * Specification 1.3, "BC6H". */
#include "core/io/image/bc6h.h"

#include "core/io/image/half.h"

#include <stdlib.h>

enum { CODE_BITS = 16, PLACE_BITS = 4, LAST_PLACE = 15, FIELD_BITS = 10 };

/* The second end is stored as a difference from the first, unless both have as many bits. */
typedef struct {
    int number, first_bits, second_bits;
} block_mode;

static const block_mode modes[] = {{0x0F, 16, 4}, {0x0B, 12, 8}, {0x07, 11, 9}, {0x03, 10, 10}};

/* Of the second end at each place, in 64ths. */
static const float weights[] = {0, 4, 9, 13, 17, 21, 26, 30, 34, 38, 43, 47, 51, 55, 60, 64};

typedef struct {
    vec3 from, to;
} code_line;

static float code_of(float value, bool is_signed)
{
    float bits = half_from_float(fabsf(value));
    return is_signed ? copysignf(bits * (32.0f / 31), value) : bits * (64.0f / 31);
}

/* Fitting ------------------------------------------------------------------------------------------------ */

static code_line principal_line(const vec3 *codes)
{
    vec3 mean = {0, 0, 0}, axis = mean, sum = mean;
    for (int i = 0; i < BC6H_TEXELS; i++) mean = addf(mean, scalef(codes[i], 1.0f / BC6H_TEXELS));
    for (int i = 0; i < BC6H_TEXELS; i++) {
        vec3 d = subf(codes[i], mean);
        if (dotf(d, d) > dotf(axis, axis)) axis = d;
    }
    for (int i = 0; i < BC6H_TEXELS; i++) {
        vec3 d = subf(codes[i], mean);
        sum = addf(sum, scalef(d, dotf(d, axis)));
    }
    if (dotf(sum, sum) < 1) return (code_line){mean, mean};

    axis = scalef(sum, 1 / sqrtf(dotf(sum, sum)));
    float least = 0, most = 0;
    for (int i = 0; i < BC6H_TEXELS; i++) {
        float along = dotf(subf(codes[i], mean), axis);
        least = minf(least, along), most = maxf(most, along);
    }
    return (code_line){addf(mean, scalef(axis, least)), addf(mean, scalef(axis, most))};
}

static void choose_places(const vec3 *codes, code_line line, int *places)
{
    vec3 d = subf(line.to, line.from);
    d = scalef(d, LAST_PLACE / maxf(dotf(d, d), 1));
    for (int i = 0; i < BC6H_TEXELS; i++)
        places[i] = (int)(minf(maxf(dotf(subf(codes[i], line.from), d), 0), LAST_PLACE) + 0.5f);
}

/* The line that best suits the places which the texels have on this one. */
static code_line refit(const vec3 *codes, code_line line)
{
    int places[BC6H_TEXELS];
    choose_places(codes, line, places);
    float mean_weight = 0, variance = 0;
    vec3 mean = {0, 0, 0}, slope = mean;
    for (int i = 0; i < BC6H_TEXELS; i++) mean_weight += weights[places[i]] / BC6H_TEXELS;
    for (int i = 0; i < BC6H_TEXELS; i++) {
        float w = weights[places[i]] - mean_weight;
        variance += w * w;
        slope = addf(slope, scalef(codes[i], w));
        mean = addf(mean, scalef(codes[i], 1.0f / BC6H_TEXELS));
    }
    if (variance == 0) return line;
    slope = scalef(slope, 1 / variance);
    return (code_line){subf(mean, scalef(slope, mean_weight)),
                       addf(mean, scalef(slope, weights[LAST_PLACE] - mean_weight))};
}

/* Storing ------------------------------------------------------------------------------------------------ */

typedef struct {
    int ends[2][3];
    code_line line; /* as a decoder finds it */
} stored_line;

/* An end stands for the middle of its step, but 0 for itself. */
static float store_code(float code, int bits, bool is_signed, int *end)
{
    int step = 1 << (CODE_BITS - bits), last = (1 << (bits - is_signed)) - 1;
    int size = mini((int)(is_signed ? fabsf(code) : maxf(code, 0)) >> (CODE_BITS - bits), last);
    int middle = size ? size * step + step / 2 : 0;
    *end = code < 0 ? -size : size;
    return (float)(code < 0 ? -middle : middle);
}

static vec3 store_end(vec3 code, int bits, bool is_signed, int end[3])
{
    return (vec3){store_code(code.x, bits, is_signed, &end[0]), store_code(code.y, bits, is_signed, &end[1]),
                  store_code(code.z, bits, is_signed, &end[2])};
}

/* False if the mode cannot span the line in both directions. */
static bool store_line(code_line line, const block_mode *m, bool is_signed, stored_line *out)
{
    out->line = (code_line){store_end(line.from, m->first_bits, is_signed, out->ends[0]),
                            store_end(line.to, m->first_bits, is_signed, out->ends[1])};
    int longest = 0;
    for (int c = 0; c < 3; c++) longest = maxi(longest, abs(out->ends[1][c] - out->ends[0][c]));
    return m->second_bits == m->first_bits || longest < 1 << (m->second_bits - 1);
}

typedef struct {
    uint64_t words[2];
    int count;
} block_bits;

static void put_bits(block_bits *b, int value, int count)
{
    uint64_t bits = (uint64_t)value & ((1u << count) - 1);
    b->words[b->count / 64] |= bits << b->count % 64;
    if (b->count < 64 && b->count + count > 64) b->words[1] |= bits >> (64 - b->count);
    b->count += count;
}

void bc6h_encode(const vec3 texels[BC6H_TEXELS], bool is_signed, uint8_t out[BC6H_SIZE])
{
    vec3 codes[BC6H_TEXELS];
    for (int i = 0; i < BC6H_TEXELS; i++)
        codes[i] = (vec3){code_of(texels[i].x, is_signed), code_of(texels[i].y, is_signed),
                          code_of(texels[i].z, is_signed)};
    code_line line = refit(codes, principal_line(codes));
    stored_line stored;
    const block_mode *m = modes;
    while (!store_line(line, m, is_signed, &stored)) m++;
    int places[BC6H_TEXELS];
    choose_places(codes, stored.line, places);

    /* The first place has no top bit, so the line must start in that texel's half. */
    bool is_reversed = places[0] > LAST_PLACE / 2;
    const int *first = stored.ends[is_reversed], *second = stored.ends[!is_reversed];
    block_bits b = {0};
    put_bits(&b, m->number, 5);
    for (int c = 0; c < 3; c++) put_bits(&b, first[c], FIELD_BITS);
    for (int c = 0; c < 3; c++) {
        put_bits(&b, m->second_bits == m->first_bits ? second[c] : second[c] - first[c], m->second_bits);
        for (int bit = m->first_bits - 1; bit >= FIELD_BITS; bit--) put_bits(&b, first[c] >> bit, 1);
    }
    for (int i = 0; i < BC6H_TEXELS; i++)
        put_bits(&b, is_reversed ? LAST_PLACE - places[i] : places[i], PLACE_BITS - (i == 0));
    memcpy(out, b.words, BC6H_SIZE);
}
