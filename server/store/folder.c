#include "server/store/folder.h"

#include "server/worker/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

struct data_folder {
    char root[PATH_MAX - 256]; /* leaves room for the longest path below it */
    int lock;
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

path folder_result(const data_folder *f, const job_id *id)
{
    path p;
    snprintf(p.text, sizeof p.text, "%s/results/%s", f->root, id->hex);
    return p;
}

path folder_result_file(const data_folder *f, const job_id *id, const char *name)
{
    path p;
    snprintf(p.text, sizeof p.text, "%s/results/%s/%s", f->root, id->hex, name);
    return p;
}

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
    f->lock = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (f->lock >= 0 && flock(f->lock, LOCK_EX | LOCK_NB) == 0) return STATUS_OK;
    if (errno == EWOULDBLOCK) return FAIL(err, STATUS_USAGE, "another beambaked is using %s", root);
    return FAIL(err, STATUS_INTERNAL, "cannot use %s: %s", root, strerror(errno));
}

status folder_open(const char *root, data_folder **out, error *err)
{
    data_folder *f = *out = allocate(data_folder, 1);
    if (!f) return FAIL_MEMORY(err);
    f->lock = -1;
    status st = lock(f, root, err);
    if (st == STATUS_OK) return st;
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

bool folder_find_scene(const data_folder *f, const digest *id, scene_info *out)
{
    struct stat info;
    if (stat(folder_scene(f, id).text, &info) != 0) return false;
    *out = (scene_info){info.st_size, timestamp_of(info.st_mtim)};
    return true;
}

int64_t folder_scene_bytes(const data_folder *f)
{
    int64_t total = 0;
    DIR *scenes = opendir(inside(f, "scenes").text);
    if (!scenes) return 0;
    for (const struct dirent *entry; (entry = readdir(scenes));) {
        digest id;
        scene_info info;
        if (scene_id_parse(entry->d_name, &id) && folder_find_scene(f, &id, &info)) total += info.size;
    }
    closedir(scenes);
    return total;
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

status folder_create_result(const data_folder *f, const job_id *id, error *err)
{
    folder_remove_result(f, id);
    TRY(create_folder(folder_result(f, id).text, err));
    return folder_sync(inside(f, "results").text, err);
}

/* What cannot be removed now is tried again by the next sweep. */
void folder_remove_result(const data_folder *f, const job_id *id)
{
    error ignored;
    tree_remove(folder_result(f, id).text, &ignored);
}

void folder_sweep_results(const data_folder *f, bool (*is_wanted)(void *context, const job_id *id),
                          void *context)
{
    DIR *results = opendir(inside(f, "results").text);
    if (!results) return;
    for (const struct dirent *entry; (entry = readdir(results));) {
        job_id id;
        if (job_id_parse(entry->d_name, &id) && !is_wanted(context, &id)) folder_remove_result(f, &id);
    }
    closedir(results);
}
