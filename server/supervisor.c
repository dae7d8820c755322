#include "server/supervisor.h"

#include <stdbool.h>
#include <systemd/sd-daemon.h>

static void ping_watchdog(uv_timer_t *timer)
{
    (void)timer;
    sd_notify(false, "WATCHDOG=1");
}

void supervisor_start(supervisor *s, uv_loop_t *loop)
{
    uv_timer_init(loop, &s->watchdog);
    sd_notify(false, "READY=1");
    uint64_t limit_us;
    if (sd_watchdog_enabled(false, &limit_us) <= 0) return;
    uint64_t period_ms = limit_us / 2000 + 1; /* half of the limit, as sd_watchdog_enabled(3) advises */
    uv_timer_start(&s->watchdog, ping_watchdog, period_ms, period_ms);
}

void supervisor_stop(supervisor *s)
{
    sd_notify(false, "STOPPING=1");
    uv_close((uv_handle_t *)&s->watchdog, NULL);
}
