/* Runs plans: alone, or with other processes doing most of the work. The core opens no socket, so its caller
 * lends it a way to reach them.
 *
 * One process leads: it runs the whole plan, and has each step of tasks made in parts. Helpers build the same
 * plan from the same scene. A helper is handed a part by its step's id, fetches the records of the steps
 * before that, and makes it. So a helper may join at any time, and who makes a part, or how often, changes no
 * byte. */
#pragma once
#include "core/base/plan.h"
#include "core/base/pool.h"
#include "core/base/progress.h"

#define STEP_PARTS_MAX 512

typedef struct {
    uint32_t step, part;
} shared_task;

/* Set the functions for one role, and zero the rest. They are called on the bake's own thread, and may block.
 * Each `out` is empty, and is the caller's to free. */
typedef struct work_share work_share;
struct work_share {
    /* A leader's. The first is called `parts` times for a step, and gives each part once, in any order. */
    status (*collect)(work_share *c, uint32_t step, uint32_t parts, uint32_t *part, bytes *out, error *err);
    status (*give)(work_share *c, uint32_t step, span content, error *err); /* a step's only part */

    /* A helper's. */
    status (*take)(work_share *c, shared_task *out, error *err);
    status (*deliver)(work_share *c, span content, error *err); /* for the task last taken */
    status (*fetch)(work_share *c, shared_task earlier, bytes *out, error *err);
};

static inline bool work_share_helps(const work_share *c) { return c && c->take; }

/* Runs all the steps, as a leader; or alone, if `helpers` is NULL. */
status plan_run(const work_plan *steps, work_share *helpers, pool *threads, progress *p, error *err);

/* How far a helper has come in a plan. Zeroed, it is at the start. */
typedef struct {
    size_t next;               /* the first step that it has not left behind */
    bool made[STEP_PARTS_MAX]; /* that step's parts that it has made itself */
} plan_position;

/* Whether a task is of a step that the helper has not left behind. If not, it needs a new plan. */
bool plan_has_ahead(const work_plan *steps, const plan_position *at, shared_task task);

/* Goes on to the task's step, makes the task and delivers it. */
status plan_help(const work_plan *steps, plan_position *at, work_share *leader, shared_task task,
                 pool *threads, error *err);
