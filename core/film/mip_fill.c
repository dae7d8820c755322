/* The packer gives a chart each square that is within half a side of it. So rings up to that distance stay in
 * the chart's own squares, and reach all of them. The rest of a square is then filled without looking outside
 * it: each texel takes the mean of the smallest mip square round it that has any value. */
#include "core/film/mip_fill.h"

typedef struct {
    const film_page *page;
    texel_bits known;
    int side;
} mip_filler;

static void fill_square(const mip_filler *f, vec3 *texels, int left, int top, int side, vec3 value)
{
    for (int y = top; y < top + side; y++)
        for (int x = left; x < left + side; x++) texels[(size_t)y * f->page->width + x] = value;
}

/* False, and nothing changes, if none of its texels is known. */
static bool complete_square(const mip_filler *f, vec3 *texels, int left, int top, int side, dvec3 *mean)
{
    if (side == 1) {
        *mean = widen(texels[(size_t)top * f->page->width + left]);
        return *texel_bits_word(&f->known, left / 64, top) >> left % 64 & 1;
    }
    int half = side / 2, count = 0;
    bool is_known[4];
    dvec3 sum = {0, 0, 0}, part;
    for (int k = 0; k < 4; k++) {
        is_known[k] = complete_square(f, texels, left + k % 2 * half, top + k / 2 * half, half, &part);
        if (is_known[k]) sum = add(sum, part), count++;
    }
    if (count == 0) return false;
    *mean = scale(sum, 1.0 / count);
    for (int k = 0; k < 4; k++)
        if (!is_known[k])
            fill_square(f, texels, left + k % 2 * half, top + k / 2 * half, half, narrow(*mean));
    return true;
}

static status complete_row(void *context, size_t row, int worker, error *err)
{
    (void)worker, (void)err;
    const mip_filler *f = context;
    dvec3 mean;
    for (int c = 0; c < CHANNEL_COUNT; c++)
        for (int left = 0; f->page->channels[c] && left < f->page->width; left += f->side)
            complete_square(f, f->page->channels[c], left, (int)row * f->side, f->side, &mean);
    return STATUS_OK;
}

status film_fill_mips(const film_page *p, texel_bits covered, int coarsest_mip, pool *threads, error *err)
{
    mip_filler f = {p, covered, mip_side(coarsest_mip)};
    const film_page no_channels = {.width = p->width, .height = p->height};
    texel_bits none = texel_bits_for(p);
    status st =
        none.words ? film_dilate(&no_channels, covered, none, false, 1, threads, err) : FAIL_MEMORY(err);
    if (st == STATUS_OK) st = film_dilate(p, covered, none, false, f.side / 2 - 1, threads, err);
    if (st == STATUS_OK) st = pool_for(threads, (size_t)(p->height / f.side), complete_row, &f, err);
    free(none.words);
    return st;
}
