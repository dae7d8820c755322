/* Keeps slow, stalled and vanished clients from locking others out.
 *
 * libmicrohttpd's own timeout starts afresh at every byte, so a client that drips could stay for ever. Here a
 * connection makes progress only by finishing its headers or its exchange, or by moving a fair amount of
 * data. Connections are listed by when they last did, and the first is dropped when it has lagged for the
 * idle time or, if the server is full, for a second. One that sleeps is waiting for us: it is not listed, and
 * only three quarters of the connections may wait for long. */
#include "server/http/internal.h"

#include <netinet/tcp.h>
#include <sys/socket.h>

enum {
    PROGRESS_BYTES = 16 * 1024, /* in the default idle time this is 2 kbit/s, which any real link beats */
    CROWDED_LAG_MS = 1000,      /* longer than a round trip, and than TCP takes to send a lost packet again */
};

void peer_unlist(http_peer *p)
{
    if (p->is_listed) TAILQ_REMOVE(&p->server->by_progress, p, link);
    p->is_listed = false;
}

void peer_note_progress(http_peer *p)
{
    if (p->dropped) return;
    peer_unlist(p);
    TAILQ_INSERT_TAIL(&p->server->by_progress, p, link);
    p->is_listed = true;
    p->progress_ms = uv_now(p->server->loop);
    p->moved_bytes = 0;
}

void peer_note_bytes(http_peer *p, size_t size)
{
    p->moved_bytes += size;
    if (p->moved_bytes >= PROGRESS_BYTES) peer_note_progress(p);
}

static void forget(http_peer *p)
{
    peer_unlist(p);
    if (!p->dropped) p->server->stats.connections--;
    p->dropped = true;
}

/* libmicrohttpd then finds the socket at its end, and closes the connection as it would any other. */
void peers_drop_stalled(http_server *s)
{
    for (http_peer *p; (p = TAILQ_FIRST(&s->by_progress));) {
        bool crowded = s->stats.connections > s->config.max_connections;
        uint64_t allowed_ms = crowded ? CROWDED_LAG_MS : 1000 * (uint64_t)s->config.idle_seconds;
        if (uv_now(s->loop) - p->progress_ms < allowed_ms) return;
        shutdown(p->fd, SHUT_RDWR);
        forget(p);
        s->stats.dropped++;
    }
}

/* A machine that loses power does not close its connections. The kernel finds it out within the idle time,
 * whether or not there is anything to send, and fails the socket. A Unix socket needs none of this, and
 * ignores it. */
static void detect_vanishing(int fd, int idle_seconds)
{
    int probe_seconds = (idle_seconds + 3) / 4;
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &probe_seconds, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &probe_seconds, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){1000 * idle_seconds}, sizeof(int));
}

void peer_notify(void *server, struct MHD_Connection *connection, void **slot,
                 enum MHD_ConnectionNotificationCode what)
{
    http_server *s = server;
    if (what == MHD_CONNECTION_NOTIFY_CLOSED) {
        if (*slot) forget(*slot);
        free(*slot);
        *slot = NULL;
        return;
    }
    http_peer *p = *slot = allocate(http_peer, 1);
    if (!p) return; /* and its first request ends the connection */
    p->server = s;
    p->fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    detect_vanishing(p->fd, s->config.idle_seconds);
    s->stats.connections++;
    peer_note_progress(p);
}

static void refuse_as_full(http_exchange *x, const char *what, int64_t most)
{
    http_refuse(x, HTTP_TOO_MANY_REQUESTS, "the server is at its limit of %lld %s (--max-connections)",
                (long long)most, what);
    http_add_header(x, "Retry-After", "1");
}

void peers_check_room(http_exchange *x)
{
    http_server *s = x->server;
    peers_drop_stalled(s);
    /* Connections without a request do not count against one that has, and nor do those just dropped. */
    if (s->stats.connections > s->config.max_connections && s->exchange_count > s->config.max_connections)
        refuse_as_full(x, "connections", s->config.max_connections);
}

bool http_reserve_wait(http_exchange *x)
{
    http_server *s = x->server;
    if (x->waits) return true;
    int64_t most = s->config.max_connections - s->config.max_connections / 4;
    if (s->stats.waiting >= most) {
        refuse_as_full(x, "clients that wait for jobs", most);
        return false;
    }
    s->stats.waiting++;
    x->waits = true;
    return true;
}
