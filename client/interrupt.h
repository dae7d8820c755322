/* Tidies up after Ctrl-C, SIGTERM and SIGHUP, and then lets the signal end the process.
 *
 * A thread waits for the signals. So an undo may call anything, and runs at once however busy the bake
 * is. A second signal ends the process without waiting for it. */
#pragma once
#include "core/base/error.h"

typedef struct undo {
    void (*run)(void *context); /* on the waiting thread, while the others go on */
    void *context;
    struct undo *next;
} undo;

/* An undo that removes the folder at a path, even if a bake is still adding files to it. */
void interrupt_remove_folder(void *path);

/* Call it before any other thread starts. */
status interrupt_start(error *err);

/* An interrupt waits while it is held. If one has begun, interrupt_hold never returns. */
void interrupt_hold(void);
void interrupt_release(void);

/* Call these two while holding. Undos are borrowed, and run newest first. */
void interrupt_add(undo *u);
void interrupt_remove(undo *u); /* It need not have been added. */
