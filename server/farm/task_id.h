/* What the server and its workers agree on. */
#pragma once
#include "core/exec/work_share.h"
#include "server/job.h"

#define BLOB_HEADER "Beambake-Blob" /* names the body of a task's result */

/* Names one task. A run is one attempt at one bake, and has a random id as a job does. */
typedef struct {
    job_id run;
    shared_task task;
} task_id;

typedef struct {
    char text[24];
} task_name; /* STEP.PART */

task_name task_name_of(shared_task task);
bool task_parse(const char *text, shared_task *out);

/* How often a worker tells NATS and the server that it is still at its task. */
int64_t heartbeat_ms(int64_t lease_ms);
