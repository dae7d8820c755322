/* Lengths of time as people write them: 250ms, 90s, 5m, 24h, 30d. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define MINUTE_MS 60000LL
#define DAY_MS (24 * 60 * MINUTE_MS)

typedef struct {
    char text[24];
} duration_words;

duration_words duration_text(int64_t ms);

/* A whole number and its unit; without one, seconds. False for anything else, and beyond a century. */
bool duration_parse(const char *text, int64_t *ms);
