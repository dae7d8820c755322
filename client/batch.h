/* The scenes of one command, which share a display and a connection. Each succeeds or fails by itself.
 *
 *     batch_open;  batch_run for each step, such as queueing and then fetching;  batch_close */
#pragma once
#include "client/interrupt.h"
#include "client/remote.h"
#include "client/scene_names.h"

typedef struct {
    const char *operand; /* a scene's path, or for `fetch` a job's id */
    scene_name name;
    status st; /* of the step that failed, after which it takes no more */
    error err;
    json_t *job;    /* that batch_submit made, for as long as an interrupt should cancel it */
    json_t *answer; /* an object, which a step sets for --json */
} batch_item;

typedef struct {
    const client_options *options;
    json_t *edits; /* or NULL */
    display display;
    http_client server;
    batch_item *items;
    size_t count;
    void *context; /* for the steps */

    settings sent; /* with their files named by id, once `has_sent` */
    bool has_sent;
    undo cancel;
} scene_batch;

/* A file that is named twice counts once. *b must not move, and needs closing only after success. */
status batch_open(scene_batch *b, const client_options *o, const char *const *operands, size_t count,
                  error *err);

/* Whether the user named several scenes, even if they are one file. */
bool batch_has_many(const scene_batch *b);

/* Takes each item that has not failed through one step. */
void batch_run(scene_batch *b, status (*step)(scene_batch *b, batch_item *item, error *err));

/* Fails an item outside its own step. */
void batch_fail(scene_batch *b, batch_item *item, status st, const error *why);

/* A step that uploads a scene and queues its job. */
status batch_submit(scene_batch *b, batch_item *item, error *err);

/* From now on, an interrupt leaves its job alone. */
void batch_release_job(batch_item *item);

/* Prints the answers, and returns the status of the first item that failed. */
status batch_close(scene_batch *b, error *err);
