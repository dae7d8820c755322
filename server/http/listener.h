/* The socket that the server listens on. */
#pragma once
#include "core/base/error.h"

#include <stdbool.h>

typedef struct {
    int fd;            /* -1 if closed */
    char address[160]; /* "HOST:PORT", with the port that was really bound, or "unix:PATH" */
} listener;

/* Takes the socket that systemd has passed, if any, and otherwise binds `address`, which is HOST:PORT or
 * [IPV6]:PORT. Either must be out of other machines' reach, unless `allow_remote`. */
status listener_open(const char *address, bool allow_remote, listener *out, error *err);
void listener_close(listener *l);
