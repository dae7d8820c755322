/* Time left, on bakes whose clock is made up. */
#include "host/time_left.h"
#include "tests/support/test.h"

typedef struct {
    time_left left;
    double now_s, fraction;
    double end_s;       /* when the bake will really end */
    int shown;          /* of the last stretch's hundred reports */
    double least, most; /* of all that was shown, over the truth */
} made_up_bake;

static made_up_bake bake_of(double seconds)
{
    return (made_up_bake){.end_s = seconds, .least = 1, .most = 1};
}

/* Goes on at an even pace. */
static void run(made_up_bake *b, const char *stage, double to, double seconds)
{
    double step = (to - b->fraction) / 100;
    b->shown = 0;
    for (int i = 0; i < 100; i++, b->fraction += step, b->now_s += seconds / 100) {
        double left = time_left_update(&b->left, stage, b->fraction, 1000 + b->now_s);
        if (left < 0) continue;
        b->shown++;
        b->least = fmin(b->least, left / (b->end_s - b->now_s));
        b->most = fmax(b->most, left / (b->end_s - b->now_s));
    }
}

static void an_even_bake_is_foretold_through_most_of_its_longest_stage(void **state)
{
    (void)state;
    made_up_bake b = bake_of(100);
    run(&b, "atlas", 0.15, 15);
    run(&b, "direct", 0.4, 25);
    run(&b, "indirect", 0.9, 50);
    assert_in_range(b.shown, 75, 85);
    run(&b, "write", 1, 10);
    expect_near(b.least, 1, 1e-6);
    expect_near(b.most, 1, 1e-6);
}

static void quick_stages_promise_nothing_about_a_slow_one(void **state)
{
    (void)state;
    made_up_bake b = bake_of(789);
    run(&b, "atlas", 0.12, 2);
    run(&b, "direct", 0.25, 3);
    run(&b, "polish", 0.36, 4);
    run(&b, "indirect", 0.95, 780);
    assert_in_range(b.shown, 75, 90);
    expect_near(b.least, 1, 1e-6);
}

static void a_jump_or_a_wait_is_no_pace(void **state)
{
    (void)state;
    made_up_bake b = bake_of(100);
    run(&b, "direct", 0.5, 0.1);
    assert_int_equal(b.shown, 0);
    run(&b, "direct", 0.6, 20);
    assert_in_range(b.shown, 0, 1);
    run(&b, "waiting", b.fraction, 50);
    assert_int_equal(b.shown, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_even_bake_is_foretold_through_most_of_its_longest_stage),
        cmocka_unit_test(quick_stages_promise_nothing_about_a_slow_one),
        cmocka_unit_test(a_jump_or_a_wait_is_no_pace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
