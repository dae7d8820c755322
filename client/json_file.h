/* JSON files, in UTF-8 or, as some Windows editors save it, UTF-16. Faults are STATUS_USAGE. */
#pragma once
#include "core/base/error.h"

#include <jansson.h>

/* The caller owns *out. */
status json_file_read(const char *path, json_t **out, error *err);

/* Passes a status on, and puts the path before the message of a failure. */
status blame_file(const char *path, status st, error *err);
