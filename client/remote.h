/* beambaked's API, from the client's side. A job is the server's JSON object: the caller owns one that it
 * is given, which is NULL on failure. */
#pragma once
#include "client/display.h"
#include "client/options.h"
#include "host/http_client.h"

/* A client for the server that the options name. It borrows both arguments, and sends nothing yet. */
http_client remote_connect(const client_options *o, display *d);

/* Sends the scene, packed with the files that it names, unless the server has it already. */
status remote_upload(http_client *server, const char *scene_path, display *d, digest *id, error *err);

/* Sends the files that the settings name, and makes them name those by their ids instead. */
status remote_upload_named(http_client *server, settings *s, display *d, error *err);

typedef struct {
    digest scene_id;
    const settings *settings; /* as remote_upload_named has left them */
    json_t *edits;            /* or NULL */
    const char *label;
    int priority;
} job_order;

/* *job is set while interrupts are held, so an undo that reads it never misses a job. */
status remote_submit(http_client *server, const job_order *order, json_t **job, error *err);

status remote_job(http_client *server, const char *id, json_t **job, error *err);
status remote_cancel(http_client *server, const char *id, error *err);

/* Appends at most `limit` jobs, newest first, to the array `jobs`. `state` may be NULL for all. */
status remote_list(http_client *server, const char *state, size_t limit, json_t *jobs, error *err);

/* Shows a job's progress and warnings until it ends, however it ends, reconnecting if need be. */
status remote_watch(http_client *server, const char *id, display *d, json_t **job, error *err);

/* What the same bake would have returned here: STATUS_OK if the ended job is done. */
status remote_outcome(const json_t *job, error *err);

/* Puts a done job's files in an existing folder, and checks them against their manifest. Pages that the
 * folder `earlier` has already are copied from there. */
status remote_download(http_client *server, const json_t *job, const char *folder, const char *earlier,
                       display *d, error *err);
