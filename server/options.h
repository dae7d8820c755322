/* beambaked's flags, each of which can also come from a BEAMBAKED_* variable. A flag wins. */
#pragma once
#include "core/base/error.h"
#include "server/farm/broker.h"
#include "server/queue/rules.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char *listen;     /* HOST:PORT */
    char *data, *web; /* folders */
    queue_rules queue;
    int64_t max_upload_bytes;
    int64_t max_queued_jobs;
    int64_t max_connections, idle_seconds;
    int64_t max_request_kib, max_request_depth; /* of a request's JSON */
    char *token_file, *tls_cert, *tls_key;      /* paths, or NULL */
    char *host_names;                           /* separated by commas, or NULL */
    bool allow_anonymous;
    bool show_version;

    broker_access nats; /* its URL is NULL without a farm */
    int64_t lease_ms;
    bool is_worker;
    char *server, *ca_file; /* a worker's, or NULL */
} server_options;

/* Prints the help and exits if asked to. Call options_free afterwards, even on failure. */
status options_parse(int argc, const char **argv, server_options *out, error *err);
void options_free(server_options *o);
