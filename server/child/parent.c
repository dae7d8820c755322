/* A child's life, as its parent sees it: it bakes, its files are tidied, and then it is idle or gone. It is
 * measured from outside. */
#include "server/child/internal.h"

#include "host/files.h"
#include "server/child/launch.h"
#include "server/child/protocol.h"
#include "server/duration.h"
#include "server/encoding.h"
#include "server/tiles.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { CHECK_MS = 50 };      /* in which a thread can touch some 100 MB of new memory */
enum { STOPPING_MS = 3000 }; /* for which a cancelled bake may go on before it is killed */

static const error stopped = {"the bake was stopped"};

static uint64_t now_ms(const child *c) { return uv_now(c->pool->loop); }

int child_pid(const child *c) { return c->process.pid; }
int64_t child_memory_bytes(const child *c) { return c->bake.is_decided ? 0 : c->usage.held_bytes; }
uint64_t child_stall_ms(const child *c) { return now_ms(c) - c->bake.active_ms; }

/* It overwrites memory. Should that fail, a bake is still right, and one that does not stop is killed. */
static void configure(const child *c, size_t offset, const void *value, size_t size)
{
    ssize_t written = pwrite(c->config_fd, value, size, (off_t)offset);
    (void)written;
}

void child_use_threads(child *c, int threads)
{
    configure(c, offsetof(child_config, threads_now), &threads, sizeof threads);
}

static void set_stop(const child *c, bool stop)
{
    configure(c, offsetof(child_config, stop), &stop, sizeof stop);
}

/* Deciding how a bake ends ------------------------------------------------------------------------------- */

static void decide(child *c, child_ending ending)
{
    if (!child_is_baking(c) || c->bake.is_decided) return;
    c->bake.is_decided = true, c->bake.ending = ending;
}

void child_close(child *c)
{
    c->is_killed = true;
    if (!uv_is_closing((uv_handle_t *)&c->process)) uv_process_kill(&c->process, SIGKILL);
}

void child_fail(child *c, status outcome, const error *cause)
{
    decide(c, (child_ending){.outcome = outcome, .cause = *cause});
    child_close(c);
}

void child_kill(child *c) { child_fail(c, STATUS_INTERNAL, &stopped); }

void child_cancel(child *c)
{
    if (c->bake.is_decided) return;
    decide(c, (child_ending){.outcome = STATUS_INTERNAL, .cause = stopped});
    c->bake.cancelled_ms = now_ms(c);
    if (c->has_result)
        set_stop(c, true);
    else
        child_close(c);
}

/* One that is not kept open needs less, except to read the scene, so that is worth a try. */
static void fail_on_memory(child *c)
{
    bool kept_more = c->has_result || (c->stays_open && c->bake.is_loaded);
    child_ending ending = {STATUS_LIMIT, .interrupted = kept_more, .lacked_memory = !kept_more};
    error_format(&ending.cause, "the bake outgrew its memory limit of %" PRId64 " MiB (--max-memory-mb)",
                 c->limits.memory_mb);
    if (kept_more) pool_note_too_large(c->pool, c);
    decide(c, ending);
    child_close(c);
}

static status fail_on_time(const child *c, error *err)
{
    return FAIL(err, STATUS_LIMIT, "the bake ran past its time limit of %s (--max-bake-time)",
                duration_text(c->limits.time_ms).text);
}

static status check_time(const child *c, error *err)
{
    const child_bake *b = &c->bake;
    if (b->cancelled_ms && now_ms(c) - b->cancelled_ms > STOPPING_MS) return *err = stopped, STATUS_INTERNAL;
    if (now_ms(c) - b->started_ms > (uint64_t)c->limits.time_ms) return fail_on_time(c, err);
    if (child_stall_ms(c) <= (uint64_t)c->limits.hang_ms) return STATUS_OK;
    return FAIL(err, STATUS_INTERNAL, "the bake hung: it did nothing for %s (--hang-time)",
                duration_text(c->limits.hang_ms).text);
}

