/* Values to and from the text that carries them. */
#pragma once
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* One line of JSON that reads back as the same value. The caller frees it.
 * NULL if memory runs out, or if `value` is NULL. */
char *encode_json(const json_t *value);

/* True if the whole text is a decimal integer from `least` to `most`. */
bool decode_integer(const char *text, int64_t least, int64_t most, int64_t *out);
