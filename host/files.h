/* Whole files and trees. A failed system call is STATUS_INTERNAL, with the path and the system's reason. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"

#include <limits.h>

/* Whether an errno is a disk's or a quota's way of saying that it is full. */
bool error_means_no_room(int number);

bool descriptor_write(int fd, span content); /* all of it, or false with errno */

/* "folder/name". */
status path_join(char out[PATH_MAX], const char *folder, const char *name, error *err);

/* Appends the file's content to *out, which the caller releases even after a failure. */
status file_read(const char *path, bytes *out, error *err);

/* Is shown what has been read so far, and the least size of the whole. Its refusal ends the reading. */
typedef struct {
    status (*check)(const void *context, span start, size_t size, error *err);
    const void *context;
} file_gate;

status file_read_through(const char *path, const file_gate *gate, bytes *out, error *err); /* likewise */

status file_write(const char *folder, const char *name, span content, error *err); /* and does not sync it */

/* Writes "folder/.name.part", syncs it and renames it, so that "folder/name" is whole or absent. */
status file_publish(const char *folder, const char *name, span content, error *err);

/* Makes a folder and its parents, where they are missing. False, with errno, if it cannot. */
bool folder_make(const char *path);

/* Makes the folder's list of names outlast a power cut. */
status folder_sync(const char *path, error *err);

/* Removes a file, or a folder and all that is in it, following no symbolic link. It need not exist. */
status tree_remove(const char *path, error *err);
