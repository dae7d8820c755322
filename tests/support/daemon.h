/* A real beambaked for tests, on a free loopback port. */
#pragma once
#include "tests/support/process.h"

typedef struct {
    process process;
    char url[64]; /* "http://127.0.0.1:PORT" */
} test_daemon;

/* Returns once it listens. `data` is its --data folder; `flags` is NULL, or more of them from ARGS. */
test_daemon daemon_start(const char *data, const char *const flags[]);

/* The same, for one that was started in some other way. */
test_daemon daemon_adopt(process started);

/* Sends SIGTERM, and fails the test unless the server exits cleanly. */
void daemon_stop(test_daemon *d);

/* Sends SIGKILL. */
void daemon_kill(test_daemon *d);
