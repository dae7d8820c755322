#include "server/farm/dispatcher.h"

#include "server/log.h"

static status send_all(dispatcher *d, error *err)
{
    if (d->sending.count == 0) return broker_prepare(&d->broker, &d->farm, err);
    for (size_t i = 0; i < d->sending.count; i++)
        TRY(broker_send(&d->broker, &d->farm, &d->sending.items[i], err));
    return STATUS_OK;
}

static void send_on_pool(uv_work_t *work)
{
    dispatcher *d = work->data;
    d->outcome = send_all(d, &d->cause);
}

static void on_sent(uv_work_t *work, int cancelled)
{
    (void)cancelled;
    dispatcher *d = work->data;
    bool was_away = d->is_away;
    d->is_away = d->outcome != STATUS_OK;
    d->is_sending = false;
    if (d->is_away && !was_away) log_error("no queue", log_text("error", d->cause.message));
    if (was_away && !d->is_away) log_info("queue found", log_text("farm", d->farm.hex));
    if (d->is_away != was_away) d->changed(d->context);
    if (d->waiting.count > 0) dispatcher_check(d);
}

void dispatcher_check(dispatcher *d)
{
    if (d->is_sending) return;
    order_list sent = d->sending;
    d->sending = d->waiting;
    d->waiting = sent, d->waiting.count = 0;
    d->is_sending = true;
    d->work.data = d;
    uv_queue_work(d->loop, &d->work, send_on_pool, on_sent);
}

void dispatcher_send(dispatcher *d, farm_order order)
{
    if (array_push(&d->waiting, order)) dispatcher_check(d);
}

void dispatcher_free(dispatcher *d)
{
    broker_close(&d->broker);
    array_free(&d->waiting);
    array_free(&d->sending);
}
