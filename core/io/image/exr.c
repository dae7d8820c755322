/* A ZIP-compressed EXR is a header and independent blocks of 16 rows. Compressing them is most of the
 * cost, so each is a task here, and OpenEXRCore only frames the finished chunks. That also avoids its
 * compressor, which in 3.1 corrupts a block that deflates to exactly its own size. */
#include "core/io/image/exr.h"

#include "core/io/image/half.h"
#include "core/io/image/levels.h"

#include <openexr.h>
#include <zlib.h>

#define BLOCK_ROWS 16
#define HALF_SIGN 0x8000

/* Blocks */

typedef struct {
    const page *page, *alpha;
    float gain;
    bytes *chunks;
    progress *progress;
} encoder;

static int channel_count(const page *alpha) { return alpha ? 4 : 3; }

static inline void pack_row(const float *values, size_t width, float gain, uint8_t *low, uint8_t *high,
                            size_t step)
{
    for (size_t x = 0; x < width; x++) {
        float value = values ? values[3 * x] * gain : 0;
        uint16_t half = half_from_float(fabsf(value));
        half |= value < 0 && half ? HALF_SIGN : 0;
        low[x * step] = (uint8_t)half, high[x * step] = half >> 8;
    }
}

/* Each row is its alpha, blue, green and red halves in turn. Low and high bytes go to `low` and `high`, every
 * `step`: side by side as a raw block has them, or in two runs as a compressed one does. */
static void pack_rows(const encoder *e, int first_row, int rows, uint8_t *low, uint8_t *high, size_t step)
{
    size_t width = e->page->width;
    for (size_t at = (size_t)first_row * width; at < (size_t)(first_row + rows) * width; at += width) {
        const vec3 *texels = e->page->texels + at;
        const float *channels[] = {e->alpha && e->alpha->texels ? &e->alpha->texels[at].x : NULL, &texels->z,
                                   &texels->y, &texels->x};
        for (int c = !e->alpha; c < 4; c++, low += width * step, high += width * step)
            pack_row(channels[c], width, e->gain, low, high, step);
    }
}

static void take_differences(uint8_t *data, size_t size)
{
    for (size_t i = size - 1; i > 0; i--) data[i] = (uint8_t)(data[i] - data[i - 1] + 128);
}

static status encode_block(void *context, size_t index, int worker, error *err)
{
    const encoder *e = context;
    int first_row = (int)index * BLOCK_ROWS, rows = mini(BLOCK_ROWS, e->page->height - first_row);
    size_t halves = (size_t)rows * e->page->width * channel_count(e->alpha), size = 2 * halves;

    uint8_t *plain = allocate(uint8_t, 2 * size);
    if (!plain) return FAIL_MEMORY(err);
    pack_rows(e, first_row, rows, plain, plain + halves, 1);
    take_differences(plain, size);

    /* A reader knows a compressed block by its being shorter than the raw one. */
    uint8_t *chunk = plain + size;
    uLongf chunk_size = size - 1;
    int result = compress2(chunk, &chunk_size, plain, size, Z_BEST_SPEED);
    if (result == Z_BUF_ERROR) {
        pack_rows(e, first_row, rows, chunk, chunk + 1, 2);
        chunk_size = size;
    }
    bool kept = result != Z_MEM_ERROR && bytes_append(&e->chunks[index], chunk, chunk_size);
    free(plain);
    progress_advance(e->progress, (size_t)rows, worker);
    return kept ? STATUS_OK : FAIL_MEMORY(err);
}

/* The file */

static int64_t write_at(exr_const_context_t exr, void *context, const void *data, uint64_t size,
                        uint64_t offset, exr_stream_error_func_ptr_t report)
{
    (void)exr, (void)report;
    bytes *file = context;
    if (offset + size > file->count) {
        size_t more = offset + size - file->count;
        if (!array_reserve(file, more)) return -1;
        memset(file->items + file->count, 0, more);
        file->count += more;
    }
    if (size) memcpy(file->items + offset, data, size);
    return (int64_t)size;
}

/* The library's own handler prints. Every failure also comes back as a result. */
static void keep_quiet(exr_const_context_t exr, exr_result_t code, const char *message)
{
    (void)exr, (void)code, (void)message;
}

static exr_result_t write_part(exr_context_t exr, const encoder *e)
{
    static const char *const names[] = {"R", "G", "B", "A"};
    const page *p = e->page;
    const bytes *chunks = e->chunks;
    int part = 0;
    exr_result_t failed = exr_add_part(exr, NULL, EXR_STORAGE_SCANLINE, &part);
    if (!failed)
        failed = exr_initialize_required_attr_simple(exr, part, p->width, p->height, EXR_COMPRESSION_ZIP);
    for (int i = 0; i < channel_count(e->alpha) && !failed; i++)
        failed = exr_add_channel(exr, part, names[i], EXR_PIXEL_HALF, EXR_PERCEPTUALLY_LOGARITHMIC, 1, 1);
    if (!failed) failed = exr_write_header(exr);
    for (int y = 0; y < p->height && !failed; y += BLOCK_ROWS, chunks++)
        failed = exr_write_scanline_chunk(exr, part, y, chunks->items, chunks->count);
    return failed;
}

static status write_file(const encoder *e, bytes *out, error *err)
{
    exr_context_initializer_t options = EXR_DEFAULT_CONTEXT_INITIALIZER;
    options.user_data = out;
    options.write_fn = write_at;
    options.error_handler_fn = keep_quiet;

    exr_context_t exr = NULL;
    exr_result_t failed = exr_start_write(&exr, "page", EXR_WRITE_FILE_DIRECTLY, &options);
    if (!failed) failed = write_part(exr, e);
    exr_result_t finished = exr_finish(&exr);
    if (!failed) failed = finished;
    if (!failed) return STATUS_OK;
    array_free(out);
    if (failed == EXR_ERR_WRITE_IO) return FAIL_MEMORY(err); /* the stream is in memory */
    return FAIL(err, STATUS_INTERNAL, "cannot encode a page: %s", exr_get_default_error_message(failed));
}

status exr_encode(const page *p, const page *alpha, pool *threads, progress *rows, bytes *out,
                  double *intensity, error *err)
{
    *out = (bytes){0};
    *intensity = 1;
    if (!alpha) TRY(page_choose_intensity(p, HALF_MAX, threads, intensity, err));

    size_t count = (p->height + BLOCK_ROWS - 1) / BLOCK_ROWS;
    encoder e = {p, alpha, (float)(1 / *intensity), allocate(bytes, count), rows};
    if (!e.chunks) return FAIL_MEMORY(err);

    status st = pool_for(threads, count, encode_block, &e, err);
    if (st == STATUS_OK) st = write_file(&e, out, err);
    for (size_t i = 0; i < count; i++) array_free(&e.chunks[i]);
    free(e.chunks);
    return st;
}
