#include "core/base/record.h"

#include <string.h>

bool record_end(record *r)
{
    bool whole = !r->failed && r->read == r->content.count;
    array_free(&r->content);
    return whole;
}

static bool has_left(record *r, size_t count, size_t item_size)
{
    r->failed = r->failed || count > (r->content.count - r->read) / item_size;
    return !r->failed;
}

void record_bytes(record *r, void *data, size_t size)
{
    if (!r->reading) {
        r->failed = r->failed || !bytes_append(&r->content, data, size);
    } else if (has_left(r, size, 1) && size > 0) {
        memcpy(data, r->content.items + r->read, size);
        r->read += size;
    }
}

void record_flag(record *r, bool *flag)
{
    uint8_t byte = *flag;
    record_value(r, byte);
    if (r->reading) *flag = byte != 0;
}

void record_block(record *r, void *pointer, size_t count, size_t item_size)
{
    void *block;
    if (r->reading) {
        block = has_left(r, count, item_size) ? malloc(count * item_size + 1) : NULL;
        memcpy(pointer, &block, sizeof block);
        r->failed |= !block;
    } else {
        memcpy(&block, pointer, sizeof block);
    }
    if (block) record_bytes(r, block, count * item_size);
}

void record_counted(record *r, void *pointer, size_t *count, size_t *capacity, size_t item_size)
{
    size_t stated = *count;
    record_value(r, stated);
    record_block(r, pointer, stated, item_size);
    if (r->reading && !r->failed) *count = *capacity = stated;
}
