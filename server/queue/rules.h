/* What the operator has decided about bakes, and about what is kept of them. */
#pragma once
#include "server/child/child.h"

typedef struct {
    int threads;       /* for all bakes together */
    int64_t max_bakes; /* at once, besides previews; 0 for one to every four threads, or to each worker */
    child_limits bake; /* its memory is also the limit for all bakes together */
    int64_t open_ms;   /* for which an idle baker is kept open for edits */

    int64_t keep_ms;      /* a job from its end, and an upload from its last use */
    int64_t grace_ms;     /* the same, even when over the quota */
    int64_t max_disk_mb;  /* the quota for results and uploads; 0 for half of the disk */
    int64_t max_cache_mb; /* for rebakes, besides; 0 for the default */
} queue_rules;

queue_rules queue_rules_default(void);

/* The rules as flags, by number. All but `threads` are here. */
enum { OWN_RULE_COUNT = 9, RULE_COUNT = OWN_RULE_COUNT + LIMIT_COUNT };

typedef struct {
    const char *flag, *value, *help; /* `value` is the word for it in the help */
} rule_info;

rule_info rule_describe(int rule);
status rule_set(queue_rules *rules, int rule, const char *text, error *err); /* or STATUS_USAGE */

/* Sets those for which there is a variable: --max-bakes is $BEAMBAKED_MAX_BAKES. */
status rules_read_variables(queue_rules *rules, error *err);
