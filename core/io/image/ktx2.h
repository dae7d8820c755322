/* Pages as KTX 2.0 files: E5B9G9R9, compressed with Zstandard. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/pool.h"
#include "core/io/image/page.h"

/* The file holds the page, which is nowhere negative, divided by *intensity. The bytes are the same on any
 * number of threads. On failure *out is empty. */
status ktx2_encode(const page *p, int mip_levels, pool *threads, bytes *out, double *intensity, error *err);
