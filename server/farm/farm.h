/* The server's side of a farm: its runs, and keeping the queue in step with what they want.
 *
 *     leader -> run -> farm -> broker -> NATS -> worker -> helper
 *               run <- routes <-  HTTP  <- worker
 */
#pragma once
#include "server/farm/broker.h"
#include "server/farm/run.h"

typedef struct farm farm;

/* Borrows `access`. It fails if NATS refuses us, and not if NATS is away: jobs then wait. `data` is the data
 * folder, which keeps the farm's id. */
status farm_start(uv_loop_t *loop, const broker_access *access, int64_t lease_ms, const char *data,
                  farm **out, error *err);

/* Free it after the loop has ended. Both accept NULL. */
void farm_stop(farm *f);
void farm_free(farm *f);

/* As child_start, for a bake whose work the workers do. */
status farm_lead(farm *f, const child_task *task, const child_observer *observer, child **out, error *err);

const job_id *farm_id(const farm *f);
farm_run *farm_find_run(const farm *f, const job_id *id); /* or NULL; good until the loop turns */
