#include "server/http/listener.h"

#include "server/http/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define FAIL_SYSTEM(err) FAIL(err, STATUS_INTERNAL, "%s", strerror(errno))

/* Names the address in *out, and refuses one that others could reach. */
static status admit(const struct sockaddr *address, socklen_t size, bool allow_remote, listener *out,
                    error *err)
{
    if (address->sa_family == AF_UNIX) {
        snprintf(out->address, sizeof out->address, "unix:%s",
                 ((const struct sockaddr_un *)address)->sun_path);
        return STATUS_OK;
    }
    endpoint e = {.host = ""};
    char port[8] = "";
    getnameinfo(address, size, e.host, sizeof e.host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(out->address, sizeof out->address, address->sa_family == AF_INET6 ? "[%.64s]:%s" : "%.64s:%s",
             e.host, port);
    if (allow_remote || endpoint_is_loopback(&e)) return STATUS_OK;
    return FAIL(err, STATUS_USAGE,
                "%s is not a loopback address, and whoever can reach it could read and delete every job. "
                "Pass --token-file, or --allow-anonymous if the network is trusted",
                e.host);
}

static status admit_socket(bool allow_remote, listener *out, error *err)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    if (getsockname(out->fd, (struct sockaddr *)&bound, &size) != 0) return FAIL_SYSTEM(err);
    return admit((struct sockaddr *)&bound, size, allow_remote, out, err);
}

static status bind_to(const struct addrinfo *address, bool allow_remote, listener *out, error *err)
{
    TRY(admit(address->ai_addr, address->ai_addrlen, allow_remote, out, err));
    out->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (out->fd < 0 || setsockopt(out->fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(out->fd, address->ai_addr, address->ai_addrlen) != 0 || listen(out->fd, SOMAXCONN) != 0)
        return FAIL_SYSTEM(err);
    return admit_socket(allow_remote, out, err);
}

static status open_own(const char *address, bool allow_remote, listener *out, error *err)
{
    endpoint e;
    if (!endpoint_parse(address, &e) || !*e.port)
        return FAIL(err, STATUS_USAGE, "--listen must be HOST:PORT");
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int failure = getaddrinfo(e.host, e.port, &hints, &found);
    if (failure) return FAIL(err, STATUS_USAGE, "%s", gai_strerror(failure));
    status st = bind_to(found, allow_remote, out, err);
    freeaddrinfo(found);
    return st;
}

static status take_passed(int count, bool allow_remote, listener *out, error *err)
{
    if (count != 1 || sd_is_socket(SD_LISTEN_FDS_START, AF_UNSPEC, SOCK_STREAM, true) <= 0)
        return FAIL(err, STATUS_USAGE, "its unit must have exactly one ListenStream=, and Accept=no");
    out->fd = SD_LISTEN_FDS_START;
    if (fcntl(out->fd, F_SETFL, O_NONBLOCK) != 0) return FAIL_SYSTEM(err);
    return admit_socket(allow_remote, out, err);
}

status listener_open(const char *address, bool allow_remote, listener *out, error *err)
{
    *out = (listener){.fd = -1};
    int passed = sd_listen_fds(true); /* which also makes them close on exec, so that no bake gets one */
    status st =
        passed ? take_passed(passed, allow_remote, out, err) : open_own(address, allow_remote, out, err);
    if (st == STATUS_OK) return st;
    listener_close(out);
    return FAIL(err, st, "cannot listen on %s: %s", passed ? "systemd's socket" : address, err->message);
}

void listener_close(listener *l)
{
    if (l->fd >= 0) close(l->fd);
    l->fd = -1;
}
