/* A real nginx for tests, on a free loopback port. */
#pragma once
#include "tests/support/daemon.h"

/* `directives` go in its `server` block, and all else has nginx's defaults. It keeps its files in a new
 * folder inside `scratch`. End it with daemon_stop. */
test_daemon proxy_start(const char *scratch, const char *directives);

/* The manual's example, which serves under PROXY_PREFIX, in front of a server. */
test_daemon proxy_start_as_in_manual(const char *scratch, const test_daemon *server);
#define PROXY_PREFIX "/bake"
