#include "core/base/pool.h"

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    pool *threads;
    task_fn *task;
    void *context;
    size_t count;
    atomic_size_t next;

    atomic_flag reporting; /* guards the three below */
    size_t failed_index;
    status result;
    error *err;
} loop;

static void report_failure(loop *l, size_t index, status st, const error *err)
{
    atomic_store(&l->next, l->count);
    while (atomic_flag_test_and_set(&l->reporting)) continue;
    if (index < l->failed_index) {
        l->failed_index = index;
        l->result = st;
        *l->err = *err;
    }
    atomic_flag_clear(&l->reporting);
}

static size_t next_task(loop *l, int worker)
{
    if (l->threads->await_turn) l->threads->await_turn(l->threads, worker);
    return atomic_fetch_add(&l->next, 1);
}

status pool_heed_stop(const pool *p, error *err)
{
    return p->stop && atomic_load(p->stop) ? FAIL(err, STATUS_STOPPED, "the bake was stopped") : STATUS_OK;
}

static void take_tasks(void *context, int worker)
{
    loop *l = context;
    error err = {0};
    for (size_t index; (index = next_task(l, worker)) < l->count;) {
        status st = pool_heed_stop(l->threads, &err);
        if (st == STATUS_OK) st = l->task(l->context, index, worker, &err);
        if (st != STATUS_OK) report_failure(l, index, st, &err);
    }
}

status pool_for(pool *p, size_t count, task_fn *task, void *context, error *err)
{
    loop l = {p, task, context, count, 0, ATOMIC_FLAG_INIT, SIZE_MAX, STATUS_OK, err};
    if (p->threads > 1 && count > 1)
        p->run(p, take_tasks, &l);
    else
        take_tasks(&l, 0);
    return l.result;
}
