/* Pages as OpenEXR files: half-float RGB or RGBA, ZIP-compressed. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/pool.h"
#include "core/base/progress.h"
#include "core/io/image/page.h"

/* The file holds lux / *intensity. That is 1 unless the page is too bright for half floats, or so dim that
 * they would lose precision; it is always a power of two, so scaling by it rounds nothing. A page that is
 * not finite is refused. The bytes are the same on any number of threads. On failure *out is empty.
 * `rows` advances by a step for each row. With `alpha` it has that channel too: its red, or 0 if it is empty.
 * All four must then be from 0 to 1, and are not scaled.
 */
status exr_encode(const page *p, const page *alpha, pool *threads, progress *rows, bytes *out,
                  double *intensity, error *err);

/* Reads such a file back. On failure *out is empty. */
status exr_decode(span file, double intensity, page *out, error *err);

/* One of R, G, B and A, counted from 0, as a grey page. On failure *out is empty. */
status exr_decode_channel(span file, double intensity, int channel, page *out, error *err);

typedef struct {
    int width, height;
    bool is_grey; /* it has the channel Y, in place of R, G and B */
} exr_outline;

/* Checks the header of anyone's EXR. A bad one is STATUS_BAD_SCENE, with a message that starts with `name`.
 */
status exr_read_outline(span file, const char *name, exr_outline *out, error *err);
