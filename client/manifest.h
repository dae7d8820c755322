/* What the client needs to know of a result's manifest. */
#pragma once
#include "core/base/error.h"

#include <jansson.h>

/* A result of a newer format is neither read nor replaced. Any other folder passes. */
status manifest_refuse_newer(const char *folder, error *err);

/* The folder's manifest.json, which the caller owns. NULL if there is none, or it is not a bake's. */
json_t *manifest_load(const char *folder);

/* A new object with a key for each file of the result. Its value is the file's SHA-256 where the manifest
 * gives one, and otherwise "". NULL if memory runs out. */
json_t *manifest_files(const json_t *manifest);
