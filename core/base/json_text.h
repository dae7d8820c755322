/* JSON laid out for people to read and to compare: a line for each member, and for each item of a list. */
#pragma once
#include "core/base/bytes.h"

#include <jansson.h>

/* json_loadb, but false if memory runs out. Otherwise *out is NULL only if the text is at fault. */
bool json_text_parse(span text, size_t flags, json_t **out, json_error_t *why);

/* The list with the item at its end. Takes both over. NULL if either is, or if memory runs out. */
json_t *json_with_item(json_t *list, json_t *item);

/* Appends the object. Numbers read back exactly, yet 0.1 is written as 0.1. False if memory runs out. */
bool json_text_append(bytes *out, json_t *object);
