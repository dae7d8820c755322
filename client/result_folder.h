/* A result folder that appears whole or not at all. It is built out of sight, then renamed into place. The
 * only files that this deletes are an earlier result's, and only if they are as their bake wrote them. */
#pragma once
#include "client/display.h"
#include "client/interrupt.h"
#include "client/paths.h"

typedef struct {
    const char *name; /* as the user gave it */
    path_place target;
    char scratch[PATH_MAX]; /* hidden, and on the target's file system */
    char draft[PATH_MAX];   /* inside scratch: put the files here */
    undo on_interrupt;
} result_folder;

/* Call it first. It refuses a target unless that is missing, or empty, or an earlier result with nothing
 * added or changed. Borrows `name`. */
status result_folder_check(result_folder *f, const char *name, error *err);

/* Refuses a target that holds something which the bake needs, and which the user knows as `name`. */
status result_folder_spare(const result_folder *f, const path_place *needed, const char *name, error *err);

/* Makes the draft. From here on *f must not move, and needs closing even after a failure. */
status result_folder_open(result_folder *f, error *err);

/* Puts the draft in the target's place, making the target's missing parents. Files that have appeared or
 * changed in the target since the check move in with it. */
status result_folder_commit(result_folder *f, display *d, error *err);

/* Removes a draft that was not committed, or the result that it replaced. */
void result_folder_close(result_folder *f);
