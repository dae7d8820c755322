/* beambaked worker: takes whole jobs from the farm's queue, bakes each in a confined child, and sends the
 * result to its server. One thread runs a loop, and whatever blocks is done on libuv's pool.
 *
 *     worker -> inbox -> NATS                 orders
 *            -> presence -> server            check-ins
 *            -> errand -> baking -> child     each assignment, from its task to its ending
 *                      -> courier -> server
 *                      -> shelf               the scenes and the cache that it keeps */
#pragma once
#include "server/child/child.h"
#include "server/farm/broker.h"

/* All borrowed. A text that the user did not give is NULL. */
typedef struct {
    const broker_access *nats;
    const char *server, *token_file, *ca_file;
    const char *data; /* a folder */
    int threads;
    child_limits limits;
    int64_t cache_mb; /* 0 for the default */
    int64_t open_ms;  /* for which an idle child is kept */
} worker_setup;

/* Returns only for a wrong flag, or for credentials that are refused at the start. SIGTERM and SIGINT give
 * its jobs back, and end the process. */
status worker_serve(const worker_setup *setup, error *err);
