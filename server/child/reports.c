/* The child has parsed a stranger's file, so what it says is checked like any other input. */
#include "server/child/internal.h"

#include "server/child/protocol.h"
#include "server/tiles.h"

#include <string.h>

enum { READ_BYTES = 64 * 1024 };

static bool is_bake_status(json_int_t number)
{
    return number >= STATUS_OK && number <= STATUS_STOPPED && number != STATUS_SERVER;
}

static status deliver_news(child *c, json_t *report, error *err)
{
    const child_observer *o = &c->bake.observer;
    const char *text;
    double fraction;
    json_t *value;
    json_int_t size;
    if (json_unpack(report, "{so}", "warning", &value) == 0 && json_is_object(value))
        return o->warning(o->context, value, err);
    if (json_unpack(report, "{ss sF}", "stage", &text, "progress", &fraction) == 0 && fraction >= 0) {
        c->bake.is_loaded |= strcmp(text, "load") != 0;
        return o->progress(o->context, text, fraction < 1 ? fraction : 1, err);
    }
    if (json_unpack(report, "{ss so}", "tiles", &text, "base", &value) == 0 && tiles_is_base(value)) {
        TRY(outbox_take_tiles(c, text, err));
        return o->tiles(o->context, text, value, err);
    }
    if (json_unpack(report, "{ss sI}", "file", &text, "size", &size) == 0) {
        TRY(outbox_take_file(c, text, size, err));
        return o->file(o->context, text, (size_t)size, err);
    }
    return FAIL(err, STATUS_INTERNAL, "the bake sent a report that makes no sense");
}

static status deliver(child *c, json_t *report, error *err)
{
    const char *message;
    json_int_t number;
    int abi, seccomp;
    if (!child_is_baking(c) || c->bake.is_finished)
        return FAIL(err, STATUS_INTERNAL, "the bake went on after its end");
    if (json_unpack(report, "{sI ss}", "status", &number, "message", &message) == 0 &&
        is_bake_status(number)) {
        child_finish(c, (status)number, message);
        return STATUS_OK;
    }
    if (c->bake.is_decided) return STATUS_OK;
    if (c->is_confined || json_unpack(report, "{si sb}", "landlock", &abi, "seccomp", &seccomp) != 0)
        return deliver_news(c, report, err);
    c->is_confined = true;
    c->bake.observer.confined(c->bake.observer.context, (sandbox_grant){abi, seccomp});
    return STATUS_OK;
}

static status deliver_whole_lines(child *c, error *err)
{
    uint8_t *line = c->unread.items, *end = line + c->unread.count, *newline;
    while (!c->is_killed && (newline = memchr(line, '\n', end - line))) {
        json_t *report = json_loadb((const char *)line, newline - line, 0, NULL);
        status st = deliver(c, report, err);
        json_decref(report);
        TRY(st);
        line = newline + 1;
    }
    c->unread.count = end - line;
    memmove(c->unread.items, line, c->unread.count);
    if (c->unread.count > REPORT_MAX_BYTES)
        return FAIL(err, STATUS_INTERNAL, "the bake's report is too long");
    return STATUS_OK;
}

static void on_alloc(uv_handle_t *handle, size_t suggested, uv_buf_t *room)
{
    (void)suggested;
    child *c = handle->data;
    bool found = array_reserve(&c->unread, READ_BYTES);
    *room = found ? uv_buf_init((char *)c->unread.items + c->unread.count, READ_BYTES) : uv_buf_init(NULL, 0);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *room)
{
    (void)room;
    child *c = stream->data;
    error err;
    status st = STATUS_OK;
    if (size < 0) {
        /* One that dies with a request unread resets the socket. */
        if (size != UV_EOF && size != UV_ECONNRESET)
            st = FAIL(&err, STATUS_INTERNAL, "cannot hear the bake: %s", uv_strerror(size));
        uv_close((uv_handle_t *)stream, child_on_closed);
    } else if (!c->is_killed) {
        c->unread.count += size;
        st = deliver_whole_lines(c, &err);
    }
    if (st != STATUS_OK) child_fail(c, st, &err);
}

void reports_listen(child *c) { uv_read_start((uv_stream_t *)&c->socket, on_alloc, on_read); }
