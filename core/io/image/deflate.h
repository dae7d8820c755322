/* A quick zlib compressor for rows of filtered pixels. The same input gives the same bytes everywhere. */
#pragma once
#include "core/base/bytes.h"

#define DEFLATE_STRIDES 2

/* Appends a zlib stream of the data, which is not empty. It looks for repeats only of the byte before, and of
 * those that are `strides` before: at the same pixel of another channel or row. False if memory runs out. */
bool deflate_rows(span data, const size_t strides[DEFLATE_STRIDES], bytes *out);
