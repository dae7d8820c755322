/* A result folder that appears whole or not at all. It is built out of sight, then renamed into place. */
#pragma once
#include "client/interrupt.h"

#include <limits.h>

typedef struct {
    const char *name;       /* as the user gave it */
    char target[PATH_MAX];  /* absolute, without symbolic links */
    char scratch[PATH_MAX]; /* hidden, and on the target's file system */
    char draft[PATH_MAX];   /* inside scratch: put the files here */
    undo on_interrupt;
} result_folder;

/* Refuses a target unless it is missing, or empty, or an earlier result with nothing added.
 * Borrows `name`. *f must not move, and needs closing even after a failure. */
status result_folder_open(result_folder *f, const char *name, error *err);

/* Puts the draft in the target's place, making the target's missing parents. */
status result_folder_commit(result_folder *f, error *err);

/* Removes a draft that was not committed, or the result that it replaced. */
void result_folder_close(result_folder *f);
