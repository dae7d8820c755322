#include "tests/support/exr_reader.h"

#include "tests/support/test.h"

#include <openexr.h>

#define expect_exr(call) assert_int_equal(call, EXR_ERR_SUCCESS)

static int64_t file_size(exr_const_context_t exr, void *file)
{
    (void)exr;
    return (int64_t)((const span *)file)->size;
}

static int64_t read_at(exr_const_context_t exr, void *context, void *out, uint64_t size, uint64_t offset,
                       exr_stream_error_func_ptr_t report)
{
    (void)exr, (void)report;
    const span *file = context;
    if (offset >= file->size) return 0;
    if (size > file->size - offset) size = file->size - offset;
    memcpy(out, file->data + offset, size);
    return (int64_t)size;
}

static float from_half(uint16_t half)
{
    int exponent = half >> 10, fraction = half & 1023;
    expect(exponent < 31, "half %#x is negative or not finite", half);
    return exponent ? ldexpf(1024 + fraction, exponent - 25) : ldexpf(fraction, -24);
}

/* Returns how many rows it read. */
static int read_block(exr_context_t exr, int y, double intensity, page *p)
{
    exr_chunk_info_t chunk;
    exr_decode_pipeline_t decoder = {0};
    expect_exr(exr_read_scanline_chunk_info(exr, 0, y, &chunk));
    expect_exr(exr_decoding_initialize(exr, 0, &chunk, &decoder));
    assert_int_equal(decoder.channel_count, 3);

    size_t count = (size_t)chunk.height * p->width;
    uint16_t *planes = allocate(uint16_t, 3 * count);
    expect(planes, "out of memory");
    for (int i = 0; i < 3; i++) {
        exr_coding_channel_info_t *channel = &decoder.channels[i];
        assert_string_equal(channel->channel_name, ((const char[]){"BGR"[i], 0}));
        assert_int_equal(channel->data_type, EXR_PIXEL_HALF);
        channel->decode_to_ptr = (uint8_t *)(planes + i * count);
        channel->user_pixel_stride = 2;
        channel->user_line_stride = 2 * p->width;
    }
    expect_exr(exr_decoding_choose_default_routines(exr, 0, &decoder));
    expect_exr(exr_decoding_run(exr, 0, &decoder));
    expect_exr(exr_decoding_destroy(exr, &decoder));

    for (size_t i = 0; i < count; i++) {
        dvec3 stored = {from_half(planes[2 * count + i]), from_half(planes[count + i]), from_half(planes[i])};
        p->texels[(size_t)y * p->width + i] = narrow(scale(stored, intensity));
    }
    free(planes);
    return chunk.height;
}

page exr_read(span file, double intensity)
{
    exr_context_initializer_t options = EXR_DEFAULT_CONTEXT_INITIALIZER;
    options.user_data = &file;
    options.read_fn = read_at;
    options.size_fn = file_size;

    exr_context_t exr;
    exr_attr_box2i_t window;
    exr_compression_t compression;
    expect_exr(exr_start_read(&exr, "page", &options));
    expect_exr(exr_get_data_window(exr, 0, &window));
    expect_exr(exr_get_compression(exr, 0, &compression));
    assert_int_equal(compression, EXR_COMPRESSION_ZIP);

    page p = {window.max.x + 1, window.max.y + 1, NULL};
    p.texels = allocate(vec3, (size_t)p.width * p.height);
    expect(p.texels, "out of memory");
    for (int y = 0; y < p.height;) y += read_block(exr, y, intensity, &p);
    expect_exr(exr_finish(&exr));
    return p;
}
