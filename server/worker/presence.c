#include "server/worker/presence.h"

#include "server/encoding.h"
#include "server/log.h"

#include <string.h>

static void send_on_pool(uv_work_t *work)
{
    presence *p = work->data;
    char *text = encode_json(p->check_in);
    p->answer = NULL;
    p->outcome = text ? courier_check_in(&p->courier, &p->worker, text, &p->answer, &p->cause)
                      : FAIL_MEMORY(&p->cause);
    free(text);
}

static void on_due(uv_timer_t *timer);

static void on_sent(uv_work_t *work, int cancelled)
{
    (void)cancelled;
    presence *p = work->data;
    if (p->outcome != STATUS_OK && strcmp(p->cause.message, p->logged.message) != 0)
        log_warning("waiting", log_text("error", p->cause.message));
    p->logged = p->outcome == STATUS_OK ? (error){""} : p->cause;
    int64_t pause_ms = p->observer.answered(p->observer.context, p->check_in, p->answer);
    json_decref(p->check_in);
    json_decref(p->answer);
    p->is_sending = false;
    uv_timer_start(&p->timer, on_due, p->is_hurried ? 0 : (uint64_t)pause_ms, 0);
}

static void on_due(uv_timer_t *timer)
{
    presence *p = timer->data;
    p->is_sending = true, p->is_hurried = false;
    p->check_in = p->observer.describe(p->observer.context);
    uv_queue_work(timer->loop, &p->work, send_on_pool, on_sent);
}

void presence_start(presence *p, uv_loop_t *loop)
{
    uv_timer_init(loop, &p->timer);
    p->timer.data = p->work.data = p;
    presence_hurry(p);
}

void presence_hurry(presence *p)
{
    p->is_hurried = true;
    if (!p->is_sending) uv_timer_start(&p->timer, on_due, 0, 0);
}
