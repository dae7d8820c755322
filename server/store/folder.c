#include "server/store/folder.h"

#include "host/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SPARE_BYTES = 1 << 20 }; /* enough to end or delete some twenty jobs */
enum { LOCK_TRIES = 50, LOCK_PAUSE_US = 10000 };

struct data_folder {
    char root[PATH_MAX - 256]; /* leaves room for the longest path below it */
    int lock;
    uint64_t identity;
};

static path inside(const data_folder *f, const char *name)
{
    path p;
    snprintf(p.text, sizeof p.text, "%s/%s", f->root, name);
    return p;
}

path folder_database(const data_folder *f) { return inside(f, "jobs.sqlite"); }
path folder_upload_template(const data_folder *f) { return inside(f, "uploads/body-XXXXXX"); }

path folder_scene(const data_folder *f, const digest *id)
{
    path p;
    snprintf(p.text, sizeof p.text, "%s/scenes/%s", f->root, id->hex);
    return p;
}

path folder_result(const data_folder *f, const bake_id *id)
{
    path p;
    snprintf(p.text, sizeof p.text, "%s/results/%s", f->root, id->hex);
    return p;
}

path folder_cache(const data_folder *f) { return inside(f, "cache"); }
path folder_children(const data_folder *f) { return inside(f, "beambake-work"); }

path folder_tiles(const data_folder *f, const bake_id *id)
{
    char name[64];
    snprintf(name, sizeof name, "beambake-work/%s", id->hex);
    return inside(f, name);
}

path folder_result_file(const data_folder *f, const bake_id *id, const char *name)
{
    path p;
    snprintf(p.text, sizeof p.text, "%s/results/%s/%s", f->root, id->hex, name);
    return p;
}

static int open_folder(const char *name) { return open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC); }

static status create_folder(const char *name, error *err)
{
    if (mkdir(name, 0700) == 0 || errno == EEXIST) return STATUS_OK;
    return FAIL(err, STATUS_INTERNAL, "cannot create %s: %s", name, strerror(errno));
}

static status create_with_parents(char *name, error *err)
{
    for (char *slash = name; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(name, 0777); /* if this matters, the last step fails too */
        *slash = '/';
    }
    return create_folder(name, err);
}

static status lock(data_folder *f, const char *root, error *err)
{
    if (snprintf(f->root, sizeof f->root, "%s", root) >= (int)sizeof f->root)
        return FAIL(err, STATUS_USAGE, "--data is too long");
    TRY(create_with_parents(f->root, err));
    f->lock = open_folder(root);
    /* If a server is killed as it starts a bake, the child holds the lock for a moment longer. */
    for (int tries = 1; f->lock >= 0; tries++) {
        if (flock(f->lock, LOCK_EX | LOCK_NB) == 0) return STATUS_OK;
        if (errno != EWOULDBLOCK || tries == LOCK_TRIES) break;
        usleep(LOCK_PAUSE_US);
    }
    if (errno == EWOULDBLOCK) return FAIL(err, STATUS_USAGE, "another beambaked is using %s", root);
    return FAIL(err, STATUS_INTERNAL, "cannot use %s: %s", root, strerror(errno));
}

/* By its inode's number, and its time of birth if the file system keeps that. */
static uint64_t identify(int folder)
{
    struct statx info = {0};
    statx(folder, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &info);
    uint64_t born_ns = (uint64_t)info.stx_btime.tv_sec * 1000000000 + info.stx_btime.tv_nsec;
    return (info.stx_mask & STATX_BTIME ? born_ns : 0) ^ info.stx_ino;
}

uint64_t folder_identity(const data_folder *f) { return f->identity; }

status folder_open(const char *root, data_folder **out, error *err)
{
    data_folder *f = *out = allocate(data_folder, 1);
    if (!f) return FAIL_MEMORY(err);
    f->lock = -1;
    status st = lock(f, root, err);
    if (st == STATUS_OK) {
        f->identity = identify(f->lock);
        return st;
    }
    folder_close(f);
    *out = NULL;
    return st;
}

