/* Pages as DDS files of BC6H blocks. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/pool.h"
#include "core/io/image/page.h"

/* The file holds the page divided by *intensity. Only a page of directions is signed. The bytes are the same
 * on any number of threads. On failure *out is empty. */
status dds_encode(const page *p, bool is_signed, int mip_levels, pool *threads, bytes *out, double *intensity,
                  error *err);
