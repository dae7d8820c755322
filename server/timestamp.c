#include "server/timestamp.h"

#include <stdio.h>

timestamp timestamp_of(struct timespec time)
{
    timestamp t = {""};
    struct tm utc;
    if (!gmtime_r(&time.tv_sec, &utc)) return t;
    size_t size = strftime(t.text, sizeof t.text, "%Y-%m-%dT%H:%M:%S", &utc);
    snprintf(t.text + size, sizeof t.text - size, ".%03dZ", (int)(time.tv_nsec / 1000000));
    return t;
}

timestamp timestamp_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return timestamp_of(now);
}
