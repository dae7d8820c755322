/* beambaked worker: takes tasks from the queue, and has confined helpers do them. */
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
} worker_setup;

/* Returns only for what waiting will not cure, such as a wrong token. SIGTERM and SIGINT end the process, and
 * give its task back. */
status worker_serve(const worker_setup *setup, error *err);
