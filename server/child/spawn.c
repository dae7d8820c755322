/* The parent's side: starts a child and listens to it. The child has parsed a stranger's file, so what it
 * says is checked like any other input. */
#include "server/child/child.h"

#include "core/base/bytes.h"
#include "server/child/protocol.h"
#include "server/encoding.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { READ_BYTES = 64 * 1024 };

struct child {
    uv_process_t process;
    uv_pipe_t reports;
    int open_handles; /* it has ended when both are closed: it has exited, and all it said has been read */
    child_observer observer;
    bytes unread;
    bool killed, has_verdict;
    status outcome;
    error cause;
};

int child_pid(const child *c) { return c->process.pid; }

static void kill_for(child *c, status outcome, const error *cause)
{
    if (c->killed) return;
    c->killed = c->has_verdict = true;
    c->outcome = outcome;
    c->cause = *cause;
    if (!uv_is_closing((uv_handle_t *)&c->process)) uv_process_kill(&c->process, SIGKILL);
}

void child_kill(child *c) { kill_for(c, STATUS_INTERNAL, &(error){"the bake was stopped"}); }

static status deliver(child *c, json_t *report, error *err)
{
    const child_observer *o = &c->observer;
    const char *text;
    double fraction;
    json_t *warning = json_object_get(report, "warning");
    json_int_t number;

    if (json_is_object(warning)) return o->warning(o->context, warning, err);
    if (json_unpack(report, "{ss sF}", "stage", &text, "progress", &fraction) == 0 && fraction >= 0)
        return o->progress(o->context, text, fraction < 1 ? fraction : 1, err);
    if (json_unpack(report, "{ss sI}", "file", &text, "size", &number) == 0 && number >= 0)
        return o->file(o->context, text, (size_t)number, err);
    if (json_unpack(report, "{sI ss}", "status", &number, "message", &text) == 0 && number >= STATUS_OK &&
        number <= STATUS_STRICT) {
        c->has_verdict = true;
        c->outcome = FAIL(&c->cause, (status)number, "%s", text);
        return STATUS_OK;
    }
    return FAIL(err, STATUS_INTERNAL, "the bake sent a report that makes no sense");
}

static status deliver_whole_lines(child *c, error *err)
{
    uint8_t *line = c->unread.items, *end = line + c->unread.count, *newline;
    while ((newline = memchr(line, '\n', end - line))) {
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

static void on_closed(uv_handle_t *handle)
{
    child *c = handle->data;
    if (--c->open_handles > 0) return;
    if (!c->has_verdict) c->outcome = FAIL(&c->cause, STATUS_INTERNAL, "the bake ended without a result");
    if (c->observer.end) c->observer.end(c->observer.context, c->outcome, &c->cause);
    array_free(&c->unread);
    free(c);
}

static void lend_room(uv_handle_t *handle, size_t suggested, uv_buf_t *room)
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
        if (size != UV_EOF) st = FAIL(&err, STATUS_INTERNAL, "cannot hear the bake: %s", uv_strerror(size));
        uv_close((uv_handle_t *)stream, on_closed);
    } else if (!c->killed) {
        c->unread.count += size;
        st = deliver_whole_lines(c, &err);
    }
    if (st != STATUS_OK) kill_for(c, st, &err);
}

static void on_exited(uv_process_t *process, int64_t exit_status, int signal_number)
{
    child *c = process->data;
    uv_close((uv_handle_t *)process, on_closed);
    if (!signal_number && !exit_status) return;

    error cause;
    if (signal_number == SIGKILL)
        error_format(&cause, "the bake was killed by signal 9, as happens when memory runs out");
    else if (signal_number)
        error_format(&cause, "the bake crashed with signal %d (%s)", signal_number, strsignal(signal_number));
    else
        error_format(&cause, "the bake crashed with exit status %d", (int)exit_status);
    kill_for(c, STATUS_INTERNAL, &cause);
}

static int spawn(uv_loop_t *loop, child *c, const child_task *task, const char *settings_text)
{
    char parent_pid[16], threads[16];
    snprintf(parent_pid, sizeof parent_pid, "%d", getpid());
    snprintf(threads, sizeof threads, "%d", task->threads);
    const char *argv[ARG_COUNT + 1] = {
        [ARG_PROGRAM] = "beambaked",    [ARG_COMMAND] = CHILD_COMMAND,      [ARG_PARENT_PID] = parent_pid,
        [ARG_SCENE] = task->scene_path, [ARG_SKY] = (char *)task->sky_path, [ARG_FOLDER] = task->folder,
        [ARG_THREADS] = threads,        [ARG_SETTINGS] = settings_text,
    };
    uv_stdio_container_t streams[] = {
        {.flags = UV_IGNORE},
        {.flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE, .data.stream = (uv_stream_t *)&c->reports},
        {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO},
    };
    uv_process_options_t how = {
        .file = "/proc/self/exe", /* this very build, even after an upgrade has replaced the file */
        .args = (char **)argv,
        .flags = UV_PROCESS_DETACHED, /* so that Ctrl-C reaches only the server, which requeues the job */
        .stdio = streams,
        .stdio_count = COUNT_OF(streams),
        .exit_cb = on_exited,
    };
    return uv_spawn(loop, &c->process, &how);
}

status child_start(uv_loop_t *loop, const child_task *task, const child_observer *observer, child **out,
                   error *err)
{
    *out = NULL;
    char *settings_text = encode_json(task->settings);
    child *c = settings_text ? allocate(child, 1) : NULL;
    if (!c) {
        free(settings_text);
        return FAIL_MEMORY(err);
    }
    uv_pipe_init(loop, &c->reports, false);
    int failure = spawn(loop, c, task, settings_text);
    free(settings_text);
    c->process.data = c->reports.data = c;
    c->open_handles = 2;
    if (failure) {
        uv_close((uv_handle_t *)&c->process, on_closed);
        uv_close((uv_handle_t *)&c->reports, on_closed);
        return FAIL(err, STATUS_INTERNAL, "cannot start the bake: %s", uv_strerror(failure));
    }
    c->observer = *observer;
    uv_read_start((uv_stream_t *)&c->reports, lend_room, on_read);
    *out = c;
    return STATUS_OK;
}
