#include "tests/support/wire.h"

#include "tests/support/test.h"

#include <arpa/inet.h>
#include <linux/filter.h>
#include <poll.h>

enum { PATIENCE_MS = 120000 };

int wire_open(const test_daemon *server, const char *text)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port =
                                      htons((uint16_t)strtol(strrchr(server->url, ':') + 1, NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    expect(fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0, "cannot connect");
    expect(wire_send(fd, text, strlen(text)), "cannot send");
    return fd;
}

bool wire_send(int fd, const void *data, size_t size)
{
    return send(fd, data, size, MSG_NOSIGNAL) == (ssize_t)size;
}

short_text wire_await(int fd, const char *part)
{
    enum { HALF = sizeof(short_text) / 2 };
    short_text seen = {""};
    for (size_t size = 0; !memmem(seen.text, size, part, strlen(part));) {
        if (size > HALF) {
            memmove(seen.text, seen.text + size - HALF, HALF);
            size = HALF;
        }
        bool ready = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, PATIENCE_MS) > 0;
        ssize_t got = ready ? recv(fd, seen.text + size, sizeof seen.text - 1 - size, 0) : 0;
        expect(got > 0, "\"%s\" never came, only: %s", part, seen.text);
        size += (size_t)got;
        seen.text[size] = '\0';
    }
    return seen;
}

bool wire_is_dropped(int fd, int within_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLRDHUP}, 1, within_ms) > 0;
}

void wire_vanish(int fd)
{
    struct sock_fprog drop_all = {1, &(struct sock_filter)BPF_STMT(BPF_RET, 0)};
    assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &drop_all, sizeof drop_all), 0);
}