void folder_close(data_folder *f)
{
    if (f && f->lock >= 0) close(f->lock);
    free(f);
}

/* Only names such as ours: --data may have been pointed at a folder that holds other things. */
static void drop_unfinished_uploads(const data_folder *f)
{
    DIR *uploads = opendir(inside(f, "uploads").text);
    if (!uploads) return;
    for (const struct dirent *entry; (entry = readdir(uploads));)
        if (fnmatch("body-??????", entry->d_name, 0) == 0) unlinkat(dirfd(uploads), entry->d_name, 0);
    closedir(uploads);
}

status folder_prepare(const data_folder *f, error *err)
{
    drop_unfinished_uploads(f);
    TRY(create_folder(inside(f, "uploads").text, err));
    TRY(create_folder(inside(f, "scenes").text, err));
    TRY(create_folder(inside(f, "results").text, err));
    return folder_sync(f->root, err);
}

/* A scene's last use is its inode's time of change, which reading it, as a backup does, leaves alone. */
bool folder_find_scene(const data_folder *f, const digest *id, scene_info *out)
{
    struct stat info;
    if (stat(folder_scene(f, id).text, &info) != 0) return false;
    *out = (scene_info){*id, info.st_size, timestamp_of(info.st_mtim), timestamp_of(info.st_ctim)};
    return true;
}

static pthread_mutex_t expiry_lock = PTHREAD_MUTEX_INITIALIZER;

bool folder_use_scene(const data_folder *f, const digest *id)
{
    static const struct timespec times[] = {{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}};
    pthread_mutex_lock(&expiry_lock);
    bool found = utimensat(AT_FDCWD, folder_scene(f, id).text, times, 0) == 0 || errno != ENOENT;
    pthread_mutex_unlock(&expiry_lock);
    return found;
}

bool folder_expire_scene(const data_folder *f, const scene_info *listed)
{
    scene_info now;
    pthread_mutex_lock(&expiry_lock);
    bool removed = folder_find_scene(f, &listed->id, &now) &&
                   strcmp(now.used_at.text, listed->used_at.text) == 0 &&
                   unlink(folder_scene(f, &listed->id).text) == 0;
    pthread_mutex_unlock(&expiry_lock);
    return removed;
}

status folder_list_scenes(const data_folder *f, scene_list *out, error *err)
{
    DIR *scenes = opendir(inside(f, "scenes").text);
    if (!scenes) return FAIL(err, STATUS_INTERNAL, "cannot list the scenes: %s", strerror(errno));
    bool whole = true;
    for (const struct dirent *entry; whole && (entry = readdir(scenes));) {
        digest id;
        scene_info info;
        if (scene_id_parse(entry->d_name, &id) && folder_find_scene(f, &id, &info))
            whole = array_push(out, info);
    }
    closedir(scenes);
    return whole ? STATUS_OK : FAIL_MEMORY(err);
}

status folder_sync_scenes(const data_folder *f, error *err)
{
    return folder_sync(inside(f, "scenes").text, err);
}

status folder_remove_scene(const data_folder *f, const digest *id, error *err)
{
    if (unlink(folder_scene(f, id).text) == 0) return folder_sync_scenes(f, err);
    return FAIL(err, STATUS_INTERNAL, "cannot remove the scene: %s", strerror(errno));
}

status folder_create_result(const data_folder *f, const bake_id *id, error *err)
{
    folder_remove_result(f, id);
    return create_folder(folder_result(f, id).text, err);
}

static bool sync_files(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] == '.') continue;
        int fd = openat(dirfd(folder), entry->d_name, O_RDONLY | O_CLOEXEC);
        bool is_synced = fd >= 0 && fsync(fd) == 0;
        if (fd >= 0) close(fd);
        if (!is_synced) return false;
    }
    return true;
}

