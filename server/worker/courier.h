/* A worker's calls to its server. They block, and one courier is for one thread at a time. A failure of the
 * call itself, as against one of this machine, is STATUS_SERVER. */
#pragma once
#include "host/http_client.h"
#include "server/job.h"

#include <stdatomic.h>

typedef struct {
    http_client http;
    atomic_bool is_recalled; /* any thread may set it, to break off a download */
} courier;

/* The caller owns *out, which is NULL on failure. */
status courier_check_in(courier *c, const job_id *worker, const char *json, json_t **out, error *err);
status courier_get_task(courier *c, const job_id *assignment, json_t **out, error *err);

/* Appends it to *out, and checks it against its id. */
status courier_get_upload(courier *c, const job_id *assignment, const digest *id, bytes *out, error *err);

status courier_report(courier *c, const job_id *assignment, const char *json, error *err);
status courier_send_file(courier *c, const job_id *assignment, const char *folder, const char *name,
                         error *err);
status courier_send_tiles(courier *c, const job_id *assignment, const char *stem, const char *light,
                          error *err);

/* Whether the last call failed for a token, a certificate or a URL that is wrong. */
bool courier_was_refused(const courier *c);
