/* The farm's queue: a NATS JetStream work queue of orders. Only broker.c knows of NATS. Every call blocks,
 * for a few seconds at most, and a broker is for one thread at a time.
 *
 * Each server has a stream, in which each worker has a consumer. An order is a message such as
 * "take ASSIGNMENT", whose subject is beambake.FARM.orders.WORKER. */
#pragma once
#include "server/farm/protocol.h"

/* All but the URL are paths, or NULL. */
typedef struct {
    char *url; /* which may hold a user and a password, or a token, and so is never shown */
    char *credentials, *ca, *cert, *key;
} broker_access;

/* Refuses what is wrong on its face, without connecting. */
status broker_check_access(const broker_access *access, error *err);

/* Set `access` and zero the rest. It connects when first used, and again when it must. STATUS_USAGE is for a
 * wrong flag, or a password or certificate that is refused. */
typedef struct {
    const broker_access *access;
    struct broker_link *link;
} broker;

status broker_connect(broker *b, error *err); /* unless it has */
void broker_close(broker *b);

/* The server's side. The first makes the queue, if it is not there. */
status broker_prepare(broker *b, const job_id *farm, error *err);
status broker_send(broker *b, const job_id *farm, const farm_order *order, error *err);

/* A worker's side. The first makes the worker's consumer, unless that is known to be there. */
status broker_join(broker *b, const job_id *farm, const job_id *worker, error *err);
status broker_receive(broker *b, int64_t wait_ms, farm_order *out, bool *found, error *err);
