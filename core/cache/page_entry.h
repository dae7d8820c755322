/* A page's file, which a cache keeps by the page's texels so that it need not be compressed again. */
#pragma once
#include "core/base/pool.h"
#include "core/base/progress.h"
#include "core/cache/cache.h"
#include "core/image/page.h"

typedef enum { PAGE_EXR, PAGE_PNG } page_format;

typedef struct {
    bytes content;
    double intensity; /* lux for a texel of 1 */
    digest sha256;
} page_file;

/* `c` may be NULL. An EXR takes a step for each row. Whether or not it fails, the caller frees the content.
 */
status page_file_make(const page *p, page_format format, cache *c, pool *threads, progress *rows,
                      page_file *out, error *err);
