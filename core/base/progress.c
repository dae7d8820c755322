#include "core/base/progress.h"

#include "core/base/vec.h"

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
    progress_expect(p, 0);
    reach(p, from);
}

void progress_expect(progress *p, size_t steps)
{
    p->expected = steps;
    atomic_store(&p->done, 0);
}

void progress_advance(progress *p, size_t steps, int worker)
{
    size_t done = atomic_fetch_add_explicit(&p->done, steps, memory_order_relaxed) + steps;
    if (worker != 0 || p->expected == 0) return;
    reach(p, done >= p->expected ? p->to : p->from + (p->to - p->from) * done / p->expected);
}
