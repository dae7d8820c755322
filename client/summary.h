/* What bake and fetch say of a finished result in `folder`. */
#pragma once
#include "core/base/error.h"

#include <jansson.h>

/* One line on stdout, which calls the result `name`. */
status summary_print(const char *folder, const char *name, double seconds, error *err);

/* The answer for --json, which the caller owns. `job` is NULL for a local bake. */
status summary_describe(const char *folder, const json_t *job, json_t **out, error *err);
