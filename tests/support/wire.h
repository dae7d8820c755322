/* Bare connections to a test's own server, for clients that behave as curl never would. */
#pragma once
#include "tests/support/daemon.h"

#include <stdbool.h>

/* Connects, and sends `text`. The caller closes the socket. */
int wire_open(const test_daemon *server, const char *text);

bool wire_send(int fd, const void *data, size_t size); /* false if the server has hung up */

/* Reads until `part` has come, and fails the test if the connection ends first. Returns the last of it. */
short_text wire_await(int fd, const char *part);

/* Whether the server hangs up within so long. Reads nothing. */
bool wire_is_dropped(int fd, int within_ms);

/* From now on the socket drops every packet, as a machine that has lost power would. */
void wire_vanish(int fd);
