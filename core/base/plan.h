/* A plan describes a computation as a list of steps, and says nothing of who runs them. core/exec runs one in
 * a single process, or shares it among many, with the same result. */
#pragma once
#include "core/base/error.h"
#include "core/base/record.h"

typedef enum {
    STEP_SETUP,  /* `run`, which follows from the scene and the earlier steps' records: all run it */
    STEP_LEADER, /* `run`, which only the process with the film can do; its record, if any, is item 0 */
    STEP_TASKS,  /* `count` items, which depend on no other and may be made by any process, in any order */
} step_kind;

typedef struct plan_step plan_step;

struct plan_step {
    step_kind kind;
    uint32_t id; /* names it among processes, if it has a record. Ids rise along a plan */
    void *context;
    int argument;

    status (*run)(const plan_step *s, error *err);

    size_t (*count)(const plan_step *s); /* asked when the steps before it are done */
    size_t items_per_part;               /* that are worth sending to another process together */
    status (*make)(const plan_step *s, size_t item, int worker, error *err); /* on any thread */
    /* In place of `make`, for items that are made together. It may discard the results of its last call. */
    status (*make_range)(const plan_step *s, size_t first, size_t end, error *err);
    size_t progress_steps; /* that each item takes, wherever it is made */

    void (*record)(const plan_step *s, size_t item, record *r); /* an item's result, either way */
    bool feeds_tasks;                                           /* later tasks read the results */
};

typedef ARRAY(plan_step) work_plan;

/* The ids of a bake's plans start here. */
enum { DIRECT_PLAN = 1000, INDIRECT_PLAN = 2000, PLANS_END = 3000 };
