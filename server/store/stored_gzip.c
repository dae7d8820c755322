#include "server/store/stored_gzip.h"

#include <zlib.h>

enum { BLOCK_BYTES = 65535, BLOCK_HEADER_BYTES = 5, TRAILER_BYTES = 8 };

static const uint8_t header[] = {0x1f, 0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3}; /* no name or time; Unix */

int64_t stored_gzip_size(int64_t content_size)
{
    int64_t blocks = (content_size + BLOCK_BYTES - 1) / BLOCK_BYTES;
    return (int64_t)sizeof header + blocks * BLOCK_HEADER_BYTES + content_size + TRAILER_BYTES;
}

static bool append_little_endian(bytes *out, uint32_t value, int size)
{
    const uint8_t digits[] = {(uint8_t)value, (uint8_t)(value >> 8), (uint8_t)(value >> 16),
                              (uint8_t)(value >> 24)};
    return bytes_append(out, digits, size);
}

static bool begin_block(const stored_gzip *z, bytes *out)
{
    bool is_last = z->size - z->written <= BLOCK_BYTES;
    uint32_t size = is_last ? (uint32_t)(z->size - z->written) : BLOCK_BYTES;
    return (z->written > 0 || bytes_append(out, header, sizeof header)) &&
           append_little_endian(out, is_last, 1) && append_little_endian(out, size, 2) &&
           append_little_endian(out, ~size, 2);
}

static bool end_file(const stored_gzip *z, bytes *out)
{
    return append_little_endian(out, z->crc, 4) && append_little_endian(out, (uint32_t)z->size, 4);
}

bool stored_gzip_write(stored_gzip *z, span part, bytes *out)
{
    while (part.size > 0) {
        size_t room = BLOCK_BYTES - (size_t)(z->written % BLOCK_BYTES),
               size = part.size < room ? part.size : room;
        if (room == BLOCK_BYTES && !begin_block(z, out)) return false;
        if (!bytes_append(out, part.data, size)) return false;
        z->crc = (uint32_t)crc32_z(z->crc, part.data, size);
        z->written += (int64_t)size;
        part = (span){part.data + size, part.size - size};
        if (z->written == z->size && !end_file(z, out)) return false;
    }
    return true;
}
