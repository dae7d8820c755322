/* libspng refuses a PNG for faults that browsers overlook, in chunks that its pixels hardly depend on. */
#pragma once
#include "core/base/bytes.h"

/* Appends the file without its metadata, and with no more palette or transparency than its pixels can use.
 * Its header must be sound; any other damage is left for the decoder to find. False if memory runs out. */
bool png_keep_pixel_chunks(span file, bytes *out);
