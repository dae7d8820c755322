/* The container is that of the KTX 2.0 specification. Its descriptor is from the Khronos Data Format
 * Specification 1.3, and the rounding of texels from Vulkan's "RGB to Shared Exponent Conversion". */
#include "core/io/image/ktx2.h"

#include "core/io/image/levels.h"
#include "core/io/image/mip_chain.h"

#include <string.h>
#include <zstd.h>

#define LARGEST_VALUE 65408.0f
#define ZSTD_LEVEL 3

enum { MANTISSA_BITS = 9, EXPONENT_BIAS = 15, FLOAT_BIAS = 127, FLOAT_FRACTION_BITS = 23 };
enum { VK_FORMAT_E5B9G9R9 = 123, SCHEME_ZSTANDARD = 2 };

typedef struct {
    uint8_t identifier[12];
    uint32_t format, type_size, width, height, depth, layers, faces, levels, scheme;
    uint32_t descriptor_offset, descriptor_size, keys_offset, keys_size;
    uint64_t global_offset, global_size;
} ktx2_header;

typedef struct {
    uint64_t offset, size, plain_size;
} ktx2_level;

/* A channel has two samples: its mantissa, and the exponent that all share. */
#define MANTISSA_SAMPLE(c) (c) * MANTISSA_BITS | (MANTISSA_BITS - 1) << 16 | (c) << 24, 0, 0, 8448
#define EXPONENT_SAMPLE(c) 27 | (5 - 1) << 16 | (0x20 | (c)) << 24, 0, EXPONENT_BIAS, 31
#define SAMPLES(c) MANTISSA_SAMPLE(c), EXPONENT_SAMPLE(c)

/* Its size, and a basic block of version 2: linear RGB with the primaries of BT.709, in four bytes. */
static const uint32_t descriptor[] = {124, 0, 2 | 120 << 16, 0x010101,   0,
                                      4,   0, SAMPLES(0),    SAMPLES(1), SAMPLES(2)};

/* One key and its value, after their size. */
static const char keys[] = "\x13\0\0\0KTXwriter\0beambake\0";

/* What a mantissa is multiplied by at this exponent is the inverse of this. */
static float steps_in_one(int exponent)
{
    uint32_t bits = (uint32_t)(FLOAT_BIAS + EXPONENT_BIAS + MANTISSA_BITS - exponent) << FLOAT_FRACTION_BITS;
    float steps;
    memcpy(&steps, &bits, sizeof steps);
    return steps;
}

static uint32_t pack_texel(vec3 v)
{
    float brightest = maxf(maxf(v.x, maxf(v.y, v.z)), 0);
    uint32_t bits;
    memcpy(&bits, &brightest, sizeof bits);
    int exponent = maxi((int)(bits >> FLOAT_FRACTION_BITS) - FLOAT_BIAS + 1 + EXPONENT_BIAS, 0);
    exponent += brightest * steps_in_one(exponent) + 0.5f >= 1 << MANTISSA_BITS;
    vec3 m = addf(scalef(v, steps_in_one(exponent)), (vec3){0.5f, 0.5f, 0.5f});
    return (uint32_t)m.x | (uint32_t)m.y << MANTISSA_BITS | (uint32_t)m.z << 2 * MANTISSA_BITS |
           (uint32_t)exponent << 3 * MANTISSA_BITS;
}

typedef struct {
    const page *page;
    float gain;
    uint32_t *words;
} row_packer;

static status pack_texel_row(void *context, size_t row, int worker, error *err)
{
    (void)worker, (void)err;
    const row_packer *r = context;
    size_t width = (size_t)r->page->width;
    for (size_t i = row * width; i < (row + 1) * width; i++)
        r->words[i] = pack_texel(scalef(r->page->texels[i], r->gain));
    return STATUS_OK;
}

static status append_level(const row_packer *r, pool *threads, bytes *out, ktx2_level *level, error *err)
{
    size_t plain_size = (size_t)r->page->width * (size_t)r->page->height * sizeof *r->words;
    size_t room = ZSTD_compressBound(plain_size);
    TRY(pool_for(threads, (size_t)r->page->height, pack_texel_row, (void *)r, err));
    if (!array_reserve(out, room)) return FAIL_MEMORY(err);
    size_t size = ZSTD_compress(out->items + out->count, room, r->words, plain_size, ZSTD_LEVEL);
    if (ZSTD_isError(size)) return FAIL_MEMORY(err);
    *level = (ktx2_level){out->count, size, plain_size};
    out->count += size;
    return STATUS_OK;
}

/* The index starts with the largest level, and the data with the smallest. */
static status write_ktx2(const mip_chain *mips, row_packer r, pool *threads, bytes *out, error *err)
{
    ktx2_level index[MAX_MIPS] = {0};
    size_t index_size = (size_t)mips->count * sizeof *index;
    ktx2_header header = {{0xAB, 'K', 'T', 'X', ' ', '2', '0', 0xBB, '\r', '\n', 0x1A, '\n'},
                          .format = VK_FORMAT_E5B9G9R9,
                          .type_size = sizeof *r.words,
                          .width = (uint32_t)mips->levels->width,
                          .height = (uint32_t)mips->levels->height,
                          .faces = 1,
                          .levels = (uint32_t)mips->count,
                          .scheme = SCHEME_ZSTANDARD,
                          .descriptor_offset = (uint32_t)(sizeof header + index_size),
                          .descriptor_size = sizeof descriptor,
                          .keys_offset = (uint32_t)(sizeof header + index_size + sizeof descriptor),
                          .keys_size = sizeof keys};
    if (!bytes_append(out, &header, sizeof header) || !bytes_append(out, index, index_size) ||
        !bytes_append(out, descriptor, sizeof descriptor) || !bytes_append(out, keys, sizeof keys))
        return FAIL_MEMORY(err);
    for (int i = mips->count - 1; i >= 0; i--) {
        r.page = &mips->levels[i];
        TRY(append_level(&r, threads, out, &index[i], err));
    }
    memcpy(out->items + sizeof header, index, index_size);
    return STATUS_OK;
}

status ktx2_encode(const page *p, int mip_levels, pool *threads, bytes *out, double *intensity, error *err)
{
    *out = (bytes){0};
    TRY(page_choose_intensity(p, LARGEST_VALUE, threads, intensity, err));
    mip_chain mips;
    row_packer r = {p, (float)(1 / *intensity), allocate(uint32_t, (size_t)p->width * (size_t)p->height)};
    status st = mip_chain_make(p, mip_levels, &mips) && r.words ? write_ktx2(&mips, r, threads, out, err)
                                                                : FAIL_MEMORY(err);
    if (st != STATUS_OK) array_free(out);
    mip_chain_free(&mips);
    free(r.words);
    return st;
}
