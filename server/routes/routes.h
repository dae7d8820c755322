/* The HTTP API, which docs/http-api.md describes. */
#pragma once
#include "server/http/http.h"
#include "server/options.h"
#include "server/scheduler.h"

/* What the routes work with. They read the store, and change jobs only through the scheduler. */
typedef struct {
    const options *options;
    data_folder *folder;
    store *store;
    scheduler *scheduler;
} service;

http_handler routes_handler(const service *s); /* borrows it */
