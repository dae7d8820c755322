#include "core/base/progress.h"

#define VISIBLE_RISE 1e-4

static void reach(progress *p, double fraction)
{
    if (!p->report || fraction < p->next) return;
    p->next = fraction + VISIBLE_RISE;
    p->report(p->context, p->stage, fraction);
}

void progress_begin(progress *p, const char *stage, double from, double to)
{
    p->stage = stage;
    p->from = from;
    p->to = to;
    p->part_to = from;
    progress_expect_part(p, 0, 0);
    reach(p, from);
}

void progress_begin_turn(progress *p, progress_range stage, size_t turn, size_t turns)
{
    double each = (stage.to - stage.from) / (double)turns;
    progress_begin(p, p->stage, stage.from + each * (double)turn,
                   stage.to - each * (double)(turns - turn - 1));
}

void progress_expect(progress *p, size_t steps)
{
    p->part_to = p->from;
    progress_expect_part(p, steps, 1);
}

void progress_expect_part(progress *p, size_t steps, double share)
{
    p->part_from = p->part_to;
    p->part_to = p->to - (1 - share) * (p->to - p->part_from);
    p->expected = steps;
    atomic_store(&p->done, 0);
}

void progress_advance(progress *p, size_t steps, int worker)
{
    size_t done = atomic_fetch_add_explicit(&p->done, steps, memory_order_relaxed) + steps;
    if (worker != 0 || p->expected == 0) return;
    double span = p->part_to - p->part_from;
    reach(p, done >= p->expected ? p->part_to : p->part_from + span * done / p->expected);
}

typedef struct {
    progress *progress;
    task_fn *task;
    void *context;
} counted_tasks;

static status run_counted(void *context, size_t index, int worker, error *err)
{
    const counted_tasks *c = context;
    TRY(c->task(c->context, index, worker, err));
    progress_advance(c->progress, 1, worker);
    return STATUS_OK;
}

status progress_for(progress_part part, pool *threads, size_t count, task_fn *task, void *context, error *err)
{
    progress_expect_part(part.progress, count, part.share);
    return pool_for(threads, count, run_counted, &(counted_tasks){part.progress, task, context}, err);
}
