#include "tests/support/small_disk.h"

#include "tests/support/process.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static bool put_text(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    return file && (fputs(text, file) >= 0) & (fclose(file) == 0);
}

bool small_disk_mount(const char *folder, int mib)
{
    short_text user = format_text("0 %d 1", getuid()), group = format_text("0 %d 1", getgid());
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && put_text("/proc/self/setgroups", "deny") &&
           put_text("/proc/self/uid_map", user.text) && put_text("/proc/self/gid_map", group.text) &&
           mount("small", folder, "tmpfs", 0, format_text("size=%dm", mib).text) == 0;
}

void small_disk_unmount(const char *folder) { assert_int_equal(umount2(folder, MNT_DETACH), 0); }

void small_disk_fill(const char *file, int spared_kib)
{
    int fd = open(file, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    expect(fd >= 0, "cannot open %s", file);
    struct statvfs disk;
    struct stat info;
    for (int tries = 0; tries < 100 && fstatvfs(fd, &disk) == 0 && fstat(fd, &info) == 0; tries++) {
        off_t extra = (off_t)(disk.f_bavail * disk.f_frsize) - ((off_t)spared_kib << 10);
        /* Others may be writing too, and then the whole of it is refused. */
        if (extra <= 0 || fallocate(fd, 0, info.st_size, extra) == 0) break;
    }
    close(fd);
}
