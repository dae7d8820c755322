#include "client/result_folder.h"

#include "client/result_files.h"
#include "host/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define REFUSE(err, f, format, ...)                                                                          \
    FAIL(err, STATUS_USAGE, "cannot put the result in %s: " format, (f)->name, __VA_ARGS__)

/* Checking ----------------------------------------------------------------------------------------------- */

/* What desktops and file servers leave in any folder that they show. */
static bool is_desktop_file(const char *name)
{
    static const char *const patterns[] = {".DS_Store",         "._*",        ".localized",   "Icon\r",
                                           ".AppleDouble",      "Thumbs.db*", "ehthumbs*.db", "desktop.ini",
                                           "*:Zone.Identifier", ".directory", "@eaDir",       ".nfs*",
                                           ".fuse_hidden*"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], name, FNM_CASEFOLD) == 0) return true;
    return false;
}

/* NULL after the last. */
static const char *next_name(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) return entry->d_name;
    return NULL;
}

static status check_entries(const result_folder *f, DIR *folder, const result_files *files, error *err)
{
    for (const char *name; (name = next_name(folder));) {
        file_origin origin = result_files_origin(files, name);
        if (origin == ORIGIN_CHANGED)
            return REFUSE(err, f, "its %s has changed since it was baked; move or delete that file", name);
        if (origin == ORIGIN_OTHER && !is_desktop_file(name))
            return REFUSE(err, f, "it holds %s, which is not part of an earlier result", name);
    }
    return STATUS_OK;
}

static status check_contents(const result_folder *f, error *err)
{
    result_files files;
    TRY(result_files_read(f->target.path, &files, err));
    status st = STATUS_OK;
    DIR *folder = opendir(f->target.path);
    if (folder) {
        st = check_entries(f, folder, &files, err);
        closedir(folder);
    } else if (errno != ENOENT) {
        st = errno == ENOMEM ? FAIL_MEMORY(err) : REFUSE(err, f, "%s", strerror(errno));
    }
    result_files_free(&files);
    return st;
}

/* The target will be replaced, not filled, and some folders cannot be. */
static status check_replaceable(const result_folder *f, error *err)
{
    struct statx info;
    if (statx(AT_FDCWD, f->target.path, 0, STATX_TYPE, &info) != 0) return STATUS_OK;
    if (!S_ISDIR(info.stx_mode)) return REFUSE(err, f, "it is %s", "not a folder");

    char current[PATH_MAX];
    bool is_current = getcwd(current, sizeof current) && strcmp(current, f->target.path) == 0;
    if (is_current || (info.stx_attributes & STATX_ATTR_MOUNT_ROOT))
        return REFUSE(err, f, "it is %s, which cannot be replaced; name a folder inside it",
                      is_current ? "the current folder" : "a mount point");
    return access(f->target.path, W_OK) == 0 ? STATUS_OK : REFUSE(err, f, "%s", strerror(errno));
}

/* The draft goes in the nearest folder that exists above the target, so a failed bake leaves no new parents.
 */
static void find_room(const result_folder *f, char above[PATH_MAX])
{
    path_copy(above, f->target.path);
    do path_go_up(above);
    while (access(above, F_OK) != 0 && strcmp(above, "/") != 0);
}

static status refuse_room(const result_folder *f, const char *above, error *err)
{
    return REFUSE(err, f, "cannot write in %s: %s", above, strerror(errno));
}

status result_folder_check(result_folder *f, const char *name, error *err)
{
    *f = (result_folder){.name = name};
    if (!path_locate(name, &f->target)) return REFUSE(err, f, "%s", strerror(errno));
    TRY(check_contents(f, err));
    TRY(check_replaceable(f, err));
    char above[PATH_MAX];
    find_room(f, above);
    return access(above, W_OK) == 0 ? STATUS_OK : refuse_room(f, above, err);
}

status result_folder_spare(const result_folder *f, const path_place *needed, const char *name, error *err)
{
    if (!path_is_within(needed, &f->target)) return STATUS_OK;
    return REFUSE(err, f, "that would replace %s, which the bake needs", name);
}

/* The draft ---------------------------------------------------------------------------------------------- */

