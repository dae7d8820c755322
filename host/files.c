#include "host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FAIL_SYSTEM(err, verb, path)                                                                         \
    (errno == ENOMEM ? FAIL_MEMORY(err)                                                                      \
                     : FAIL(err, STATUS_INTERNAL, "cannot %s %s: %s", verb, path, strerror(errno)))

#define FIRST_READ 65536 /* bytes that a gate sees before there is room for the rest */

bool error_means_no_room(int number) { return number == ENOSPC || number == EDQUOT || number == EFBIG; }

status path_join(char out[PATH_MAX], const char *folder, const char *name, error *err)
{
    if (snprintf(out, PATH_MAX, "%s/%s", folder, name) < PATH_MAX) return STATUS_OK;
    return FAIL(err, STATUS_INTERNAL, "a path is too long: %s/%s", folder, name);
}

static status read_all(int fd, const char *path, const file_gate *gate, bytes *out, error *err)
{
    /* The size is a hint, since a pipe has none. The extra byte leaves room to find the end. */
    struct stat info;
    if (fstat(fd, &info) != 0) return FAIL_SYSTEM(err, "read", path);
    size_t first = out->count, size = (size_t)info.st_size;
    for (size_t room = gate ? FIRST_READ : size + 1;;) {
        if (!array_reserve(out, room)) return FAIL_MEMORY(err);
        ssize_t got = read(fd, out->items + out->count, out->capacity - out->count);
        if (got == 0) return STATUS_OK;
        if (got < 0 && errno != EINTR) return FAIL_SYSTEM(err, "read", path);
        if (got < 0) continue;
        out->count += (size_t)got;
        span start = {out->items + first, out->count - first};
        if (size < start.size) size = start.size;
        if (gate) TRY(gate->check(gate->context, start, size, err));
        room = size - start.size + 1;
    }
}

status file_read_through(const char *path, const file_gate *gate, bytes *out, error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return FAIL_SYSTEM(err, "read", path);
    status st = read_all(fd, path, gate, out, err);
    close(fd);
    return st;
}

status file_read(const char *path, bytes *out, error *err) { return file_read_through(path, NULL, out, err); }

bool descriptor_write(int fd, span content)
{
    for (size_t done = 0; done < content.size;) {
        ssize_t put = write(fd, content.data + done, content.size - done);
        if (put < 0 && errno != EINTR) return false;
        if (put > 0) done += (size_t)put;
    }
    return true;
}

status file_write(const char *folder, const char *name, span content, error *err)
{
    char path[PATH_MAX];
    TRY(path_join(path, folder, name, err));
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    status st = fd >= 0 && descriptor_write(fd, content) ? STATUS_OK : FAIL_SYSTEM(err, "write", path);
    if (fd >= 0) close(fd);
    return st;
}

status file_publish(const char *folder, const char *name, span content, error *err)
{
    char path[PATH_MAX], part[PATH_MAX + sizeof "..part"];
    TRY(path_join(path, folder, name, err));
    snprintf(part, sizeof part, "%s/.%s.part", folder, name);

    int fd = open(part, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (fd < 0) return FAIL_SYSTEM(err, "write", path);
    status st = STATUS_OK;
    if (!descriptor_write(fd, content) || fsync(fd) != 0 || rename(part, path) != 0) {
        st = FAIL_SYSTEM(err, "write", path);
        unlink(part);
    }
    close(fd);
    return st;
}

bool folder_make(const char *path)
{
    if (access(path, F_OK) == 0) return true;
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    const char *parent = dirname(copy);
    return errno == ENOENT && strcmp(parent, path) != 0 && folder_make(parent) &&
           (mkdir(path, 0777) == 0 || errno == EEXIST);
}

status folder_sync(const char *path, error *err)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) return FAIL_SYSTEM(err, "sync", path);
    /* EINVAL comes from a file system that has no such thing to do. */
    status st = fsync(fd) == 0 || errno == EINVAL ? STATUS_OK : FAIL_SYSTEM(err, "sync", path);
    close(fd);
    return st;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    return remove(path) == 0 || errno == ENOENT ? 0 : -1;
}

status tree_remove(const char *path, error *err)
{
    enum { OPEN_FOLDERS_MAX = 16 };
    if (nftw(path, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT)
        return STATUS_OK;
    return FAIL_SYSTEM(err, "remove", path);
}
