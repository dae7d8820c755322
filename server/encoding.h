/* Values to and from the text that carries them. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* One line of JSON that reads back as the same value. The caller frees it.
 * NULL if memory runs out, or if `value` is NULL. */
char *encode_json(const json_t *value);

status encode_text(bytes *out, const char *text, error *err); /* appends it, without its NUL */

/* True if the whole text is a decimal integer from `least` to `most`. */
bool decode_integer(const char *text, int64_t least, int64_t most, int64_t *out);
