/* Lets other processes do most of a bake. The core opens no socket, so its caller lends it this.
 *
 * One process leads: it runs the whole bake, and writes the result. Helpers run the same code on the same
 * scene, and so come to the same shared loops, in the same order, with the same data. Each such loop is a
 * step. The leader has a step made in parts and waits for them all. A helper makes the parts that it is
 * handed, and when it is handed one of a later step, fetches the rest and goes on to that. So a helper may
 * join at any time, and who makes a part, or how often, changes no byte.
 *
 * Steps are counted within phases, none of which needs another's results on a helper. */
#pragma once
#include "core/base/pool.h"
#include "core/base/progress.h"
#include "core/exec/record.h"

/* A step's number is its phase's, plus its place in that. */
typedef enum { PHASE_DIRECT = 1000, PHASE_VERTICES = 2000, PHASE_INDIRECT = 3000 } share_phase;
enum { PHASE_STEPS = 1000, STEP_PARTS_MAX = 512 };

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

    uint32_t step; /* the next that this process comes to */
    shared_task task;
    bool has_task;
    bool is_astray; /* its task is not ahead of it in this phase, which it has therefore left by failing */
};

/* All of these accept a NULL farm, for a bake that is alone. */

static inline bool work_share_helps(const work_share *c) { return c && c->take; }
void work_share_enter(work_share *c, share_phase phase);

/* A pool's loop whose items have results of plain data. */
typedef struct {
    void *context;
    size_t count;
    size_t grain; /* items that are about a task's worth */
    task_fn *make;
    /* In place of `make`, for items that are made together. */
    status (*make_range)(void *context, size_t first, size_t end, error *err);
    void (*record)(void *context, size_t index, record *r); /* an item's result, either way */
    bool feeds_helpers;                                     /* later steps of its phase read the results */
    bool is_fleeting;   /* making a part discards the results of the one before */
    progress *progress; /* NULL, or to get from the leader the `steps` that making all items takes */
    size_t steps;
} shared_loop;

/* Has every item made, here or elsewhere. */
status work_share_loop(work_share *c, const shared_loop *loop, pool *threads, error *err);

/* Copies the leader's data to the helpers, which then need not work it out. */
status work_share_give(work_share *c, void *data, size_t size, error *err);

/* For a helper: waits until it has a task, and says which phase that is in. */
status work_share_await_task(work_share *c, share_phase *phase, error *err);
