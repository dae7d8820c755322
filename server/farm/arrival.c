#include "server/farm/arrival.h"

#include "host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

struct arrival {
    int fd;
    path name; /* empty once it is placed */
    size_t size;
    XXH3_state_t *hash;
};

static status fail_on_disk(error *err)
{
    return FAIL(err, STATUS_INTERNAL, "cannot store the result: %s", strerror(errno));
}

status arrival_open(const data_folder *folder, arrival **out, error *err)
{
    arrival *a = *out = allocate(arrival, 1);
    if (!a) return FAIL_MEMORY(err);
    *a = (arrival){.fd = -1, .name = folder_upload_template(folder), .hash = XXH3_createState()};
    if (!a->hash) return FAIL_MEMORY(err);
    XXH3_64bits_reset(a->hash);
    a->fd = mkostemp(a->name.text, O_CLOEXEC);
    return a->fd >= 0 ? STATUS_OK : fail_on_disk(err);
}

void arrival_free(arrival *a)
{
    if (!a) return;
    if (a->fd >= 0 && *a->name.text) unlink(a->name.text);
    if (a->fd >= 0) close(a->fd);
    XXH3_freeState(a->hash);
    free(a);
}

status arrival_write(arrival *a, span part, error *err)
{
    if (!file_write_all(a->fd, part)) return fail_on_disk(err);
    XXH3_64bits_update(a->hash, part.data, part.size);
    a->size += part.size;
    return STATUS_OK;
}

size_t arrival_size(const arrival *a) { return a->size; }
file_checksum arrival_checksum(const arrival *a) { return checksum_text(XXH3_64bits_digest(a->hash)); }

status arrival_sync(const arrival *a, error *err)
{
    return fsync(a->fd) == 0 ? STATUS_OK : fail_on_disk(err);
}

status arrival_place(arrival *a, const path *target, error *err)
{
    if (rename(a->name.text, target->text) != 0) return fail_on_disk(err);
    a->name.text[0] = '\0';
    return STATUS_OK;
}
