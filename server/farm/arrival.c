#include "server/farm/arrival.h"

#include "host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

/* With the part that completes it, a block fits half a mebibyte. */
enum { BLOCK_BYTES = 448 << 10 };

struct arrival {
    path name; /* a template until the first write, and empty once it is placed */
    int fd;
    size_t size;
    XXH3_state_t *hash;
    bytes gathered;
};

static status fail_on_disk(error *err)
{
    return FAIL(err, STATUS_INTERNAL, "cannot store the result: %s", strerror(errno));
}

status arrival_create(const data_folder *folder, arrival **out, error *err)
{
    arrival *a = *out = allocate(arrival, 1);
    if (!a) return FAIL_MEMORY(err);
    *a = (arrival){folder_upload_template(folder), .fd = -1, .hash = XXH3_createState()};
    if (!a->hash) return FAIL_MEMORY(err);
    XXH3_64bits_reset(a->hash);
    return STATUS_OK;
}

void arrival_free(arrival *a)
{
    if (!a) return;
    if (a->fd >= 0 && *a->name.text) unlink(a->name.text);
    if (a->fd >= 0) close(a->fd);
    XXH3_freeState(a->hash);
    array_free(&a->gathered);
    free(a);
}

status arrival_gather(arrival *a, span part, error *err)
{
    return bytes_append(&a->gathered, part.data, part.size) ? STATUS_OK : FAIL_MEMORY(err);
}

bool arrival_has_block(const arrival *a) { return a->gathered.count >= BLOCK_BYTES; }

status arrival_write(arrival *a, error *err)
{
    span block = span_of(&a->gathered);
    if (a->fd < 0) a->fd = mkostemp(a->name.text, O_CLOEXEC);
    if (a->fd < 0 || !descriptor_write(a->fd, block)) return fail_on_disk(err);
    XXH3_64bits_update(a->hash, block.data, block.size);
    a->size += block.size, a->gathered.count = 0;
    return STATUS_OK;
}

size_t arrival_size(const arrival *a) { return a->size; }
file_checksum arrival_checksum(const arrival *a) { return checksum_text(XXH3_64bits_digest(a->hash)); }

status arrival_place(arrival *a, const path *target, error *err)
{
    if (rename(a->name.text, target->text) != 0) return fail_on_disk(err);
    a->name.text[0] = '\0';
    return STATUS_OK;
}
