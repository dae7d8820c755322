/* A gzip file that does not compress (RFC 1952, with the stored blocks of RFC 1951). Its size follows from
 * that of its content, which zlib does not promise even at level 0. */
#pragma once
#include "core/base/bytes.h"

typedef struct {
    int64_t size; /* of the content, and at least 1. The rest starts as zero */
    int64_t written;
    uint32_t crc;
} stored_gzip;

int64_t stored_gzip_size(int64_t content_size);

/* Takes the next part of the content, which must not go beyond its size. The last part ends the file.
 * False if memory runs out. */
bool stored_gzip_write(stored_gzip *z, span part, bytes *out);
