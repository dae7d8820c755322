/* Turns structs into plain bytes and back. One function describes a format for both ways: it names each
 * member in turn, and the record either copies it out or fills it in. After a failure nothing more is done.
 * A zeroed record is for writing. */
#pragma once
#include "core/base/bytes.h"

typedef struct {
    bool reading, failed;
    bytes content;
    size_t read; /* of the content, so far */
} record;

/* Frees the content, and says whether it was all read and was enough. */
bool record_end(record *r);

void record_bytes(record *r, void *data, size_t size);
#define record_value(r, value) record_bytes(r, &(value), sizeof(value))
void record_flag(record *r, bool *flag);

/* `count` items behind a pointer, which reading allocates. Even after a failure, the caller frees it. */
#define record_items(r, items, count) record_block(r, &(items), count, sizeof *(items))
void record_block(record *r, void *pointer, size_t count, size_t item_size);

/* The same for an ARRAY, with its count. Unless that can be read whole, it stays empty. */
#define record_array(r, a) record_counted(r, &(a).items, &(a).count, &(a).capacity, sizeof *(a).items)
void record_counted(record *r, void *pointer, size_t *count, size_t *capacity, size_t item_size);
