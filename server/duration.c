#include "server/duration.h"

#include "core/base/array.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define LONGEST_MS (36525 * DAY_MS)

static const struct {
    const char *name;
    int64_t ms;
} units[] = {{"d", DAY_MS}, {"h", 3600000}, {"m", MINUTE_MS}, {"s", 1000}, {"ms", 1}, {"", 1000}};

duration_words duration_text(int64_t ms)
{
    size_t i = 0;
    while (ms % units[i].ms != 0) i++;
    duration_words words;
    snprintf(words.text, sizeof words.text, "%" PRId64 "%s", ms / units[i].ms, units[i].name);
    return words;
}

bool duration_parse(const char *text, int64_t *ms)
{
    char *unit;
    long long count = strtoll(text, &unit, 10);
    for (size_t i = 0; isdigit((unsigned char)*text) && i < COUNT_OF(units); i++) {
        if (strcmp(unit, units[i].name) != 0 || count > LONGEST_MS / units[i].ms) continue;
        *ms = count * units[i].ms;
        return true;
    }
    return false;
}
