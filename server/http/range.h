/* The Range header (RFC 9110, section 14), for a single range of bytes. */
#pragma once
#include <stdint.h>

typedef struct {
    enum { RANGE_WHOLE, RANGE_PART, RANGE_UNSATISFIABLE } kind;
    uint64_t offset, size;
} byte_range;

/* A header that is NULL, malformed or for several ranges gets the whole file, as the RFC allows. */
byte_range range_parse(const char *header, uint64_t file_size);
