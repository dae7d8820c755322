#include "server/timestamp.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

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

double timestamp_age_s(const timestamp *t)
{
    struct tm utc = {0};
    const char *fraction = strptime(t->text, "%Y-%m-%dT%H:%M:%S", &utc);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (!fraction) return 0;
    return fmax(0, difftime(now.tv_sec, timegm(&utc)) + (double)now.tv_nsec * 1e-9 - strtod(fraction, NULL));
}
