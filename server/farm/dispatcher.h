/* Sends the server's orders to NATS, in their order, and off the loop. */
#pragma once
#include "server/farm/broker.h"

#include <uv.h>

typedef ARRAY(farm_order) order_list;

/* Set the first five fields and zero the rest. It must not move. */
typedef struct {
    uv_loop_t *loop;
    job_id farm;
    broker broker;
    void (*changed)(void *context); /* NATS has gone, and orders may be lost; or it is back */
    void *context;

    order_list waiting;
    bool is_away, is_sending;

    /* The pool's while it is sending, as is the broker. */
    uv_work_t work;
    order_list sending;
    status outcome;
    error cause;
} dispatcher;

/* An order that cannot be noted is lost, as any may be. */
void dispatcher_send(dispatcher *d, farm_order order);
void dispatcher_check(dispatcher *d); /* finds out whether NATS is there, and has the queue */
void dispatcher_free(dispatcher *d);  /* after the loop has ended */
