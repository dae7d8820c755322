/* The limits on a scene that its baker may set. One table defines them for flags, help and validation.
 * They decide whether a scene is baked, and never what comes of it. */
#pragma once
#include "core/base/error.h"

#include <stdint.h>

typedef enum {
    LIMIT_JSON_MB,
    LIMIT_JSON_DEPTH,
    LIMIT_TRIANGLES,
    LIMIT_LIGHTS,
    LIMIT_TEXELS,
    LIMIT_IMAGE_PIXELS,
    LIMIT_COUNT
} limit_kind;

typedef struct {
    int64_t chosen[LIMIT_COUNT]; /* 0 for the default */
} scene_limits;

typedef struct {
    const char *flag, *help;
    int64_t usual, highest;
} limit_info;

const limit_info *limit_describe(limit_kind kind);
int64_t limit_of(const scene_limits *limits, limit_kind kind);
status limit_set(scene_limits *limits, limit_kind kind, const char *text, error *err); /* or STATUS_USAGE */
scene_limits limits_highest(void);

/* STATUS_LIMIT if `amount` is over, with a message that begins with `subject` and names the flag. */
status limit_check(const scene_limits *limits, limit_kind kind, const char *subject, int64_t amount,
                   error *err);
