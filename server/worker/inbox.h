/* Waits on NATS for a worker's orders, off the loop, and goes on trying whatever happens. */
#pragma once
#include "server/farm/broker.h"

#include <uv.h>

/* Set the first six fields and zero the rest. It must not move. */
typedef struct {
    uv_loop_t *loop;
    job_id worker;
    broker broker;
    void (*ordered)(void *context, const farm_order *order);
    void (*changed)(void *context); /* `is_open` has */
    void *context;

    job_id farm;
    bool is_open; /* an order would reach it */
    error logged;

    /* The pool's while it waits, as is the broker. */
    uv_work_t work;
    job_id joining;
    bool was_open, has_order;
    farm_order order;
    status outcome;
    error cause;
} order_inbox;

/* Has it listen to this farm from now on. */
void inbox_follow(order_inbox *in, const job_id *farm);
