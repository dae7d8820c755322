#include "server/disk.h"

#include <sys/statvfs.h>

disk_space disk_measure(const char *path)
{
    struct statvfs disk;
    if (statvfs(path, &disk) != 0) return (disk_space){0};
    return (disk_space){(int64_t)(disk.f_bavail * disk.f_frsize), (int64_t)(disk.f_blocks * disk.f_frsize)};
}
