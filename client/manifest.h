/* What the client needs to know of a result's manifest. */
#pragma once
#include "core/base/error.h"

#include <jansson.h>
#include <stdbool.h>

/* One of a result's JSON files. *out is NULL if it cannot be read. False if memory runs out. */
bool result_json_load(const char *folder, const char *name, json_t **out);

/* The folder's manifest.json, which the caller owns. *out is NULL if there is none, or it is not a bake's.
 * A result of a newer format is refused, so that it is neither read nor replaced. */
status manifest_load(const char *folder, json_t **out, error *err);
status manifest_require(const char *folder, json_t **out, error *err); /* where none is a failure */

/* A new object with a key for each file of the result. Its value is the file's SHA-256 where the manifest
 * gives one, and otherwise "". NULL if memory runs out. */
json_t *manifest_files(const json_t *manifest);
