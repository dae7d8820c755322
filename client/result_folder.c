#include "client/result_folder.h"

#include "client/manifest.h"
#include "host/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REFUSE(err, f, format, ...)                                                                          \
    FAIL(err, STATUS_USAGE, "cannot put the result in %s: " format, (f)->name, __VA_ARGS__)

static void copy_path(char to[PATH_MAX], const char *from) { snprintf(to, PATH_MAX, "%s", from); }

/* Cuts the last name off a path, in place. */
static void go_up(char path[PATH_MAX])
{
    char *slash = strrchr(path, '/');
    if (slash)
        slash[slash == path] = '\0';
    else
        copy_path(path, ".");
}

static bool join(char out[PATH_MAX], const char *folder, const char *name)
{
    if (snprintf(out, PATH_MAX, "%s/%s", folder, name) < PATH_MAX) return true;
    errno = ENAMETOOLONG;
    return false;
}

/* Like realpath, errno and all, but the path's end need not exist, and may be a link to what does not. */
static bool resolve(const char *given, char out[PATH_MAX])
{
    if (realpath(given, out)) return true;
    if (errno != ENOENT) return false; /* A circle of links is ELOOP, so the recursion ends. */

    char path[PATH_MAX], above[PATH_MAX], parent[PATH_MAX], link[PATH_MAX] = "";
    copy_path(path, given);
    for (size_t size = strlen(path); size > 1 && path[size - 1] == '/';) path[--size] = '\0';
    const char *name = basename(path);
    /* The current folder has been removed, or the path backs out of a folder that is not there. */
    if (strcmp(path, ".") == 0 || strcmp(name, "..") == 0) return false;

    copy_path(above, path);
    go_up(above);
    if (strcmp(name, ".") == 0) return resolve(above, out);
    if (!resolve(above, parent)) return false;
    if (readlink(path, link, sizeof link - 1) < 0) return join(out, parent, name);
    return link[0] == '/' ? resolve(link, out) : join(path, parent, link) && resolve(path, out);
}

/* `files` is NULL if the folder has no manifest, and then nothing in it is a result's. */
static status check_entries(const result_folder *f, DIR *folder, const json_t *files, error *err)
{
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0) continue;
        struct stat info;
        bool plain = fstatat(dirfd(folder), name, &info, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(info.st_mode);
        if (!plain || !json_object_get(files, name))
            return REFUSE(err, f, "it holds %s, which is not part of an earlier result", name);
    }
    return STATUS_OK;
}

/* A file is a result's if the manifest beside it says so. Its name alone proves nothing: a user's only
 * copy of a level may well be called scene.glb. */
static status check_contents(const result_folder *f, error *err)
{
    json_t *manifest;
    TRY(manifest_load(f->target, &manifest, err));
    json_t *files = manifest ? manifest_files(manifest) : NULL;
    bool has_memory = files || !manifest;
    json_decref(manifest);
    if (!has_memory) return FAIL_MEMORY(err);

    status st = STATUS_OK;
    DIR *folder = opendir(f->target);
    if (folder) {
        st = check_entries(f, folder, files, err);
        closedir(folder);
    } else if (errno != ENOENT) {
        st = errno == ENOMEM ? FAIL_MEMORY(err) : REFUSE(err, f, "%s", strerror(errno));
    }
    json_decref(files);
    return st;
}

/* The target will be replaced, not filled, and some folders cannot be. */
static status check_replaceable(const result_folder *f, error *err)
{
    struct statx info;
    if (statx(AT_FDCWD, f->target, 0, STATX_TYPE, &info) != 0) return STATUS_OK;
    if (!S_ISDIR(info.stx_mode)) return REFUSE(err, f, "it is %s", "not a folder");

    char current[PATH_MAX];
    bool is_current = getcwd(current, sizeof current) && strcmp(current, f->target) == 0;
    if (is_current || (info.stx_attributes & STATX_ATTR_MOUNT_ROOT))
        return REFUSE(err, f, "it is %s, which cannot be replaced; name a folder inside it",
                      is_current ? "the current folder" : "a mount point");
    return access(f->target, W_OK) == 0 ? STATUS_OK : REFUSE(err, f, "%s", strerror(errno));
}

static void remove_scratch(void *context)
{
    /* After an interrupt the bake goes on, and may add a file just as the folder is emptied. */
    const result_folder *f = context;
    error ignored;
    for (int tries = 0; tries < 10 && tree_remove(f->scratch, &ignored) != STATUS_OK; tries++) continue;
}

/* It goes in the nearest folder that exists above the target, so a failed bake leaves no new parents. */
static status make_scratch(result_folder *f, error *err)
{
    char above[PATH_MAX], scratch[PATH_MAX];
    copy_path(above, f->target);
    do go_up(above);
    while (access(above, F_OK) != 0 && strcmp(above, "/") != 0);

    TRY(path_join(scratch, above, ".beambake-XXXXXX", err));
    if (!mkdtemp(scratch)) return REFUSE(err, f, "cannot write in %s: %s", above, strerror(errno));
    copy_path(f->scratch, scratch);
    interrupt_add(&f->on_interrupt);

    TRY(path_join(f->draft, scratch, "result", err));
    if (mkdir(f->draft, 0777) == 0) return STATUS_OK;
    return FAIL(err, STATUS_INTERNAL, "cannot make %s: %s", f->draft, strerror(errno));
}

status result_folder_open(result_folder *f, const char *name, error *err)
{
    *f = (result_folder){.name = name, .on_interrupt = {.run = remove_scratch, .context = f}};
    if (!resolve(name, f->target)) return REFUSE(err, f, "%s", strerror(errno));
    TRY(check_contents(f, err));
    TRY(check_replaceable(f, err));
    interrupt_hold();
    status st = make_scratch(f, err);
    interrupt_release();
    return st;
}

static bool make_parents(const char *path)
{
    char parent[PATH_MAX];
    copy_path(parent, path);
    go_up(parent);
    return folder_make(parent);
}

/* Leaves what was at the target inside the scratch folder. */
static bool move_into_place(const result_folder *f)
{
    if (rename(f->draft, f->target) == 0) return true;
    if (errno != ENOTEMPTY && errno != EEXIST) return false;
    if (renameat2(AT_FDCWD, f->draft, AT_FDCWD, f->target, RENAME_EXCHANGE) == 0) return true;

    /* Some file systems, such as NFS, cannot exchange. On those the target is missing for a moment. */
    char aside[PATH_MAX + sizeof "/earlier"];
    snprintf(aside, sizeof aside, "%s/earlier", f->scratch);
    if (rename(f->target, aside) != 0) return false;
    if (rename(f->draft, f->target) == 0) return true;
    int cause = errno;
    rename(aside, f->target);
    errno = cause;
    return false;
}

status result_folder_commit(result_folder *f, error *err)
{
    TRY(folder_sync(f->draft, err));
    TRY(check_contents(f, err)); /* again, since a bake takes a while */
    struct stat earlier;
    if (stat(f->target, &earlier) == 0) chmod(f->draft, earlier.st_mode & ALLPERMS);

    interrupt_hold();
    status st = STATUS_OK;
    if (!make_parents(f->target) || !move_into_place(f))
        st = FAIL(err, STATUS_INTERNAL, "cannot put the result in %s: %s", f->name, strerror(errno));
    interrupt_release();
    return st;
}

void result_folder_close(result_folder *f)
{
    interrupt_hold();
    interrupt_remove(&f->on_interrupt);
    if (f->scratch[0]) remove_scratch(f);
    interrupt_release();
}
