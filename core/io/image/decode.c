/* Each reader checks the size that the header states, and goes on to the pixels only if it is asked to. */
#include "core/io/image/decode.h"

#include "core/io/image/png_chunks.h"

#include <errno.h>
#include <setjmp.h>
#include <spng.h>
#include <stdio.h>
#include <string.h>
#include <webp/decode.h>

#include <jpeglib.h> /* after stdio.h, which it needs */

#include <jerror.h> /* after jpeglib.h, likewise */

#define MAX_JPEG_SCANS 100 /* encoders write about ten, and each is a pass over the whole image */

static status accept_size(uint32_t width, uint32_t height, bool decode, bitmap *out, error *err)
{
    if (width > BITMAP_MAX_SIDE || height > BITMAP_MAX_SIDE)
        return FAIL(err, STATUS_LIMIT, "it is %u by %u pixels, over the limit of %d a side", width, height,
                    BITMAP_MAX_SIDE);
    *out = (bitmap){(int)width, (int)height, decode ? allocate(rgba8, (size_t)width * height) : NULL};
    return decode && !out->pixels ? FAIL_MEMORY(err) : STATUS_OK;
}

static size_t byte_count(const bitmap *b) { return (size_t)b->width * (size_t)b->height * sizeof(rgba8); }

static status check_png(int code, error *err)
{
    return code ? FAIL_READING(err, "it is a damaged PNG (%s)", spng_strerror(code)) : STATUS_OK;
}

static status run_png(spng_ctx *png, span file, bool decode, bitmap *out, error *err)
{
    struct spng_ihdr header;
    TRY(check_png(spng_set_png_buffer(png, file.data, file.size), err));
    TRY(check_png(spng_get_ihdr(png, &header), err));
    TRY(accept_size(header.width, header.height, decode, out, err));
    if (!decode) return STATUS_OK;
    return check_png(spng_decode_image(png, out->pixels, byte_count(out), SPNG_FMT_RGBA8, SPNG_DECODE_TRNS),
                     err);
}

static status read_strict_png(span file, bool decode, bitmap *out, error *err)
{
    spng_ctx *png = spng_ctx_new(0);
    status st = png ? run_png(png, file, decode, out, err) : FAIL_MEMORY(err);
    spng_ctx_free(png);
    return st;
}

static status read_png(span file, bool decode, bitmap *out, error *err)
{
    TRY(read_strict_png(file, false, out, err));
    if (!decode) return STATUS_OK;
    bytes bare = {0};
    status st = png_keep_pixel_chunks(file, &bare) ? read_strict_png(span_of(&bare), true, out, err)
                                                   : FAIL_MEMORY(err);
    array_free(&bare);
    return st;
}

/* libjpeg reports failure by calling a function that must not return. */
typedef struct {
    struct jpeg_decompress_struct state;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr monitor;
    jmp_buf escape;
    bool lacks_end_marker;
    char fault[JMSG_LENGTH_MAX];
} jpeg_reader;

static void give_up(j_common_ptr state)
{
    jpeg_reader *r = state->client_data;
    r->errors.format_message(state, r->fault);
    longjmp(r->escape, 1);
}

/* Lost pixels get only a warning, whose level is negative. These lose none. */
static void heed_warning(j_common_ptr state, int level)
{
    jpeg_reader *r = state->client_data;
    if (level >= 0) return;
    switch (r->errors.msg_code) {
    case JWRN_JPEG_EOF: r->lacks_end_marker = true; break; /* a scan that is cut short gets another too */
    case JWRN_ADOBE_XFORM:
    case JWRN_BOGUS_PROGRESSION:
    case JWRN_EXTRANEOUS_DATA:
    case JWRN_JFIF_MAJOR:
    case JWRN_NOT_SEQUENTIAL: break;
    default: give_up(state);
    }
}