static status make_scratch(result_folder *f, error *err)
{
    char above[PATH_MAX], scratch[PATH_MAX];
    find_room(f, above);
    TRY(path_join(scratch, above, ".beambake-XXXXXX", err));
    if (!mkdtemp(scratch)) return refuse_room(f, above, err);
    path_copy(f->scratch, scratch);
    f->on_interrupt = (undo){.run = interrupt_remove_folder, .context = f->scratch};
    interrupt_add(&f->on_interrupt);

    TRY(path_join(f->draft, scratch, "result", err));
    if (mkdir(f->draft, 0777) == 0) return STATUS_OK;
    return FAIL(err, STATUS_INTERNAL, "cannot make %s: %s", f->draft, strerror(errno));
}

status result_folder_open(result_folder *f, error *err)
{
    interrupt_hold();
    status st = make_scratch(f, err);
    interrupt_release();
    return st;
}

/* Replacing ---------------------------------------------------------------------------------------------- */

static bool make_parents(const char *path)
{
    char parent[PATH_MAX];
    path_copy(parent, path);
    path_go_up(parent);
    return folder_make(parent);
}

/* Leaves what was at the target, if it held anything, where the draft was. */
static bool move_into_place(const result_folder *f)
{
    const char *target = f->target.path;
    if (rename(f->draft, target) == 0) return true;
    if (errno != ENOTEMPTY && errno != EEXIST) return false;
    if (renameat2(AT_FDCWD, f->draft, AT_FDCWD, target, RENAME_EXCHANGE) == 0) return true;

    /* Some file systems, such as NFS, cannot exchange. On those the target is missing for a moment. */
    char aside[PATH_MAX + sizeof "/new"];
    snprintf(aside, sizeof aside, "%s/new", f->scratch);
    if (rename(f->draft, aside) != 0 || rename(target, f->draft) != 0) return false;
    if (rename(aside, target) == 0) return true;
    int cause = errno;
    rename(f->draft, target);
    errno = cause;
    return false;
}

/* From the folder that was replaced. If the result has a file of its name, "a.glb" becomes "kept-1-a.glb". */
static bool keep_file(const result_folder *f, const char *name, display *d)
{
    char from[PATH_MAX], to[PATH_MAX];
    error ignored;
    if (path_join(from, f->draft, name, &ignored) != STATUS_OK ||
        path_join(to, f->target.path, name, &ignored) != STATUS_OK)
        return false;
    struct stat taken;
    for (int n = 1; lstat(to, &taken) == 0; n++)
        if (snprintf(to, sizeof to, "%s/kept-%d-%s", f->target.path, n, name) >= PATH_MAX) return false;
    if (rename(from, to) != 0) return is_desktop_file(name); /* A file server may refuse to move its own. */
    if (strcmp(basename(to), name) != 0)
        display_note(d, "%s/%s was saved during the bake, and is now %s", f->name, name, basename(to));
    return true;
}

/* It looks only once the folder is out of sight, so that no file can arrive afterwards. */
static bool keep_other_files(const result_folder *f, display *d)
{
    DIR *earlier = opendir(f->draft);
    if (!earlier) return errno == ENOENT;
    result_files files;
    error ignored;
    result_files_read(f->draft, &files, &ignored); /* If it fails, every file is kept. */
    bool kept = true;
    for (const char *name; (name = next_name(earlier));)
        if (result_files_origin(&files, name) != ORIGIN_BAKE) kept &= keep_file(f, name, d);
    result_files_free(&files);
    closedir(earlier);
    return kept;
}

static status replace(result_folder *f, display *d, error *err)
{
    if (!make_parents(f->target.path) || !move_into_place(f))
        return FAIL(err, STATUS_INTERNAL, "cannot put the result in %s: %s", f->name, strerror(errno));
    if (keep_other_files(f, d)) return STATUS_OK;
    interrupt_remove(&f->on_interrupt);
    *f->scratch = '\0'; /* so that it stays */
    return FAIL(err, STATUS_INTERNAL,
                "the result is in %s, but files that appeared there during the bake are now in %s", f->name,
                f->draft);
}

status result_folder_commit(result_folder *f, display *d, error *err)
{
    TRY(result_files_record(f->draft, err));
    TRY(folder_sync(f->draft, err));
    struct stat earlier;
    if (stat(f->target.path, &earlier) == 0) chmod(f->draft, earlier.st_mode & ALLPERMS);

    interrupt_hold();
    status st = replace(f, d, err);
    interrupt_release();
    return st;
}

void result_folder_close(result_folder *f)
{
    interrupt_hold();
    interrupt_remove(&f->on_interrupt);
    if (f->scratch[0]) interrupt_remove_folder(f->scratch);
    interrupt_release();
}