static void check_baking(child *c, process_usage before)
{
    if (c->usage.cpu_ns != before.cpu_ns) c->bake.active_ms = now_ms(c);
    error cause;
    status st = check_time(c, &cause);
    if (c->usage.held_bytes > c->limits.memory_mb << 20)
        fail_on_memory(c);
    else if (st != STATUS_OK)
        child_fail(c, st, &cause);
}

static void on_check(uv_timer_t *timer)
{
    child *c = timer->data;
    process_usage before = c->usage;
    c->usage = process_usage_of(c->process.pid);
    if (child_is_baking(c) && !c->bake.is_finished)
        check_baking(c, before);
    else if (now_ms(c) - c->bake.active_ms > (uint64_t)c->pool->rules.idle_ms)
        child_close(c);
    pool_make_room(c->pool);
}

/* For a child that reported no final status. A killed one has exit status 0, so the signal comes first. If an
 * open child fails, a new one may not. */
static child_ending explain_exit(const child *c)
{
    int number = c->exit_signal;
    bool was_killed = number == SIGKILL || number == SIGTERM || number == SIGINT || number == SIGHUP;
    child_ending out = {STATUS_INTERNAL, .interrupted = was_killed || c->has_result};
    if (number == SIGXCPU)
        out.outcome = fail_on_time(c, &out.cause);
    else if (was_killed)
        error_format(&out.cause, "the bake was killed by signal %d%s", number,
                     number == SIGKILL ? ", as happens when the machine runs out of memory" : "");
    else if (number)
        error_format(&out.cause, "the bake crashed with signal %d (%s)", number, strsignal(number));
    else
        error_format(&out.cause, "the bake crashed with exit status %d", c->exit_status);
    return out;
}

/* Afterwards ----------------------------------------------------------------------------------------------
 */

static void child_free(child *c)
{
    if (c->config_fd >= 0) close(c->config_fd);
    json_decref(c->subject.settings);
    array_free(&c->unread);
    free(c);
}

/* On one of libuv's threads. */
static void tidy(uv_work_t *work)
{
    child *c = work->data;
    child_ending *ending = &c->bake.ending;
    if (c->bake.is_decided && ending->outcome == STATUS_OK)
        ending->outcome = outbox_keep_result(c, &ending->cause);
    outbox_clear(c, c->is_last_tidying);
}

static void tidy_if_still(child *c);

static void on_tidied(uv_work_t *work, int cancelled)
{
    (void)cancelled;
    child *c = work->data;
    child_observer observer = c->bake.observer;
    child_ending ending = c->bake.ending;
    c->busy_ms += now_ms(c) - c->bake.started_ms;
    c->bake = (child_bake){.active_ms = now_ms(c)};
    c->is_tidying = false;
    if (c->is_last_tidying) {
        TAILQ_REMOVE(&c->pool->children, c, link);
        child_free(c);
    } else {
        if (c->pool->is_stopping || c->busy_ms > (uint64_t)c->limits.time_ms) child_close(c);
        tidy_if_still(c);
    }
    if (observer.end) observer.end(observer.context, &ending);
}

/* A child is still when it is gone, or has finished a bake and waits for the next. */
static void tidy_if_still(child *c)
{
    bool is_gone = c->open_handles == 0;
    if (c->is_tidying || !(is_gone || (c->bake.is_finished && !c->is_killed))) return;
    if (is_gone) decide(c, explain_exit(c));
    c->is_tidying = true, c->is_last_tidying = is_gone;
    c->tidying.data = c;
    uv_queue_work(c->pool->loop, &c->tidying, tidy, on_tidied);
}

void child_finish(child *c, status outcome, const char *message)
{
    /* What malloc refuses in the child, it refuses for the rlimit. */
    if (outcome == STATUS_NO_MEMORY) fail_on_memory(c);
    child_ending ending = {status_public(outcome),
                           .interrupted = outcome == STATUS_INTERNAL && c->has_result};
    error_format(&ending.cause, "%s", message);
    decide(c, ending);
    c->bake.is_finished = true, c->bake.active_ms = now_ms(c);
    c->has_result |= c->stays_open && outcome == STATUS_OK;
    if (!c->has_result || outcome == STATUS_INTERNAL) child_close(c);
    tidy_if_still(c);
}

