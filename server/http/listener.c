#include "server/http/listener.h"

#include "server/encoding.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    char host[256];   /* without brackets */
    const char *port; /* empty if there is none */
} endpoint;

static bool split(const char *text, endpoint *out)
{
    bool bracketed = *text == '[';
    const char *host = text + bracketed;
    size_t size = strcspn(host, bracketed ? "]" : ":");
    if (size == 0 || size >= sizeof out->host || (bracketed && !host[size])) return false;
    snprintf(out->host, sizeof out->host, "%.*s", (int)size, host);
    const char *rest = host + size + bracketed;
    out->port = rest + (*rest == ':');
    int64_t port;
    return !*rest || (*rest == ':' && decode_integer(out->port, 0, UINT16_MAX, &port));
}

static bool is_loopback_address(const char *host)
{
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, host, &v4) == 1) return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return inet_pton(AF_INET6, host, &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6);
}

bool names_loopback(const char *authority)
{
    endpoint e;
    return split(authority, &e) && (strcasecmp(e.host, "localhost") == 0 || is_loopback_address(e.host));
}

static status bind_to(const struct addrinfo *address, bool allow_remote, listener *out, error *err)
{
    char host[64] = "", port[8] = "";
    getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    if (!allow_remote && !is_loopback_address(host))
        return FAIL(err, STATUS_USAGE,
                    "it is not a loopback address, and whoever can reach it could read and delete every job. "
                    "Pass --allow-anonymous if the network is trusted");

    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    out->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (out->fd < 0 || setsockopt(out->fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(out->fd, address->ai_addr, address->ai_addrlen) != 0 || listen(out->fd, SOMAXCONN) != 0 ||
        getsockname(out->fd, (struct sockaddr *)&bound, &size) != 0)
        return FAIL(err, STATUS_INTERNAL, "%s", strerror(errno));

    getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    snprintf(out->url, sizeof out->url, address->ai_family == AF_INET6 ? "http://[%s]:%s" : "http://%s:%s",
             host, port);
    return STATUS_OK;
}

status listener_open(const char *address, bool allow_remote, listener *out, error *err)
{
    *out = (listener){.fd = -1};
    endpoint e;
    if (!split(address, &e) || !*e.port)
        return FAIL(err, STATUS_USAGE, "--listen must be HOST:PORT, not \"%s\"", address);
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int failure = getaddrinfo(e.host, e.port, &hints, &found);
    if (failure) return FAIL(err, STATUS_USAGE, "cannot listen on %s: %s", address, gai_strerror(failure));
    status st = bind_to(found, allow_remote, out, err);
    freeaddrinfo(found);
    if (st == STATUS_OK) return st;
    listener_close(out);
    return FAIL(err, st, "cannot listen on %s: %s", address, err->message);
}

void listener_close(listener *l)
{
    if (l->fd >= 0) close(l->fd);
    l->fd = -1;
}
