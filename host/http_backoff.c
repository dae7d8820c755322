#include "host/http_client.h"

#include <math.h>
#include <uv.h>

#define FIRST_PAUSE_S 0.1
#define LONGEST_PAUSE_S 5.0

/* From 1 to 1.5, so that agents who lost the server together do not all come back together. */
static double jitter(void)
{
    uint8_t noise = 0;
    uv_random(NULL, NULL, &noise, sizeof noise, 0, NULL);
    return 1 + noise / 510.0;
}

bool http_await_retry(const http_client *client, http_backoff *backoff, const error *cause)
{
    double now_s = (double)uv_hrtime() * 1e-9;
    if (backoff->failures == 0) backoff->began_s = now_s;
    double left_s = backoff->began_s - now_s +
                    (client->has_answered ? client->retry_limit_s : client->first_retry_limit_s);
    if (!client->is_transient || left_s <= client->retry_after_s) return false;
    if (backoff->failures == 0 && client->retrying) client->retrying(client->context, cause->message);

    double pause_s = fmin(ldexp(FIRST_PAUSE_S, backoff->failures++), LONGEST_PAUSE_S);
    uv_sleep((unsigned)ceil(1000 * fmin(fmax(pause_s, client->retry_after_s) * jitter(), left_s)));
    return true;
}
