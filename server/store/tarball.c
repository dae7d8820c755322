/* The archive's size is known before any of it is made, so a client can tell a cut download from a whole one.
 * For that it is not compressed, which costs little: lightmaps are compressed already. */
#include "server/store/tarball.h"

#include "server/store/stored_gzip.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_BYTES = 64 * 1024, PIECE_BYTES = 256 * 1024 };

/* In GNU's format a file of any size has one record for its header, if its name is this short. */
enum { RECORD_BYTES = 512, END_RECORDS = 2 };
_Static_assert(PLAIN_NAME_MAX <= 100, "a longer name takes more records");

struct tarball {
    const data_folder *folder;
    const job_record *job;
    int result; /* its folder, held */
    struct archive *archive;
    stored_gzip gzip;
    size_t next_file;
    int fd;     /* of the file that is going in, or -1 between files */
    bytes *out; /* during tarball_read */
    bool begun;
};

/* What libarchive writes while an unfinished archive is freed goes nowhere. */
static la_ssize_t collect(struct archive *archive, void *context, const void *data, size_t size)
{
    tarball *t = context;
    if (!t->out) return (la_ssize_t)size;
    bool fits = (int64_t)size <= t->gzip.size - t->gzip.written;
    if (fits && stored_gzip_write(&t->gzip, (span){data, size}, t->out)) return (la_ssize_t)size;
    archive_set_error(archive, EIO, "%s", fits ? "out of memory" : "a file has grown");
    return -1;
}

static status fail(tarball *t, error *err)
{
    const char *cause = archive_error_string(t->archive);
    return FAIL(err, STATUS_INTERNAL, "cannot write the archive: %s", cause ? cause : "unknown cause");
}

static status begin(tarball *t, error *err)
{
    t->begun = true;
    bool ok = archive_write_set_format_gnutar(t->archive) == ARCHIVE_OK &&
              archive_write_set_bytes_per_block(t->archive, 0) == ARCHIVE_OK &&
              archive_write_open(t->archive, t, NULL, collect, NULL) == ARCHIVE_OK;
    return ok ? STATUS_OK : fail(t, err);
}

static status begin_file(tarball *t, const char *name, error *err)
{
    struct stat info;
    t->fd = openat(t->result, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (t->fd < 0 || fstat(t->fd, &info) != 0)
        return FAIL(err, STATUS_INTERNAL, "cannot read %s: %s", name, strerror(errno));
    struct archive_entry *entry = archive_entry_new();
    if (!entry) return FAIL_MEMORY(err);
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, S_IFREG | 0644);
    archive_entry_set_size(entry, info.st_size);
    archive_entry_set_mtime(entry, info.st_mtime, 0);
    int code = archive_write_header(t->archive, entry);
    archive_entry_free(entry);
    return code == ARCHIVE_OK ? STATUS_OK : fail(t, err);
}

static status continue_file(tarball *t, error *err)
{
    uint8_t block[BLOCK_BYTES];
    ssize_t size = read(t->fd, block, sizeof block);
    if (size < 0) return FAIL(err, STATUS_INTERNAL, "cannot read a result file: %s", strerror(errno));
    if (size > 0) return archive_write_data(t->archive, block, size) == size ? STATUS_OK : fail(t, err);
    close(t->fd);
    t->fd = -1;
    return STATUS_OK;
}

static status step(tarball *t, bool *ended, error *err)
{
    if (!t->begun) return begin(t, err);
    if (t->fd >= 0) return continue_file(t, err);
    const char *name = job_file_name(t->job, t->next_file++);
    if (name) return begin_file(t, name, err);
    *ended = true;
    if (archive_write_close(t->archive) != ARCHIVE_OK) return fail(t, err);
    return t->gzip.written == t->gzip.size
               ? STATUS_OK
               : FAIL(err, STATUS_INTERNAL, "cannot write the archive: a file has shrunk");
}

status tarball_read(tarball *t, bytes *out, bool *ended, error *err)
{
    status st = STATUS_OK;
    *ended = false;
    t->out = out;
    while (st == STATUS_OK && !*ended && out->count < PIECE_BYTES) st = step(t, ended, err);
    t->out = NULL;
    return st;
}

static status hold_and_measure(tarball *t, error *err)
{
    t->result = folder_hold_result(t->folder, &t->job->bake);
    if (t->result < 0) return FAIL(err, STATUS_INTERNAL, "cannot read the result: %s", strerror(errno));
    int64_t records = END_RECORDS;
    const char *name;
    for (size_t i = 0; (name = job_file_name(t->job, i)); i++) {
        struct stat info;
        if (fstatat(t->result, name, &info, AT_SYMLINK_NOFOLLOW) != 0)
            return FAIL(err, STATUS_INTERNAL, "cannot read %s: %s", name, strerror(errno));
        records += 1 + (info.st_size + RECORD_BYTES - 1) / RECORD_BYTES;
    }
    t->gzip.size = records * RECORD_BYTES;
    return STATUS_OK;
}

status tarball_open(const data_folder *folder, const job_record *j, tarball **out, error *err)
{
    tarball *t = *out = allocate(tarball, 1);
    if (!t) return FAIL_MEMORY(err);
    *t = (tarball){.folder = folder, .job = j, .result = -1, .archive = archive_write_new(), .fd = -1};
    status st = t->archive ? hold_and_measure(t, err) : FAIL_MEMORY(err);
    if (st == STATUS_OK) return st;
    tarball_free(t);
    *out = NULL;
    return st;
}

int64_t tarball_size(const tarball *t) { return stored_gzip_size(t->gzip.size); }

void tarball_free(tarball *t)
{
    if (!t) return;
    if (t->fd >= 0) close(t->fd);
    if (t->result >= 0) folder_release_result(t->folder, &t->job->bake, t->result);
    archive_write_free(t->archive);
    free(t);
}
