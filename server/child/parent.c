/* The parent's side: listens to a child, holds it to its limits, and says how it ended. The child has parsed
 * a stranger's file, so what it says is checked like any other input, and it is measured from outside. */
#include "server/child/child.h"

#include "core/base/bytes.h"
#include "host/files.h"
#include "host/process_usage.h"
#include "server/child/launch.h"
#include "server/child/protocol.h"
#include "server/duration.h"
#include "server/encoding.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_BYTES = 64 * 1024 };
enum { CHECK_MS = 50 }; /* in which a thread can touch some 100 MB of new memory */

struct child {
    uv_process_t process;
    uv_pipe_t reports;
    uv_timer_t check;
    int open_handles; /* it has ended when all are closed: it has exited, and all it said has been read */
    int config_fd;
    char folder[PATH_MAX];
    child_limits limits;
    child_observer observer;

    bytes unread;
    process_usage usage;
    uint64_t started_ms, active_ms;
    int exit_status, exit_signal;
    bool confined, decided; /* once its ending is decided, nothing more is heard from it */
    bool awaits_answer;
    child_ending ending;
};

int child_pid(const child *c) { return c->process.pid; }
int64_t child_memory_bytes(const child *c) { return c->decided ? 0 : c->usage.held_bytes; }

void child_use_threads(child *c, int threads)
{
    ssize_t written = pwrite(c->config_fd, &threads, sizeof threads, offsetof(child_config, threads_now));
    (void)written; /* It overwrites memory, and a bake on the wrong number of threads is still right. */
}

static void decide(child *c, status outcome, const error *cause)
{
    if (c->decided) return;
    c->decided = true;
    c->ending = (child_ending){.outcome = outcome, .cause = *cause};
    if (!uv_is_closing((uv_handle_t *)&c->process)) uv_process_kill(&c->process, SIGKILL);
}

void child_kill(child *c) { decide(c, STATUS_INTERNAL, &(error){"the bake was stopped"}); }

void child_fail(child *c, status outcome, const error *cause) { decide(c, outcome, cause); }

bool child_is_ending(const child *c) { return c->decided; }

/* The socket is empty, since the child has read the last answer. If it has gone, its end says why. */
void child_answer(child *c, json_t *answer)
{
    char *text = encode_json(answer);
    json_decref(answer);
    c->awaits_answer = false;
    c->active_ms = uv_now(c->process.loop);
    error err;
    if (!text) decide(c, FAIL_MEMORY(&err), &err);
    if (text && !uv_is_closing((uv_handle_t *)&c->reports))
        uv_try_write((uv_stream_t *)&c->reports, (uv_buf_t[]){{text, strlen(text)}, {"\n", 1}}, 2);
    free(text);
}

/* Limits */

static status fail_on_memory(const child *c, error *err)
{
    return FAIL(err, STATUS_LIMIT, "the bake outgrew its memory limit of %" PRId64 " MiB (--max-memory-mb)",
                c->limits.memory_mb);
}

static status fail_on_time(const child *c, error *err)
{
    return FAIL(err, STATUS_LIMIT, "the bake ran past its time limit of %s (--max-bake-time)",
                duration_text(c->limits.time_ms).text);
}

static status check_limits(child *c, error *err)
{
    uint64_t now = uv_now(c->process.loop);
    process_usage latest = process_usage_of(c->process.pid);
    if (latest.cpu_ns != c->usage.cpu_ns || c->awaits_answer) c->active_ms = now;
    c->usage = latest;
    if (latest.held_bytes > c->limits.memory_mb << 20) return fail_on_memory(c, err);
    if (now - c->started_ms > (uint64_t)c->limits.time_ms) return fail_on_time(c, err);
    if (now - c->active_ms <= (uint64_t)c->limits.hang_ms) return STATUS_OK;
    return FAIL(err, STATUS_INTERNAL, "the bake hung: it did nothing for %s (--hang-time)",
                duration_text(c->limits.hang_ms).text);
}

static void on_check(uv_timer_t *timer)
{
    error cause;
    status st = check_limits(timer->data, &cause);
    if (st != STATUS_OK) decide(timer->data, st, &cause);
}

/* Reports */

static status check_file(const child *c, const char *name, json_int_t size, error *err)
{
    char path[PATH_MAX];
    struct stat info;
    TRY(path_join(path, c->folder, name, err));
    if (!strchr(name, '/') && lstat(path, &info) == 0 && S_ISREG(info.st_mode) && info.st_size == size)
        return STATUS_OK;
    return FAIL(err, STATUS_INTERNAL, "the bake reported a file \"%s\" that it has not written", name);
}

static bool is_bake_status(json_int_t number)
{
    return (number >= STATUS_OK && number <= STATUS_STRICT) || number == STATUS_NO_MEMORY;
}

static void take_final_status(child *c, status outcome, const char *message)
{
    error cause;
    error_format(&cause, "%s", message);
    /* What malloc refuses in the child, it refuses for the rlimit. */
    if (outcome == STATUS_NO_MEMORY) outcome = fail_on_memory(c, &cause);
    decide(c, outcome, &cause);
}