void child_on_closed(uv_handle_t *handle)
{
    child *c = handle->data;
    c->open_handles--;
    tidy_if_still(c);
}

static void on_exited(uv_process_t *process, int64_t exit_status, int signal_number)
{
    child *c = process->data;
    c->exit_status = (int)exit_status;
    c->exit_signal = signal_number;
    uv_close((uv_handle_t *)process, child_on_closed);
    uv_close((uv_handle_t *)&c->check, child_on_closed);
}

/* Starting ------------------------------------------------------------------------------------------------
 */

static status prepare(child *c, error *err)
{
    if (!c->subject.settings) return FAIL_MEMORY(err);
    TRY(launch_write_config(c, err));
    TRY(path_join(c->folder, c->pool->rules.folder, "XXXXXX", err));
    if (mkdtemp(c->folder)) return STATUS_OK;
    return FAIL(err, STATUS_INTERNAL, "cannot make %s: %s", c->folder, strerror(errno));
}

status child_spawn(child_pool *p, const child_task *task, bool stays_open, child **out, error *err)
{
    child *c = allocate(child, 1);
    if (!c) return FAIL_MEMORY(err);
    *c = (child){p,
                 .subject.settings = json_deep_copy(task->settings),
                 .limits = task->limits,
                 .stays_open = stays_open,
                 .config_fd = -1,
                 .open_handles = 3};
    snprintf(c->subject.scene_path, sizeof c->subject.scene_path, "%s", task->scene_path);
    status st = prepare(c, err);
    if (st != STATUS_OK) {
        child_free(c);
        return st;
    }
    TAILQ_INSERT_HEAD(&p->children, c, link);
    uv_pipe_init(p->loop, &c->socket, false);
    uv_timer_init(p->loop, &c->check);
    int failure = launch_process(c, on_exited);
    c->process.data = c->socket.data = c->check.data = c;
    if (failure) {
        on_exited(&c->process, 0, 0);
        uv_close((uv_handle_t *)&c->socket, child_on_closed);
        return FAIL(err, STATUS_INTERNAL, "cannot start the bake: %s", uv_strerror(failure));
    }
    reports_listen(c);
    uv_timer_start(&c->check, on_check, CHECK_MS, CHECK_MS);
    *out = c;
    return STATUS_OK;
}

/* If the child has gone, its end says why. */
static void on_requested(uv_write_t *request, int failure)
{
    (void)failure;
    free(request->data);
    free(request);
}

static status request_bake(child *c, const json_t *edits, error *err)
{
    char *text = edits ? encode_json(edits) : strdup("[]");
    uv_write_t *request = text ? allocate(uv_write_t, 1) : NULL;
    if (!request) {
        free(text);
        return FAIL_MEMORY(err);
    }
    request->data = text;
    const uv_buf_t line[] = {{text, strlen(text)}, {"\n", 1}};
    int failure = uv_write(request, (uv_stream_t *)&c->socket, line, COUNT_OF(line), on_requested);
    if (!failure) return STATUS_OK;
    on_requested(request, failure);
    return FAIL(err, STATUS_INTERNAL, "cannot brief the bake: %s", uv_strerror(failure));
}

status child_begin(child *c, const child_task *task, const child_observer *observer, error *err)
{
    tiles_remove(c->tiles);
    snprintf(c->tiles, sizeof c->tiles, "%s", task->tiles);
    child_use_threads(c, c->pool->rules.threads);
    set_stop(c, false);
    TRY(request_bake(c, task->edits, err));
    uv_update_time(c->pool->loop);
    c->bake = (child_bake){*observer, .started_ms = now_ms(c), .active_ms = now_ms(c)};
    snprintf(c->bake.folder, sizeof c->bake.folder, "%s", task->folder);
    return STATUS_OK;
}
