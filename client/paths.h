/* Where a path really leads. */
#pragma once
#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

void path_copy(char to[PATH_MAX], const char *from);

/* Cuts the last name off a path, in place. */
void path_go_up(char path[PATH_MAX]);

/* Like realpath, errno and all, but the path's end need not exist, and may be a link to what does not. */
bool path_resolve(const char *given, char out[PATH_MAX]);

/* A folder can have two resolved paths, through a bind mount or where case is overlooked. So it is known by
 * its inode too. Each `stat` is zeros for what does not exist. */
typedef struct {
    char path[PATH_MAX]; /* resolved */
    struct stat self, parent;
} path_place;

bool path_locate(const char *given, path_place *out); /* Fails as path_resolve does. */

/* Whether it is the folder, or inside it. */
bool path_is_within(const path_place *it, const path_place *folder);
