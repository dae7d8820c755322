/* Tells systemd how the server is. Under anything else, these do nothing. */
#pragma once
#include <uv.h>

typedef struct {
    uv_timer_t watchdog;
} supervisor;

/* Says that the server is ready, and from then on that its loop still turns. */
void supervisor_start(supervisor *s, uv_loop_t *loop);
void supervisor_stop(supervisor *s);
