#include "core/film/dilate.h"

#include <string.h>

#define TASK_ROWS 64

typedef struct {
    int width, height;
    vec3 *channels[CHANNEL_COUNT];
    int channel_count;
    texel_bits known, grown; /* before the ring in hand, and after it */
    texel_bits late;
    bool may_change;
} dilation;

static size_t word_count(int columns, int height) { return (size_t)(height + 2) * (size_t)(columns + 2); }

texel_bits texel_bits_for(const film_page *p)
{
    int columns = (p->width + 63) / 64;
    size_t size = word_count(columns, p->height);
    return (texel_bits){columns, allocate(uint64_t, size)};
}

/* Bit i says whether the texel that is (dx, dy) from the word's texel i is known. */
static uint64_t known_beside(const dilation *d, int column, int y, int dx, int dy)
{
    const uint64_t *word = texel_bits_word(&d->known, column, y + dy);
    return dx < 0 ? word[0] << 1 | word[-1] >> 63 : dx > 0 ? word[0] >> 1 | word[1] << 63 : word[0];
}

/* Each texel that has a bit, counting from `start`, takes the value that is `offset` from it. */
static void copy_texels(const dilation *d, size_t start, uint64_t bits, ptrdiff_t offset)
{
    for (; bits; bits &= bits - 1)
        for (int c = 0; c < d->channel_count; c++) {
            vec3 *texel = d->channels[c] + start + __builtin_ctzll(bits);
            *texel = texel[offset];
        }
}

/* The mean is of the neighbours that share a side, or else of those that share a corner. */
static void grow_word(const dilation *d, int column, int y)
{
    static const int dx[8] = {-1, 1, 0, 0, -1, 1, -1, 1}, dy[8] = {0, 0, -1, 1, -1, -1, 1, 1};
    uint64_t beside[8], ring = 0, known = *texel_bits_word(&d->known, column, y);
    for (int k = 0; k < 8; k++) ring |= beside[k] = known_beside(d, column, y, dx[k], dy[k]);
    int width = d->width - column * 64;
    ring &= ~known & (width < 64 ? ((uint64_t)1 << width) - 1 : UINT64_MAX);
    uint64_t late = *texel_bits_word(&d->late, column, y);
    if (!d->may_change) ring &= ~late;
    *texel_bits_word(&d->grown, column, y) = known | ring | late;

    /* Most have one source, and copying those a direction at a time leaves no branch to mispredict. */
    size_t start = (size_t)y * (size_t)d->width + (size_t)column * 64;
    uint64_t sides = beside[0] | beside[1] | beside[2] | beside[3], any = 0, several = 0;
    for (int k = 0; k < 8; k++) {
        if (k >= 4) beside[k] &= ~sides;
        several |= any & beside[k], any |= beside[k];
    }
    for (int k = 0; ring && k < 8; k++)
        copy_texels(d, start, ring & beside[k] & ~several, (ptrdiff_t)dy[k] * d->width + dx[k]);

    for (ring &= several; ring; ring &= ring - 1) {
        int x = __builtin_ctzll(ring);
        ptrdiff_t offsets[4];
        int count = 0;
        for (int first = sides >> x & 1 ? 0 : 4, k = first; k < first + 4; k++) {
            offsets[count] = (ptrdiff_t)dy[k] * d->width + dx[k];
            count += (int)(beside[k] >> x & 1);
        }
        for (int c = 0; c < d->channel_count; c++) {
            vec3 *texel = d->channels[c] + start + x;
            dvec3 sum = {0, 0, 0};
            for (int i = 0; i < count; i++) sum = add(sum, widen(texel[offsets[i]]));
            *texel = narrow(scale(sum, 1.0 / count));
        }
    }
}

static status grow_rows(void *context, size_t task, int worker, error *err)
{
    (void)worker, (void)err;
    const dilation *d = context;
    for (int y = (int)task * TASK_ROWS; y < mini(((int)task + 1) * TASK_ROWS, d->height); y++)
        for (int column = 0; column < d->known.columns; column++) grow_word(d, column, y);
    return STATUS_OK;
}

status film_dilate(const film_page *p, texel_bits known, texel_bits late, bool may_change, int rings,
                   pool *threads, error *err)
{
    texel_bits spare = texel_bits_for(p);
    dilation d = {p->width,       p->height,    .known = known,
                  .grown = spare, .late = late, .may_change = may_change};
    for (int c = 0; c < CHANNEL_COUNT; c++)
        if (p->channels[c]) d.channels[d.channel_count++] = p->channels[c];

    status st = spare.words ? STATUS_OK : FAIL_MEMORY(err);
    for (int ring = 0; st == STATUS_OK && ring < rings; ring++) {
        st = pool_for(threads, (size_t)(p->height + TASK_ROWS - 1) / TASK_ROWS, grow_rows, &d, err);
        texel_bits before = d.known;
        d.known = d.grown, d.grown = before;
    }
    if (d.known.words != known.words)
        memcpy(known.words, d.known.words, word_count(known.columns, p->height) * sizeof *known.words);
    free(spare.words);
    return st;
}
