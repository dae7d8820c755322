#include "server/queue/rules.h"

#include "host/bake.h"
#include "host/resource_limits.h"
#include "server/duration.h"
#include "server/encoding.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

/* What is left is for the server, and for what a bake can add between two measurements. */
#define BAKES_SHARE_OF_MEMORY 0.85

queue_rules queue_rules_default(void)
{
    double memory_mb = BAKES_SHARE_OF_MEMORY * resource_limits_current().memory_bytes / 0x1p20;
    return (queue_rules){
        .threads = host_default_threads(),
        .bake = {.memory_mb = (int64_t)fmin(memory_mb, 1 << 30), .time_ms = DAY_MS, .hang_ms = 5 * MINUTE_MS},
        .open_ms = 5 * MINUTE_MS,
        .keep_ms = 30 * DAY_MS,
        .grace_ms = MINUTE_MS,
    };
}

#define FIELD(name) offsetof(queue_rules, name)

static const struct {
    rule_info info;
    size_t offset;
    int most; /* of a count; 0 for a length of time */
} table[OWN_RULE_COUNT] = {
    {{"max-bakes", "N",
      "most bakes at once, besides previews (default: one to four threads, or to a worker)"},
     FIELD(max_bakes),
     100000},
    {{"max-memory-mb", "N", "memory for all bakes together, in MiB (default: 85% of what we may use)"},
     FIELD(bake.memory_mb),
     1 << 30},
    {{"max-bake-time", "TIME", "longest that a bake may take, such as 90s, 30m or 2h (default: 1d)"},
     FIELD(bake.time_ms),
     0},
    {{"hang-time", "TIME", "longest that a bake may use no CPU (default: 5m)"}, FIELD(bake.hang_ms), 0},
    {{"keep-open", "TIME", "how long a baker stays open for edits to its scene (default: 5m)"},
     FIELD(open_ms),
     0},
    {{"keep", "TIME", "how long ended jobs and unused uploads are kept (default: 30d)"}, FIELD(keep_ms), 0},
    {{"max-disk-mb", "N", "quota for results and uploads, in MiB (default: half of the disk)"},
     FIELD(max_disk_mb),
     1 << 30},
    {{"max-cache-mb", "N", "room for what rebakes reuse, in MiB (default: 4096, or an eighth of the disk)"},
     FIELD(max_cache_mb),
     1 << 30},
    {{"keep-at-least", "TIME", "how long they are kept even over the quota (default: 1m)"},
     FIELD(grace_ms),
     0},
};

rule_info rule_describe(int rule)
{
    if (rule < OWN_RULE_COUNT) return table[rule].info;
    const limit_info *limit = limit_describe((limit_kind)(rule - OWN_RULE_COUNT));
    return (rule_info){limit->flag, "N", limit->help};
}

status rule_set(queue_rules *rules, int rule, const char *text, error *err)
{
    if (rule >= OWN_RULE_COUNT)
        return limit_set(&rules->bake.scene, (limit_kind)(rule - OWN_RULE_COUNT), text, err);
    int64_t *field = (int64_t *)((char *)rules + table[rule].offset);
    const char *flag = table[rule].info.flag;
    int most = table[rule].most;
    if (most ? decode_integer(text, 1, most, field) : duration_parse(text, field) && *field > 0)
        return STATUS_OK;
    if (most)
        return FAIL(err, STATUS_USAGE, "--%s must be a whole number from 1 to %d, not \"%s\"", flag, most,
                    text);
    return FAIL(err, STATUS_USAGE,
                "--%s must be a time above 0, such as 500ms, 90s, 5m, 2h or 30d, not \"%s\"", flag, text);
}

status rules_read_variables(queue_rules *rules, error *err)
{
    for (int rule = 0; rule < RULE_COUNT; rule++) {
        char name[64];
        snprintf(name, sizeof name, "BEAMBAKED_%s", rule_describe(rule).flag);
        for (char *c = name; *c; c++) *c = *c == '-' ? '_' : (char)toupper(*c);
        const char *value = getenv(name);
        status st = value && *value ? rule_set(rules, rule, value, err) : STATUS_OK;
        if (st != STATUS_OK) return FAIL(err, st, "%s: %s", name, err->message);
    }
    return STATUS_OK;
}
