/* A worker's check-ins with its server: one each heartbeat, off the loop, and never two at once. */
#pragma once
#include "server/worker/courier.h"

#include <uv.h>

typedef struct {
    void *context;
    json_t *(*describe)(void *context); /* the next check-in; NULL if memory runs out */

    /* `answer` is NULL if none came. Returns the time until the next. */
    int64_t (*answered)(void *context, const json_t *check_in, const json_t *answer);
} presence_observer;

/* Set the first three fields and zero the rest. It must not move. */
typedef struct {
    job_id worker;
    courier courier;
    presence_observer observer;

    uv_timer_t timer;
    bool is_sending, is_hurried;
    error logged;

    /* The pool's while it is sending, as is the courier. */
    uv_work_t work;
    json_t *check_in, *answer;
    status outcome;
    error cause;
} presence;

void presence_start(presence *p, uv_loop_t *loop);
void presence_hurry(presence *p); /* has the next go as soon as it can */
