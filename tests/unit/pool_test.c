#include "core/base/array.h"
#include "host/uv_pool.h"
#include "tests/support/test.h"

#include <sched.h>
#include <stdatomic.h>

enum { TASKS = 2000, THREADS = 5 };

typedef struct {
    atomic_int runs[TASKS];
    atomic_bool busy[THREADS];
    size_t first_to_fail;
} ledger;

static status count_run(void *context, size_t index, int worker, error *err)
{
    ledger *l = context;
    if (worker >= THREADS || atomic_exchange(&l->busy[worker], true))
        return FAIL(err, STATUS_INTERNAL, "worker %d is not free", worker);
    l->runs[index]++;
    sched_yield(); /* so that tasks overlap, and end out of order, even on one CPU */
    l->busy[worker] = false;
    return index < l->first_to_fail ? STATUS_OK : FAIL(err, STATUS_LIMIT, "task %zu", index);
}

static status run(int threads, size_t count, ledger *l, error *err)
{
    pool *p;
    expect_ok(uv_pool_create(threads, &p, err), err);
    status st = pool_for(p, count, count_run, l, err);
    uv_pool_free(p);
    return st;
}

static void each_task_runs_once_on_a_worker_of_its_own(void **state)
{
    (void)state;
    const size_t counts[] = {0, 1, 3, TASKS};
    for (int threads = THREADS; threads > 0; threads--) {
        for (size_t i = 0; i < COUNT_OF(counts); i++) {
            ledger l = {.first_to_fail = TASKS};
            error err;
            expect_ok(run(threads, counts[i], &l, &err), &err);
            for (size_t task = 0; task < TASKS; task++) assert_int_equal(l.runs[task], task < counts[i]);
        }
    }
}

static void the_earliest_failure_is_reported_and_ends_the_loop(void **state)
{
    (void)state;
    for (int trial = 0; trial < 50; trial++) {
        int threads = 1 + trial % THREADS;
        ledger l = {.first_to_fail = 40};
        error err;
        assert_int_equal(run(threads, TASKS, &l, &err), STATUS_LIMIT);
        assert_string_equal(err.message, "task 40");
        assert_int_equal(l.runs[40 + threads], 0); /* each worker can have begun one that fails */
    }
}

typedef struct {
    atomic_int ration, helped;
} rationing;

/* Halfway through, the ration is raised, and the loop can end only if another worker then joins in. */
static status work_rationed(void *context, size_t index, int worker, error *err)
{
    rationing *r = context;
    if (worker >= r->ration) return FAIL(err, STATUS_INTERNAL, "worker %d is over the ration", worker);
    if (index == TASKS / 2) r->ration = 2;
    r->helped += worker > 0;
    do sched_yield();
    while (index > TASKS / 2 && !r->helped);
    return STATUS_OK;
}

static void a_ration_holds_workers_back_and_can_change_in_mid_loop(void **state)
{
    (void)state;
    pool *p;
    error err;
    rationing r = {1, 0};
    expect_ok(uv_pool_create(THREADS, &p, &err), &err);
    uv_pool_limit(p, &r.ration);
    expect_ok(pool_for(p, TASKS, work_rationed, &r, &err), &err);
    uv_pool_free(p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_runs_once_on_a_worker_of_its_own),
        cmocka_unit_test(the_earliest_failure_is_reported_and_ends_the_loop),
        cmocka_unit_test(a_ration_holds_workers_back_and_can_change_in_mid_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
