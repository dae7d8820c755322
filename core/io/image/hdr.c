#include "core/io/image/hdr.h"

#include <string.h>

#define MAX_SIDE 32767 /* the most that a run-length encoded row can state */
#define MAX_SHRINK 16  /* pixels for each byte: runs of 127 take two bytes in each of four channels */

static bool take(span *rest, const char *text)
{
    size_t size = strlen(text);
    if (rest->size < size || memcmp(rest->data, text, size) != 0) return false;
    *rest = (span){rest->data + size, rest->size - size};
    return true;
}

static void skip(span *rest, size_t size) { *rest = (span){rest->data + size, rest->size - size}; }

static bool skip_line(span *rest)
{
    const uint8_t *end = memchr(rest->data, '\n', rest->size);
    if (end) skip(rest, (size_t)(end + 1 - rest->data));
    return end != NULL;
}

static bool take_side(span *rest, int *side)
{
    for (*side = 0; rest->size && *rest->data >= '0' && *rest->data <= '9' && *side <= MAX_SIDE;
         skip(rest, 1))
        *side = *side * 10 + (*rest->data - '0');
    return *side > 0 && *side <= MAX_SIDE;
}

/* One channel of a row, into every fourth byte. */
static bool take_runs(span *rest, uint8_t *out, size_t width)
{
    for (size_t x = 0; x < width;) {
        if (rest->size < 2) return false;
        bool repeats = rest->data[0] > 128;
        size_t count = rest->data[0] - (repeats ? 128u : 0), size = repeats ? 2 : 1 + count;
        if (count == 0 || count > width - x || size > rest->size) return false;
        for (size_t i = 0; i < count; i++) out[4 * x++] = rest->data[repeats ? 1 : 1 + i];
        skip(rest, size);
    }
    return true;
}

static bool take_row(span *rest, uint8_t *out, size_t width)
{
    const uint8_t mark[4] = {2, 2, (uint8_t)(width >> 8), (uint8_t)width};
    if (width >= 8 && rest->size >= sizeof mark && memcmp(rest->data, mark, sizeof mark) == 0) {
        skip(rest, sizeof mark);
        for (int channel = 0; channel < 4; channel++)
            if (!take_runs(rest, out + channel, width)) return false;
        return true;
    }
    if (rest->size < 4 * width) return false;
    memcpy(out, rest->data, 4 * width);
    skip(rest, 4 * width);
    return true;
}

status hdr_decode(span file, const char *name, const scene_limits *limits, hdr_image *out, error *err)
{
    *out = (hdr_image){0};
    if (!take(&file, "#?")) return FAIL(err, STATUS_BAD_SCENE, "%s is not a Radiance .hdr file", name);
    while (skip_line(&file) && !take(&file, "\n"))
        if (take(&file, "FORMAT=") && !take(&file, "32-bit_rle_rgbe"))
            return FAIL(err, STATUS_BAD_SCENE, "%s is not in the format 32-bit_rle_rgbe", name);
    if (!(take(&file, "-Y ") && take_side(&file, &out->height) && take(&file, " +X ") &&
          take_side(&file, &out->width) && take(&file, "\n")))
        return FAIL(err, STATUS_BAD_SCENE,
                    "%s does not give its size as \"-Y height +X width\", each from 1 to %d", name, MAX_SIDE);

    size_t width = (size_t)out->width, count = width * (size_t)out->height;
    TRY(limit_check(limits, LIMIT_IMAGE_PIXELS, name, (int64_t)count, err));
    if (count / MAX_SHRINK > file.size) return FAIL(err, STATUS_BAD_SCENE, "%s is cut short", name);
    out->pixels = allocate(uint8_t, 4 * count);
    if (!out->pixels) return FAIL_MEMORY(err);
    for (int y = 0; y < out->height; y++)
        if (!take_row(&file, out->pixels + 4 * width * (size_t)y, width))
            return FAIL(err, STATUS_BAD_SCENE, "%s is cut short or damaged at row %d", name, y);
    return STATUS_OK;
}
