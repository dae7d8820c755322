/* The headers are DDS_HEADER and DDS_HEADER_DXT10 of Direct3D's documentation. */
#include "core/io/image/dds.h"

#include "core/io/image/bc6h.h"
#include "core/io/image/half.h"
#include "core/io/image/levels.h"
#include "core/io/image/mip_chain.h"

/* BC6H interpolates the bits of half floats. That suits light, but not a component that passes through 0.
 * This puts those from -1 to 1 among the smallest halves, which are evenly spaced. */
#define DIRECTION_INTENSITY 0x1p13

enum { HAS_BASICS = 0x1007, HAS_MIP_COUNT = 0x20000, HAS_LINEAR_SIZE = 0x80000, HAS_FOURCC = 4 };
enum { IS_TEXTURE = 0x1000, IS_MIPMAPPED = 0x400008, DIMENSION_2D = 3, BC6H_UF16 = 95, BC6H_SF16 = 96 };

typedef struct {
    char magic[4];
    uint32_t size, flags, height, width, linear_size, depth, mip_count, reserved[11];
    uint32_t format_size, format_flags;
    char fourcc[4];
    uint32_t masks[5], caps[5];
    uint32_t format, dimension, misc_flags, array_size, more_flags;
} dds_header;

static size_t blocks_along(int texels) { return (size_t)(texels + BC6H_SIDE - 1) / BC6H_SIDE; }
static size_t level_size(const page *p)
{
    return blocks_along(p->width) * blocks_along(p->height) * BC6H_SIZE;
}

typedef struct {
    const page *page;
    float gain;
    bool is_signed;
    uint8_t *blocks;
} block_packer;

/* A block that hangs over the edge repeats the last texels. */
static status pack_block_row(void *context, size_t row, int worker, error *err)
{
    (void)worker, (void)err;
    const block_packer *b = context;
    const page *p = b->page;
    for (size_t column = 0; column < blocks_along(p->width); column++) {
        vec3 texels[BC6H_TEXELS];
        for (int i = 0; i < BC6H_TEXELS; i++) {
            size_t x = (size_t)mini((int)column * BC6H_SIDE + i % BC6H_SIDE, p->width - 1),
                   y = (size_t)mini((int)row * BC6H_SIDE + i / BC6H_SIDE, p->height - 1);
            texels[i] = scalef(p->texels[y * (size_t)p->width + x], b->gain);
        }
        bc6h_encode(texels, b->is_signed, b->blocks + (row * blocks_along(p->width) + column) * BC6H_SIZE);
    }
    return STATUS_OK;
}

static status write_dds(const mip_chain *mips, block_packer b, pool *threads, bytes *out, error *err)
{
    dds_header header = {{'D', 'D', 'S', ' '},
                         .size = 124,
                         .flags = HAS_BASICS | HAS_MIP_COUNT | HAS_LINEAR_SIZE,
                         .height = (uint32_t)mips->levels->height,
                         .width = (uint32_t)mips->levels->width,
                         .linear_size = (uint32_t)level_size(mips->levels),
                         .mip_count = (uint32_t)mips->count,
                         .format_size = 32,
                         .format_flags = HAS_FOURCC,
                         .fourcc = {'D', 'X', '1', '0'},
                         .caps = {mips->count > 1 ? IS_TEXTURE | IS_MIPMAPPED : IS_TEXTURE},
                         .format = b.is_signed ? BC6H_SF16 : BC6H_UF16,
                         .dimension = DIMENSION_2D,
                         .array_size = 1};
    if (!bytes_append(out, &header, sizeof header)) return FAIL_MEMORY(err);
    for (b.page = mips->levels; b.page < mips->levels + mips->count; b.page++) {
        if (!array_reserve(out, level_size(b.page))) return FAIL_MEMORY(err);
        b.blocks = out->items + out->count;
        out->count += level_size(b.page);
        TRY(pool_for(threads, blocks_along(b.page->height), pack_block_row, &b, err));
    }
    return STATUS_OK;
}

status dds_encode(const page *p, bool is_signed, int mip_levels, pool *threads, bytes *out, double *intensity,
                  error *err)
{
    *out = (bytes){0};
    *intensity = DIRECTION_INTENSITY;
    if (!is_signed) TRY(page_choose_intensity(p, HALF_MAX, threads, intensity, err));
    mip_chain mips;
    block_packer b = {.gain = (float)(1 / *intensity), .is_signed = is_signed};
    status st =
        mip_chain_make(p, mip_levels, &mips) ? write_dds(&mips, b, threads, out, err) : FAIL_MEMORY(err);
    if (st != STATUS_OK) array_free(out);
    mip_chain_free(&mips);
    return st;
}
