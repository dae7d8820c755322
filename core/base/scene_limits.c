#include "core/base/scene_limits.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct {
    limit_info info;
    const char *unit;
} table[LIMIT_COUNT] = {
    /* A glTF that embeds its buffers is all JSON. */
    [LIMIT_JSON_MB] = {{"max-json-mb", "largest JSON in a scene, in MiB (default: 1024)", 1024, 4096},
                       "MiB of JSON"},
    /* glTF itself needs about ten. The highest is jansson's. */
    [LIMIT_JSON_DEPTH] = {{"max-json-depth", "deepest nesting in a scene's JSON (default: 256)", 256, 2048},
                          "levels of nesting in JSON"},
    [LIMIT_TRIANGLES] = {{"max-triangles", "most triangles, instances counted (default: 100000000)",
                          100000000, 100000000},
                         "triangles, instances counted"},
    [LIMIT_LIGHTS] = {{"max-lights", "most lights (default: 200000)", 200000, 10000000}, "lights"},
    /* 64 full pages of 2048 by 2048, and 3 GiB of floats before any room between charts. */
    [LIMIT_TEXELS] = {{"max-texels", "most texels of surface (default: 268435456)", 1 << 28, 1 << 30},
                      "texels"},
    [LIMIT_IMAGE_PIXELS] = {{"max-image-pixels", "most pixels in a texture or a sky (default: 268435456)",
                             1 << 28, 1 << 28},
                            "pixels"},
};

const limit_info *limit_describe(limit_kind kind) { return &table[kind].info; }

int64_t limit_of(const scene_limits *limits, limit_kind kind)
{
    return limits->chosen[kind] ? limits->chosen[kind] : table[kind].info.usual;
}

status limit_set(scene_limits *limits, limit_kind kind, const char *text, error *err)
{
    const limit_info *info = &table[kind].info;
    char *end;
    long long value = strtoll(text, &end, 10);
    if (*end || value < 1 || value > info->highest)
        return FAIL(err, STATUS_USAGE, "--%s must be a whole number from 1 to %" PRId64 ", not \"%s\"",
                    info->flag, info->highest, text);
    limits->chosen[kind] = value;
    return STATUS_OK;
}

scene_limits limits_highest(void)
{
    scene_limits limits;
    for (limit_kind kind = 0; kind < LIMIT_COUNT; kind++) limits.chosen[kind] = table[kind].info.highest;
    return limits;
}

status limit_check(const scene_limits *limits, limit_kind kind, const char *subject, int64_t amount,
                   error *err)
{
    if (amount <= limit_of(limits, kind)) return STATUS_OK;
    return FAIL(err, STATUS_LIMIT, "%s is over the limit of %" PRId64 " %s (--%s)", subject,
                limit_of(limits, kind), table[kind].unit, table[kind].info.flag);
}
