/* A scene's edits from a JSON file. Faults are STATUS_USAGE. */
#pragma once
#include "core/base/error.h"

#include <jansson.h>

/* The file has a list, or an object with one as its `edits`. The caller owns *out, which is NULL on failure,
 * and if `path` is NULL. */
status edits_file_read(const char *path, json_t **out, error *err);
