/* JSON text to jansson's values and back, without changing a number. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/scene_limits.h"

#include <jansson.h>

status gltf_json_check_size(size_t size, const scene_limits *limits, error *err);

/* The caller owns *out, which is NULL on failure. Allows a byte order mark and trailing NULs. A repeated key
 * takes its last value. */
status gltf_json_parse(span text, const scene_limits *limits, json_t **out, error *err);

/* Appends compact text, with keys in the order that they were added. */
bool gltf_json_print(json_t *value, bytes *out);
