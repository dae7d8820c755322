#include "server/http/endpoint.h"

#include "server/encoding.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

bool endpoint_parse(const char *text, endpoint *out)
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

bool endpoint_is_address(const endpoint *e)
{
    struct in6_addr either;
    return inet_pton(AF_INET, e->host, &either) == 1 || inet_pton(AF_INET6, e->host, &either) == 1;
}

bool endpoint_is_loopback(const endpoint *e)
{
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, e->host, &v4) == 1) return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, e->host, &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6);
    return strcasecmp(e->host, "localhost") == 0;
}
