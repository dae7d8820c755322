/* JSON laid out for people to read and to compare: a line for each member, and for each item of a list. */
#pragma once
#include "core/base/bytes.h"

#include <jansson.h>

/* Appends the object. Numbers read back exactly, yet 0.1 is written as 0.1. False if memory runs out. */
bool json_text_append(bytes *out, json_t *object);
