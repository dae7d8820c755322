#include "core/io/image/exr.h"

#include <errno.h>
#include <openexr.h>
#include <string.h>

#define MAX_SIDE 16384
#define MAX_FOREIGN_SIDE 32767 /* as in a Radiance file */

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

static void keep_quiet(exr_const_context_t exr, exr_result_t code, const char *message)
{
    (void)exr, (void)code, (void)message;
}

static float from_half(uint16_t half)
{
    int exponent = half >> 10 & 31, fraction = half & 1023;
    if (exponent == 31) return 0; /* not finite */
    float size =
        exponent ? (float)(1024 + fraction) * 0x1p-25f * (float)(1 << exponent) : (float)fraction * 0x1p-24f;
    return half >> 15 ? -size : size;
}

/* Which of R, G, B and A go into a texel, and their factor. */
typedef struct {
    int channels[3];
    float intensity;
} exr_choice;

/* How many rows it read, from `y` on; 0 on failure. */
static int read_block(exr_context_t exr, int y, const exr_choice *wanted, page *p)
{
    exr_chunk_info_t chunk;
    exr_decode_pipeline_t decoder = {0};
    if (exr_read_scanline_chunk_info(exr, 0, y, &chunk) || exr_decoding_initialize(exr, 0, &chunk, &decoder))
        return 0;

    size_t count = (size_t)chunk.height * (size_t)p->width;
    uint16_t *planes = allocate(uint16_t, 4 * count);
    bool ok =
        planes && (decoder.channel_count == 3 || decoder.channel_count == 4) && chunk.height <= p->height - y;
    for (int i = 0; ok && i < decoder.channel_count; i++) {
        exr_coding_channel_info_t *channel = &decoder.channels[decoder.channel_count - 1 - i];
        ok = channel->data_type == EXR_PIXEL_HALF && channel->channel_name[0] == "RGBA"[i];
        channel->decode_to_ptr = (uint8_t *)(planes + i * count);
        channel->user_pixel_stride = 2;
        channel->user_line_stride = 2 * p->width;
    }
    ok = ok && !exr_decoding_choose_default_routines(exr, 0, &decoder) && !exr_decoding_run(exr, 0, &decoder);
    vec3 *to = p->texels + (size_t)y * (size_t)p->width;
    for (size_t i = 0; ok && i < count; i++) {
        float value[3];
        for (int k = 0; k < 3; k++)
            value[k] = from_half(planes[wanted->channels[k] * count + i]) * wanted->intensity;
        to[i] = (vec3){value[0], value[1], value[2]};
    }
    exr_decoding_destroy(exr, &decoder);
    free(planes);
    return ok ? chunk.height : 0;
}

static bool read_page(exr_context_t exr, const exr_choice *wanted, page *out)
{
    exr_attr_box2i_t window;
    if (exr_get_data_window(exr, 0, &window) || window.min.x || window.min.y || window.max.x >= MAX_SIDE ||
        window.max.y >= MAX_SIDE)
        return false;
    *out = (page){window.max.x + 1, window.max.y + 1, NULL};
    out->texels = allocate(vec3, (size_t)out->width * (size_t)out->height);
    int rows = out->texels != NULL;
    for (int y = 0; rows > 0 && y < out->height; y += rows) rows = read_block(exr, y, wanted, out);
    return rows > 0;
}

/* Borrows *file. Either way the caller finishes *out. */
static bool start_reading(span *file, exr_context_t *out)
{
    exr_context_initializer_t options = EXR_DEFAULT_CONTEXT_INITIALIZER;
    options.user_data = file;
    options.read_fn = read_at;
    options.size_fn = file_size;
    options.error_handler_fn = keep_quiet;
    *out = NULL;
    errno = 0;
    return !exr_start_read(out, "memory", &options);
}

static status decode(span file, exr_choice wanted, page *out, error *err)
{
    *out = (page){0};
    exr_context_t exr;
    status st = start_reading(&file, &exr) && read_page(exr, &wanted, out)
                    ? STATUS_OK
                    : FAIL_READING(err, "it cannot be read as a half-float RGB EXR");
    exr_finish(&exr);
    if (st != STATUS_OK) page_free(out);
    return st;
}

status exr_decode(span file, double intensity, page *out, error *err)
{
    return decode(file, (exr_choice){{0, 1, 2}, (float)intensity}, out, err);
}

status exr_decode_channel(span file, double intensity, int channel, page *out, error *err)
{
    return decode(file, (exr_choice){{channel, channel, channel}, (float)intensity}, out, err);
}

static bool has_channel(const exr_attr_chlist_t *list, const char *name)
{
    for (int i = 0; i < list->num_channels; i++)
        if (strcmp(list->entries[i].name.str, name) == 0) return true;
    return false;
}

static status read_outline(exr_context_t exr, const char *name, exr_outline *out, error *err)
{
    exr_attr_box2i_t window;
    exr_storage_t storage;
    const exr_attr_chlist_t *channels;
    uint32_t tile_width = 0, tile_height = 0;
    if (exr_get_data_window(exr, 0, &window) || exr_get_channels(exr, 0, &channels) ||
        exr_get_storage(exr, 0, &storage) ||
        (storage == EXR_STORAGE_TILED &&
         exr_get_tile_descriptor(exr, 0, &tile_width, &tile_height, NULL, NULL)))
        return FAIL_READING(err, "%s is a damaged EXR", name);
    if (storage != EXR_STORAGE_SCANLINE && storage != EXR_STORAGE_TILED)
        return FAIL(err, STATUS_BAD_SCENE, "%s is a deep EXR: save it as a flat one", name);

    double width = 1.0 + window.max.x - window.min.x, height = 1.0 + window.max.y - window.min.y;
    if (maxd(maxd(width, height), maxd(tile_width, tile_height)) > MAX_FOREIGN_SIDE)
        return FAIL(err, STATUS_LIMIT, "%s is over the limit of %d pixels a side", name, MAX_FOREIGN_SIDE);
    bool has_colors = has_channel(channels, "R") && has_channel(channels, "G") && has_channel(channels, "B");
    if (!has_colors && (!has_channel(channels, "Y") || has_channel(channels, "RY")))
        return FAIL(err, STATUS_BAD_SCENE,
                    "%s has no channels R, G and B: save it as a plain EXR, without layers", name);
    *out = (exr_outline){(int)width, (int)height, !has_colors};
    return STATUS_OK;
}

status exr_read_outline(span file, const char *name, exr_outline *out, error *err)
{
    exr_context_t exr;
    status st = start_reading(&file, &exr) ? read_outline(exr, name, out, err)
                                           : FAIL_READING(err, "%s is a damaged EXR", name);
    exr_finish(&exr);
    return st;
}
