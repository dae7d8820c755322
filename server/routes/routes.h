/* The HTTP API, which docs/http-api.md describes. */
#pragma once
#include "server/http/http.h"
#include "server/keyring.h"
#include "server/options.h"
#include "server/scheduler.h"

/* What the routes work with. They read the store, and change jobs only through the scheduler. */
typedef struct {
    const server_options *options;
    keyring keys;
    data_folder *folder;
    store *store;
    scheduler *scheduler;
    farm *farm; /* or NULL */
} service;

http_handler routes_handler(const service *s); /* borrows it */

typedef struct {
    const char *method, *pattern; /* NULL past the last route */
    bool is_public;               /* it needs no token */
} route_info;

route_info routes_describe(size_t index);
