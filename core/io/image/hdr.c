#include "core/io/image/hdr.h"

#include "core/base/text.h"

#include <stdio.h>
#include <string.h>

#define MAX_SIDE 32767 /* the most that a run-length encoded row can state */
#define MAX_GAIN 1e30  /* or its inverse: far beyond any exposure, and far within a double */

static void skip(span *rest, size_t size) { *rest = (span){rest->data + size, rest->size - size}; }

/* As much of a line as any that is read here needs. */
typedef struct {
    char text[256];
} header_line;

static bool take_line(span *rest, header_line *out)
{
    const uint8_t *end = memchr(rest->data, '\n', rest->size);
    if (!end) return false;
    size_t size = (size_t)(end - rest->data);
    snprintf(out->text, sizeof out->text, "%.*s", (int)mind((double)size, sizeof out->text), rest->data);
    skip(rest, size + 1);
    return true;
}

/* What follows the key and any blanks, or NULL if the line does not start with it. */
static const char *value_of(const header_line *line, const char *key)
{
    size_t size = strlen(key);
    return strncmp(line->text, key, size) == 0 ? line->text + size + strspn(line->text + size, " \t") : NULL;
}

/* Divides by the next number of the text. Some writers put 0 for an exposure that they do not know. */
static bool undo_factor(const char **text, double *gain)
{
    char *end;
    double factor = strtod(*text, &end);
    bool is_number = end != *text;
    *text = end;
    if (factor != 0) *gain /= factor;
    return is_number && *gain >= 1 / MAX_GAIN && *gain <= MAX_GAIN;
}

/* Each EXPOSURE and COLORCORR line is one more factor that the pixels have been multiplied by. */
static status take_header(span *rest, const char *name, dvec3 *gain, error *err)
{
    static const char format[] = "32-bit_rle_rgbe";
    double all = 1;
    *gain = (dvec3){1, 1, 1};
    for (header_line line; take_line(rest, &line) && line.text[strspn(line.text, " \t\r")];) {
        const char *v;
        if ((v = value_of(&line, "FORMAT=")) && !text_starts_with(v, format))
            return FAIL(err, STATUS_BAD_SCENE, "%s is not in the format %s", name, format);
        if ((v = value_of(&line, "EXPOSURE=")) && !undo_factor(&v, &all))
            return FAIL(err, STATUS_BAD_SCENE, "%s has an EXPOSURE that is not a positive number", name);
        if ((v = value_of(&line, "COLORCORR=")) &&
            !(undo_factor(&v, &gain->x) && undo_factor(&v, &gain->y) && undo_factor(&v, &gain->z)))
            return FAIL(err, STATUS_BAD_SCENE, "%s has a COLORCORR that is not three positive numbers", name);
    }
    *gain = scale(*gain, all);
    return STATUS_OK;
}

/* Half of a size line, such as "-Y 512". */
typedef struct {
    bool is_upright, runs_back; /* along Y; and from the bottom or from the right */
    int count;
} hdr_axis;

static bool take_axis(const char **text, hdr_axis *out)
{
    const char *at = *text + strspn(*text, " \t");
    if ((at[0] != '+' && at[0] != '-') || (at[1] != 'X' && at[1] != 'Y')) return false;
    char *end;
    long count = strtol(at + 2, &end, 10);
    if (count < 1 || count > MAX_SIDE) return false;
    *out = (hdr_axis){at[1] == 'Y', (at[1] == 'Y') == (at[0] == '+'), (int)count};
    *text = end;
    return true;
}

static void lay_out(hdr_axis axis, ptrdiff_t step, hdr_image *out)
{
    *(axis.is_upright ? &out->height : &out->width) = axis.count;
    *(axis.is_upright ? &out->down : &out->right) = axis.runs_back ? -step : step;
    if (axis.runs_back) out->top_left += step * (axis.count - 1);
}

static bool take_size(span *rest, hdr_axis *rows, hdr_axis *columns)
{
    header_line line;
    const char *text = line.text;
    return take_line(rest, &line) && take_axis(&text, rows) && take_axis(&text, columns) &&
           rows->is_upright != columns->is_upright;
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

/* The old coding, of which flat pixels are a case: (1, 1, 1, n) repeats the last pixel, and the n of each
 * such mark that follows is a higher digit of the count. */
static bool take_pixels(span *rest, const uint8_t *first, uint8_t *out, size_t width)
{
    const uint8_t *end = out + 4 * width;
    for (int shift = 0; out < end; skip(rest, 4)) {
        if (rest->size < 4) return false;
        if (memcmp(rest->data, "\1\1\1", 3) != 0) {
            memcpy(out, rest->data, 4);
            out += 4, shift = 0;
            continue;
        }
        size_t count = (size_t)rest->data[3] << shift;
        if (out == first || shift > 16 || count > (size_t)(end - out) / 4) return false;
        for (; count > 0; count--, out += 4) memcpy(out, out - 4, 4);
        shift += 8;
    }
    return true;
}

static bool take_row(span *rest, uint8_t *pixels, size_t row, size_t width)
{
    const uint8_t mark[4] = {2, 2, (uint8_t)(width >> 8), (uint8_t)width};
    uint8_t *out = pixels + 4 * width * row;
    if (width < 8 || rest->size < sizeof mark || memcmp(rest->data, mark, sizeof mark) != 0)
        return take_pixels(rest, pixels, out, width);
    skip(rest, sizeof mark);
    for (int channel = 0; channel < 4; channel++)
        if (!take_runs(rest, out + channel, width)) return false;
    return true;
}

status hdr_decode(span file, const char *name, const scene_limits *limits, hdr_image *out, error *err)
{
    hdr_axis rows, columns;
    *out = (hdr_image){0};
    if (!span_starts_with(file, "#?"))
        return FAIL(err, STATUS_BAD_SCENE, "%s is not a Radiance .hdr file", name);
    TRY(take_header(&file, name, &out->gain, err));
    if (!take_size(&file, &rows, &columns))
        return FAIL(err, STATUS_BAD_SCENE,
                    "%s does not give its size as \"-Y height +X width\" or the like, each from 1 to %d",
                    name, MAX_SIDE);
    lay_out(rows, columns.count, out);
    lay_out(columns, 1, out);

    size_t count = (size_t)rows.count * (size_t)columns.count;
    TRY(limit_check(limits, LIMIT_IMAGE_PIXELS, name, (int64_t)count, err));
    if (file.size / 4 < (size_t)rows.count) return FAIL(err, STATUS_BAD_SCENE, "%s is cut short", name);
    out->pixels = allocate(uint8_t, 4 * count);
    if (!out->pixels) return FAIL_MEMORY(err);
    for (int y = 0; y < rows.count; y++)
        if (!take_row(&file, out->pixels, (size_t)y, (size_t)columns.count))
            return FAIL(err, STATUS_BAD_SCENE, "%s is cut short or damaged at row %d", name, y);
    return STATUS_OK;
}
