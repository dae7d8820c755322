/* The farm's queue: a NATS JetStream work queue, which sees to leases, redelivery and the limit on that.
 * Only broker.c knows of NATS. Every call blocks, for a few seconds at most.
 *
 * Each server has a stream, and in it a consumer for its build. A task is an empty message, whose subject is
 * beambake.FARM.BUILD.RUN.STEP.PART. A worker can therefore be handed only tasks of its own build. */
#pragma once
#include "server/farm/task_id.h"

enum { BROKER_DELIVERIES = 5 };

/* All but the URL are paths, or NULL. */
typedef struct {
    char *url; /* which may hold a user and a password, or a token, and so is never shown */
    char *credentials, *ca, *cert, *key;
} broker_access;

/* Refuses what is wrong on its face, without connecting. */
status broker_check_access(const broker_access *access, error *err);

typedef struct broker broker;

/* STATUS_USAGE is for what trying again will not cure, such as a wrong password. After it has connected, a
 * broker reconnects by itself. *out is NULL on failure. */
status broker_connect(const broker_access *access, broker **out, error *err);
void broker_free(broker *b); /* Accepts NULL. */

/* The server's side. */

/* Makes the queue if need be, and listens for tasks that have exhausted their deliveries. It may be called
 * again. */
status broker_prepare(broker *b, const job_id *farm, int64_t lease_ms, error *err);

/* Queues a task, unless *was_there. */
status broker_offer(broker *b, const task_id *t, bool *was_there, error *err);
status broker_withdraw(broker *b, const job_id *run, error *err); /* its tasks; with NULL, everyone's */

/* Whether no task is waiting or out on lease. Any that is still there has had all its deliveries. */
status broker_is_idle(broker *b, bool *out, error *err);
bool broker_next_exhausted(broker *b, task_id *out); /* from an advisory that NATS has sent */

/* A worker's side. It holds one task at a time. */

status broker_join(broker *b, const job_id *farm, error *err);
status broker_take(broker *b, int64_t wait_ms, task_id *out, bool *found, error *err);

/* These may be called from another thread, and do nothing if no task is held. If NATS misses one, the task is
 * delivered again, which is harmless. */
void broker_renew(broker *b);
void broker_finish(broker *b);
void broker_give_back(broker *b);
