#include "server/encoding.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

char *encode_json(const json_t *value)
{
    /* Fifteen digits write 0.1 as 0.1. Seventeen write it as 0.10000000000000001, but never lose a bit. */
    char *text = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_t *read_back = json_loads(text, 0, NULL);
    bool exact = json_equal(value, read_back);
    json_decref(read_back);
    if (exact) return text;
    free(text);
    return json_dumps(value, JSON_COMPACT);
}

status encode_text(bytes *out, const char *text, error *err)
{
    return bytes_append_text(out, text) ? STATUS_OK : FAIL_MEMORY(err);
}

bool decode_integer(const char *text, int64_t least, int64_t most, int64_t *out)
{
    if (!isdigit((unsigned char)text[text[0] == '-'])) return false;
    char *end;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    if (errno || *end || value < least || value > most) return false;
    *out = value;
    return true;
}
