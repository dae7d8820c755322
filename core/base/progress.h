/* Turns the steps that a bake's stages take, on any thread, into one fraction that only rises. */
#pragma once
#include "core/base/pool.h"

#include <stdatomic.h>
#include <stddef.h>

/* Set the first two fields and zero the rest. With no `report`, nothing is reported. */
typedef struct {
    void (*report)(void *context, const char *stage, double fraction);
    void *context;

    const char *stage;
    double from, to;           /* the stage's share of the whole */
    double part_from, part_to; /* that of the steps now expected */
    double next;               /* the least fraction that is worth reporting */
    size_t expected;
    atomic_size_t done;
} progress;

/* These three are for the bake's own thread, while no tasks run. `stage` is borrowed. */
void progress_begin(progress *p, const char *stage, double from, double to);
void progress_expect(progress *p, size_t steps); /* how many the whole stage takes */

/* For a stage that goes in parts: the next `steps` take `share`, from 0 to 1, of what is left of it. */
void progress_expect_part(progress *p, size_t steps, double share);

typedef struct {
    double from, to;
} progress_range;

static inline progress_range progress_stage(const progress *p) { return (progress_range){p->from, p->to}; }

/* For a stage that does the same thing several times: one of so many turns now counts as the whole stage. */
void progress_begin_turn(progress *p, progress_range stage, size_t turn, size_t turns);

/* Any of a pool's workers may call this. Only worker 0, which is the bake's own thread, reports. */
void progress_advance(progress *p, size_t steps, int worker);

/* A part of a stage: `share` is as for progress_expect_part. */
typedef struct {
    progress *progress;
    double share;
} progress_part;

/* As pool_for, with a step for each task. */
status progress_for(progress_part part, pool *threads, size_t count, task_fn *task, void *context,
                    error *err);
