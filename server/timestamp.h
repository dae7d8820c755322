/* Times as RFC 3339 writes them, in UTC, to the millisecond. */
#pragma once
#include <time.h>

typedef struct {
    char text[32]; /* empty for a time that has not come */
} timestamp;

timestamp timestamp_of(struct timespec time);
timestamp timestamp_now(void);
double timestamp_age_s(const timestamp *t); /* 0 for one that has not come */