/* A file may be cut between two scans. In arithmetic coding nothing shows where it was cut. */
static bool has_every_scan(const struct jpeg_decompress_struct *state)
{
    for (int c = 0; c < state->num_components; c++) {
        if (!state->comp_info[c].quant_table) return false;
        for (int k = 0; state->progressive_mode && k < DCTSIZE2; k++)
            if (state->coef_bits[c][k] != 0) return false;
    }
    return !state->arith_code;
}

static void count_scans(j_common_ptr state)
{
    jpeg_reader *r = state->client_data;
    if (r->state.input_scan_number <= MAX_JPEG_SCANS) return;
    snprintf(r->fault, sizeof r->fault, "more than %d scans", MAX_JPEG_SCANS);
    longjmp(r->escape, 1);
}

static status run_jpeg(jpeg_reader *r, span file, bool decode, bitmap *out, error *err)
{
    if (setjmp(r->escape)) return FAIL_READING(err, "it is a damaged JPEG (%s)", r->fault);
    jpeg_create_decompress(&r->state);
    r->state.progress = &r->monitor;
    jpeg_mem_src(&r->state, file.data, file.size);
    jpeg_read_header(&r->state, TRUE);
    if (r->state.jpeg_color_space == JCS_CMYK || r->state.jpeg_color_space == JCS_YCCK)
        return FAIL(err, STATUS_BAD_SCENE, "it is a CMYK JPEG, and only RGB and grey ones are read");
    TRY(accept_size(r->state.image_width, r->state.image_height, decode, out, err));
    if (!decode) return STATUS_OK;

    r->state.out_color_space = JCS_EXT_RGBA;
    r->state.dct_method = JDCT_ISLOW; /* the one that gives the same bits on every CPU */
    jpeg_start_decompress(&r->state);
    while (r->state.output_scanline < r->state.output_height) {
        JSAMPROW row = (JSAMPROW)(out->pixels + (size_t)r->state.output_scanline * (size_t)out->width);
        jpeg_read_scanlines(&r->state, &row, 1);
    }
    if (r->lacks_end_marker && !has_every_scan(&r->state))
        return FAIL(err, STATUS_BAD_SCENE, "it is a damaged JPEG (cut short)");
    return STATUS_OK;
}

static status read_jpeg(span file, bool decode, bitmap *out, error *err)
{
    jpeg_reader r = {.monitor.progress_monitor = count_scans};
    r.state.err = jpeg_std_error(&r.errors);
    r.state.client_data = &r;
    r.errors.error_exit = give_up;
    r.errors.emit_message = heed_warning;
    status st = run_jpeg(&r, file, decode, out, err);
    jpeg_destroy_decompress(&r.state);
    return st;
}

static status read_webp(span file, bool decode, bitmap *out, error *err)
{
    int width, height;
    if (WebPGetInfo(file.data, file.size, &width, &height)) {
        TRY(accept_size((uint32_t)width, (uint32_t)height, decode, out, err));
        if (!decode || WebPDecodeRGBAInto(file.data, file.size, (uint8_t *)out->pixels, byte_count(out),
                                          width * (int)sizeof(rgba8)))
            return STATUS_OK;
    }
    return FAIL_READING(err, "it is a damaged or animated WebP");
}

static bool has_signature(span file, size_t offset, const char *signature)
{
    size_t size = strlen(signature);
    return file.size >= offset + size && memcmp(file.data + offset, signature, size) == 0;
}

static status read_any(span file, bool decode, bitmap *out, error *err)
{
    *out = (bitmap){0};
    errno = 0;
    status st = has_signature(file, 0, "\x89PNG")        ? read_png(file, decode, out, err)
                : has_signature(file, 0, "\xFF\xD8\xFF") ? read_jpeg(file, decode, out, err)
                : has_signature(file, 8, "WEBP")
                    ? read_webp(file, decode, out, err)
                    : FAIL(err, STATUS_BAD_SCENE, "it is not a PNG, JPEG or WebP file");
    if (st != STATUS_OK) bitmap_free(out);
    return st;
}

status bitmap_measure(span file, bitmap *out, error *err) { return read_any(file, false, out, err); }
status bitmap_decode(span file, bitmap *out, error *err) { return read_any(file, true, out, err); }
