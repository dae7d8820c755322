/* A worker's calls to its server. They block, and what they bring has been checked against its hash. */
#pragma once
#include "host/http_client.h"
#include "server/child/blob.h"
#include "server/farm/task_id.h"

typedef struct {
    http_client http;
    char worker[80]; /* its name in the server's log */
} farm_client;

/* Why the last call failed, if it was for one of these. */
bool farm_client_run_is_over(const farm_client *c);
bool farm_client_task_is_unwanted(const farm_client *c);

typedef struct {
    job_id id;
    char build[64];
    int64_t lease_ms;
} farm_info;

status farm_client_get_info(farm_client *c, farm_info *out, error *err);

/* The caller owns *out, which is NULL on failure. */
status farm_client_get_run(farm_client *c, const job_id *run, json_t **out, error *err);
status farm_client_get_step(farm_client *c, const job_id *run, uint32_t step, json_t **out, error *err);

/* Both put it in the folder under its name, unless it is there. A scene's time of change is its last use. */
status farm_client_fetch_scene(farm_client *c, const job_id *run, const digest *id, const char *folder,
                               error *err);
status farm_client_fetch_blob(farm_client *c, const job_id *run, const blob_name *name, const char *folder,
                              error *err);

/* Says that we are at the task; or with a cause, that we have given it up. */
status farm_client_report(farm_client *c, const task_id *t, status failure, const error *cause, error *err);
status farm_client_send_result(farm_client *c, const task_id *t, const blob_name *name, const char *folder,
                               error *err);
