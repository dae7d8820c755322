#include "server/worker/inbox.h"

#include "server/log.h"

#include <string.h>

enum { WAIT_MS = 1000, RETRY_MS = 250 };

/* When it has only just joined it comes back at once, so that the server soon hears of that. */
static void wait_on_pool(uv_work_t *work)
{
    order_inbox *in = work->data;
    in->has_order = false;
    if (in->outcome != STATUS_OK) uv_sleep(RETRY_MS);
    in->outcome = broker_join(&in->broker, &in->joining, &in->worker, &in->cause);
    if (in->outcome == STATUS_OK && in->was_open)
        in->outcome = broker_receive(&in->broker, WAIT_MS, &in->order, &in->has_order, &in->cause);
}

static void begin_wait(order_inbox *in);

static void on_wait_done(uv_work_t *work, int cancelled)
{
    (void)cancelled;
    order_inbox *in = work->data;
    in->is_open = in->outcome == STATUS_OK;
    if (!in->is_open && strcmp(in->cause.message, in->logged.message) != 0)
        log_warning("waiting", log_text("error", in->cause.message));
    in->logged = in->is_open ? (error){""} : in->cause;
    if (in->is_open != in->was_open) in->changed(in->context);
    if (in->has_order) in->ordered(in->context, &in->order);
    begin_wait(in);
}

static void begin_wait(order_inbox *in)
{
    in->joining = in->farm, in->was_open = in->is_open;
    in->work.data = in;
    uv_queue_work(in->loop, &in->work, wait_on_pool, on_wait_done);
}

void inbox_follow(order_inbox *in, const job_id *farm)
{
    bool has_begun = *in->farm.hex;
    in->farm = *farm;
    if (!has_begun) begin_wait(in);
}
