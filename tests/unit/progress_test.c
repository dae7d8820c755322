#include "core/base/progress.h"
#include "tests/support/test.h"

typedef struct {
    int calls;
    const char *stage;
    double fraction;
} listener;

static void hear(void *context, const char *stage, double fraction)
{
    listener *l = context;
    *l = (listener){l->calls + 1, stage, fraction};
}

static void all_workers_steps_count_but_only_the_first_reports(void **state)
{
    (void)state;
    listener l = {0};
    progress p = {.report = hear, .context = &l};
    progress_begin(&p, "direct", 0.2, 0.6);
    progress_expect(&p, 4);
    progress_advance(&p, 2, 1);
    expect_near(l.fraction, 0.2, 0);
    progress_advance(&p, 1, 0);
    expect_near(l.fraction, 0.5, 1e-12);
    assert_string_equal(l.stage, "direct");
    progress_advance(&p, 100, 0);
    expect_near(l.fraction, 0.6, 0);
}

static void rises_too_small_to_see_are_not_reported(void **state)
{
    (void)state;
    listener l = {0};
    progress p = {.report = hear, .context = &l};
    progress_begin(&p, "direct", 0, 0.01);
    progress_expect(&p, 100000);
    for (int i = 0; i < 100000; i++) progress_advance(&p, 1, 0);
    assert_in_range(l.calls, 99, 101);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_workers_steps_count_but_only_the_first_reports),
        cmocka_unit_test(rises_too_small_to_see_are_not_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