status folder_sync_result(const data_folder *f, const bake_id *id, error *err)
{
    DIR *result = opendir(folder_result(f, id).text);
    status st = result && sync_files(result)
                    ? folder_sync(folder_result(f, id).text, err)
                    : FAIL(err, STATUS_INTERNAL, "cannot sync the result: %s", strerror(errno));
    if (result) closedir(result);
    return st == STATUS_OK ? folder_sync(inside(f, "results").text, err) : st;
}

/* A download has a shared lock on its result's folder. Such a folder is not removed but set aside, under a
 * name that its inode makes unique, and whoever releases it last removes it. */

/* A child that is being started shares the descriptor, so closing alone may not unlock it. */
static void unlock_and_close(int fd)
{
    flock(fd, LOCK_UN);
    close(fd);
}

static path set_aside_as(const data_folder *f, const bake_id *id, int result)
{
    struct stat info = {0};
    fstat(result, &info);
    path p;
    snprintf(p.text, sizeof p.text, "%s/results/%s.%ju", f->root, id->hex, (uintmax_t)info.st_ino);
    return p;
}

/* What cannot be removed now is tried again by the next sweep. */
static void remove_or_set_aside(const data_folder *f, const bake_id *id, const char *name)
{
    error ignored;
    int fd = open_folder(name);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        rename(name, set_aside_as(f, id, fd).text);
    else
        tree_remove(name, &ignored);
    if (fd >= 0) unlock_and_close(fd);
}

void folder_remove_result(const data_folder *f, const bake_id *id)
{
    remove_or_set_aside(f, id, folder_result(f, id).text);
}

int folder_hold_result(const data_folder *f, const bake_id *id)
{
    int fd = open_folder(folder_result(f, id).text);
    if (fd >= 0) flock(fd, LOCK_SH | LOCK_NB); /* without it, a download can at worst be cut */
    return fd;
}

void folder_release_result(const data_folder *f, const bake_id *id, int held)
{
    path aside = set_aside_as(f, id, held);
    unlock_and_close(held);
    remove_or_set_aside(f, id, aside.text);
}

bool folder_has_lost_result(const data_folder *f, const job_record *done)
{
    const char *name;
    for (size_t i = 0; (name = job_file_name(done, i)); i++)
        if (access(folder_result_file(f, &done->bake, name).text, F_OK) != 0 && errno == ENOENT) return true;
    return false;
}

static bool is_set_aside(const char *name)
{
    int size = 0;
    sscanf(name, "%*32[0-9a-f].%*[0-9]%n", &size);
    return strcspn(name, ".") == sizeof(bake_id) - 1 && size > 0 && !name[size];
}

void folder_sweep_results(const data_folder *f, bool (*is_wanted)(void *context, const bake_id *id),
                          void *context)
{
    path parent = inside(f, "results");
    DIR *results = opendir(parent.text);
    if (!results) return;
    for (const struct dirent *entry; (entry = readdir(results));) {
        bake_id id;
        path name;
        error ignored;
        if (is_set_aside(entry->d_name) &&
            path_join(name.text, parent.text, entry->d_name, &ignored) == STATUS_OK)
            tree_remove(name.text, &ignored);
        else if (bake_id_parse(entry->d_name, &id) && !is_wanted(context, &id))
            folder_remove_result(f, &id);
    }
    closedir(results);
}

disk_space folder_measure_disk(const data_folder *f) { return disk_measure(f->root); }

void folder_keep_spare(const data_folder *f)
{
    if (disk_measure(f->root).free_bytes < 2LL * SPARE_BYTES) return;
    int fd = open(inside(f, "spare").text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) return;
    if (posix_fallocate(fd, 0, SPARE_BYTES) != 0) folder_spend_spare(f);
    close(fd);
}

bool folder_spend_spare(const data_folder *f) { return unlink(inside(f, "spare").text) == 0; }
