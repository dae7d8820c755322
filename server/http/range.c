#include "server/http/range.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* A number too large to hold reads as the largest, which lies beyond any file just the same. */
static bool take_number(const char **text, uint64_t *out)
{
    if (!isdigit((unsigned char)**text)) return false;
    char *end;
    *out = strtoull(*text, &end, 10);
    *text = end;
    return true;
}

byte_range range_parse(const char *header, uint64_t file_size)
{
    static const char unit[] = "bytes=";
    const byte_range whole = {RANGE_WHOLE, 0, file_size};
    if (!header || strncasecmp(header, unit, strlen(unit)) != 0) return whole;

    const char *text = header + strlen(unit);
    uint64_t first = 0, last = UINT64_MAX;
    bool has_first = take_number(&text, &first);
    if (*text++ != '-') return whole;
    bool has_last = take_number(&text, &last);
    if (*text || (!has_first && !has_last) || last < first) return whole;

    if (!has_first) { /* "-N" is the last N bytes */
        first = last < file_size ? file_size - last : 0;
        last = UINT64_MAX;
    }
    if (first >= file_size) return (byte_range){RANGE_UNSATISFIABLE, 0, 0};
    if (last >= file_size) last = file_size - 1;
    return (byte_range){RANGE_PART, first, last - first + 1};
}
