/* What an editor is sent while a rebake goes on: the tiles whose light differs from the baker's last result.
 * docs/http-api.md has their format. */
#pragma once
#include "core/base/bytes.h"
#include "core/io/manifest.h"

typedef struct {
    page all, direct; /* lux. The second is empty if there was no other light */
    double intensity; /* of its EXR file */
    bool *is_sent;    /* for each tile: whether an editor may be showing other light there */
} base_page;

/* The last result. Zeroed, there is none. */
typedef struct {
    ARRAY(base_page) pages;
    json_t *hashes; /* of their EXR files */
} stream_base;

/* Takes over both pages, the second of which may be empty. False if memory runs out. */
bool stream_base_add(stream_base *b, page *all, page *direct, const manifest_image *exr);
void stream_base_free(stream_base *b); /* Leaves it zeroed. */

/* Appends the tiles of one page that an editor needs in order to show `lux`. If that is only direct light,
 * the base's other light is added to it. False if memory runs out. */
bool stream_add_tiles(stream_base *b, size_t number, const page *lux, bool is_direct, bytes *out);
