/* The socket that the server listens on. */
#pragma once
#include "core/base/error.h"

#include <stdbool.h>

typedef struct {
    int fd;        /* -1 if closed */
    char url[128]; /* "http://HOST:PORT", with the port that was really bound */
} listener;

/* `address` is HOST:PORT or [IPV6]:PORT. It must be on loopback unless `allow_remote`. */
status listener_open(const char *address, bool allow_remote, listener *out, error *err);
void listener_close(listener *l);

/* Whether HOST or HOST:PORT, as in a Host header, can only mean this machine. Looks nothing up. */
bool names_loopback(const char *authority);