static status deliver(child *c, json_t *report, error *err)
{
    const child_observer *o = &c->observer;
    const char *text;
    double fraction;
    json_t *warning = json_object_get(report, "warning");
    json_t *question = json_object_get(report, "question");
    json_int_t number;
    int abi, seccomp;

    if (o->warning && json_is_object(warning)) return o->warning(o->context, warning, err);
    if (json_is_object(question) && o->question && !c->awaits_answer) {
        c->awaits_answer = true;
        return o->question(o->context, question, err);
    }
    if (o->progress && json_unpack(report, "{ss sF}", "stage", &text, "progress", &fraction) == 0 &&
        fraction >= 0)
        return o->progress(o->context, text, fraction < 1 ? fraction : 1, err);
    if (o->file && json_unpack(report, "{ss sI}", "file", &text, "size", &number) == 0) {
        TRY(check_file(c, text, number, err));
        return o->file(o->context, text, (size_t)number, err);
    }
    if (json_unpack(report, "{sI ss}", "status", &number, "message", &text) == 0 && is_bake_status(number)) {
        take_final_status(c, (status)number, text);
        return STATUS_OK;
    }
    if (!c->confined && json_unpack(report, "{si sb}", "landlock", &abi, "seccomp", &seccomp) == 0) {
        c->confined = true;
        o->confined(o->context, (sandbox_grant){abi, seccomp});
        return STATUS_OK;
    }
    return FAIL(err, STATUS_INTERNAL, "the bake sent a report that makes no sense");
}

static status deliver_whole_lines(child *c, error *err)
{
    uint8_t *line = c->unread.items, *end = line + c->unread.count, *newline;
    while (!c->decided && (newline = memchr(line, '\n', end - line))) {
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

/* The end */

/* For a child that reported no final status. A killed one has exit status 0, so the signal comes first. */
static void explain_exit(const child *c, child_ending *out)
{
    int number = c->exit_signal;
    out->outcome = STATUS_INTERNAL;
    out->interrupted = number == SIGKILL || number == SIGTERM || number == SIGINT || number == SIGHUP;
    if (number == SIGXCPU)
        out->outcome = fail_on_time(c, &out->cause);
    else if (out->interrupted)
        error_format(&out->cause, "the bake was killed by signal %d%s", number,
                     number == SIGKILL ? ", as happens when the machine runs out of memory" : "");
    else if (number)
        error_format(&out->cause, "the bake crashed with signal %d (%s)", number, strsignal(number));
    else
        error_format(&out->cause, "the bake crashed with exit status %d", c->exit_status);
}

static void on_closed(uv_handle_t *handle)
{
    child *c = handle->data;
    if (--c->open_handles > 0) return;
    if (!c->decided) explain_exit(c, &c->ending);
    if (c->observer.end) c->observer.end(c->observer.context, &c->ending);
    close(c->config_fd);
    array_free(&c->unread);
    free(c);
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
        /* One that dies with an answer unread resets the socket. */
        if (size != UV_EOF && size != UV_ECONNRESET)
            st = FAIL(&err, STATUS_INTERNAL, "cannot hear the bake: %s", uv_strerror(size));
        uv_close((uv_handle_t *)stream, on_closed);
    } else if (!c->decided) {
        c->unread.count += size;
        st = deliver_whole_lines(c, &err);
    }
    if (st != STATUS_OK) decide(c, st, &err);
}

static void on_exited(uv_process_t *process, int64_t exit_status, int signal_number)
{
    child *c = process->data;
    c->exit_status = (int)exit_status;
    c->exit_signal = signal_number;
    uv_close((uv_handle_t *)process, on_closed);
    uv_close((uv_handle_t *)&c->check, on_closed);
}

status child_start(uv_loop_t *loop, const child_task *task, const child_observer *observer, child **out,
                   error *err)
{
    *out = NULL;
    child *c = allocate(child, 1);
    status st = c ? launch_write_config(task, &c->config_fd, err) : FAIL_MEMORY(err);
    if (st != STATUS_OK) {
        free(c);
        return st;
    }
    uv_pipe_init(loop, &c->reports, false);
    uv_timer_init(loop, &c->check);
    int failure = launch_process(task, c->config_fd, &c->reports, &c->process, on_exited);
    c->process.data = c->reports.data = c->check.data = c;
    c->open_handles = 3;
    if (failure) {
        on_exited(&c->process, 0, 0);
        uv_close((uv_handle_t *)&c->reports, on_closed);
        return FAIL(err, STATUS_INTERNAL, "cannot start the bake: %s", uv_strerror(failure));
    }
    snprintf(c->folder, sizeof c->folder, "%s", task->folder);
    c->limits = task->limits;
    c->observer = *observer;
    uv_update_time(loop);
    c->started_ms = c->active_ms = uv_now(loop);
    uv_read_start((uv_stream_t *)&c->reports, on_alloc, on_read);
    uv_timer_start(&c->check, on_check, CHECK_MS, CHECK_MS);
    *out = c;
    return STATUS_OK;
}
