/* A worker's calls to its server. They block, and what they bring has been checked against its hash. */
#pragma once
#include "host/http_client.h"
#include "server/child/blob.h"
#include "server/farm/ticket.h"

typedef struct {
    http_client http;
    char worker[80]; /* its name in the server's log */
} uplink;

/* Why the last call failed, if it was for one of these. */
bool uplink_run_is_over(const uplink *u);
bool uplink_task_is_unwanted(const uplink *u);

typedef struct {
    job_id id;
    char build[64];
    int64_t lease_ms;
} farm_terms;

status uplink_get_terms(uplink *u, farm_terms *out, error *err);

/* The caller owns *out, which is NULL on failure. */
status uplink_get_brief(uplink *u, const job_id *run, json_t **out, error *err);
status uplink_get_step(uplink *u, const job_id *run, uint32_t step, json_t **out, error *err);

/* Both put it in the folder under its name, unless it is there. A scene's time of change is its last use. */
status uplink_fetch_scene(uplink *u, const job_id *run, const digest *id, const char *folder, error *err);
status uplink_fetch_blob(uplink *u, const job_id *run, const blob_name *name, const char *folder, error *err);

/* Says that we are at the task; or with a cause, that we have given it up. */
status uplink_note(uplink *u, const ticket *t, status failure, const error *cause, error *err);
status uplink_send_result(uplink *u, const ticket *t, const blob_name *name, const char *folder, error *err);
