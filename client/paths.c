#include "client/paths.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void path_copy(char to[PATH_MAX], const char *from) { snprintf(to, PATH_MAX, "%s", from); }

void path_go_up(char path[PATH_MAX])
{
    char *slash = strrchr(path, '/');
    if (slash)
        slash[slash == path] = '\0';
    else
        path_copy(path, ".");
}

static bool join(char out[PATH_MAX], const char *folder, const char *name)
{
    if (snprintf(out, PATH_MAX, "%s/%s", folder, name) < PATH_MAX) return true;
    errno = ENAMETOOLONG;
    return false;
}

bool path_resolve(const char *given, char out[PATH_MAX])
{
    if (realpath(given, out)) return true;
    if (errno != ENOENT) return false; /* A circle of links is ELOOP, so the recursion ends. */

    char path[PATH_MAX], above[PATH_MAX], parent[PATH_MAX], link[PATH_MAX] = "";
    path_copy(path, given);
    for (size_t size = strlen(path); size > 1 && path[size - 1] == '/';) path[--size] = '\0';
    const char *name = basename(path);
    /* The current folder has been removed, or the path backs out of a folder that is not there. */
    if (strcmp(path, ".") == 0 || strcmp(name, "..") == 0) return false;

    path_copy(above, path);
    path_go_up(above);
    if (strcmp(name, ".") == 0) return path_resolve(above, out);
    if (!path_resolve(above, parent)) return false;
    if (readlink(path, link, sizeof link - 1) < 0) return join(out, parent, name);
    return link[0] == '/' ? path_resolve(link, out) : join(path, parent, link) && path_resolve(path, out);
}

bool path_locate(const char *given, path_place *out)
{
    if (!path_resolve(given, out->path)) return false;
    char parent[PATH_MAX];
    path_copy(parent, out->path);
    path_go_up(parent);
    if (stat(out->path, &out->self) != 0) out->self = (struct stat){0};
    if (stat(parent, &out->parent) != 0) out->parent = (struct stat){0};
    return true;
}

bool path_is_within(const path_place *it, const path_place *folder)
{
    if (folder->self.st_ino && it->parent.st_ino == folder->self.st_ino &&
        it->parent.st_dev == folder->self.st_dev)
        return true;
    size_t size = strlen(folder->path);
    return strncmp(it->path, folder->path, size) == 0 && (it->path[size] == '/' || it->path[size] == '\0');
}
