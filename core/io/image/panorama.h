/* A sky's file: Radiance or OpenEXR, known by its content and trusted in nothing. It is given row by row,
 * so that a large OpenEXR one takes little memory. */
#pragma once
#include "core/io/image/exr_codec.h"
#include "core/io/image/hdr.h"

typedef struct {
    int width, height;
    vec3 *row; /* as last read: finite, and not negative */

    const char *name;
    hdr_image hdr;
    exr_codec *exr; /* or NULL */
    bool is_grey;
} panorama;

/* Borrows the file and the name. A bad file is STATUS_BAD_SCENE, with a message that starts with the name.
 * Either way the caller closes *out. */
status panorama_open(span file, const char *name, const scene_limits *limits, panorama *out, error *err);
status panorama_read(panorama *p, int y, error *err); /* The top row is 0. */
void panorama_close(panorama *p);
