/* A page's file, which a cache keeps by the page's texels so that it need not be compressed again. */
#pragma once
#include "core/base/pool.h"
#include "core/base/progress.h"
#include "core/exec/cache.h"
#include "core/io/image/page.h"

typedef enum {
    PAGE_EXR,
    PAGE_KTX2,
    PAGE_DDS,
    PAGE_SIGNED_DDS,
    PAGE_PNG, /* this and those after it are PNG files */
    PAGE_RGBM,
    PAGE_VECTOR,
    PAGE_LINEAR,
} page_format;

typedef struct {
    const page *page, *alpha; /* the caller sets these four, and zeroes the rest: see exr_encode */
    page_format format;
    int mip_levels; /* 0 in a format that has none */

    bytes content;
    double intensity; /* what a texel of 1 stands for */
    digest sha256;
    cache_key key;
    bool recalled;
} page_file;

/* Makes several at once, since a hash or a PNG is work for one thread. `c` may be NULL. An EXR takes a step
 * for each row. Whether or not it fails, the caller frees the contents. */
status page_files_make(page_file *files, size_t count, cache *c, pool *threads, progress *rows, error *err);
