#include "server/farm/arrival.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

/* Parts come in some 32 KiB. Writing eight at once takes the kernel less than half the time. */
enum { BUFFER_BYTES = 256 << 10 };

struct arrival {
    FILE *file;
    path name; /* empty unless it is in the uploads folder */
    size_t size;
    XXH3_state_t *hash;
    char buffer[BUFFER_BYTES];
};

static status fail_on_disk(error *err)
{
    return FAIL(err, STATUS_INTERNAL, "cannot store the result: %s", strerror(errno));
}

status arrival_open(const data_folder *folder, arrival **out, error *err)
{
    arrival *a = *out = allocate(arrival, 1);
    if (!a) return FAIL_MEMORY(err);
    if (!(a->hash = XXH3_createState())) return FAIL_MEMORY(err);
    XXH3_64bits_reset(a->hash);
    path name = folder_upload_template(folder);
    int fd = mkostemp(name.text, O_CLOEXEC);
    if (fd < 0) return fail_on_disk(err);
    a->name = name;
    if (!(a->file = fdopen(fd, "w"))) {
        close(fd);
        return FAIL_MEMORY(err);
    }
    setvbuf(a->file, a->buffer, _IOFBF, sizeof a->buffer);
    return STATUS_OK;
}

void arrival_free(arrival *a)
{
    if (!a) return;
    if (*a->name.text) unlink(a->name.text);
    if (a->file) fclose(a->file);
    XXH3_freeState(a->hash);
    free(a);
}

status arrival_write(arrival *a, span part, error *err)
{
    if (fwrite(part.data, 1, part.size, a->file) != part.size) return fail_on_disk(err);
    XXH3_64bits_update(a->hash, part.data, part.size);
    a->size += part.size;
    return STATUS_OK;
}

size_t arrival_size(const arrival *a) { return a->size; }
file_checksum arrival_checksum(const arrival *a) { return checksum_text(XXH3_64bits_digest(a->hash)); }

status arrival_sync(const arrival *a, error *err)
{
    return fflush(a->file) == 0 && fsync(fileno(a->file)) == 0 ? STATUS_OK : fail_on_disk(err);
}

status arrival_place(arrival *a, const path *target, error *err)
{
    if (fflush(a->file) != 0 || rename(a->name.text, target->text) != 0) return fail_on_disk(err);
    a->name.text[0] = '\0';
    return STATUS_OK;
}
