#include "core/base/trig.h"
#include "core/base/vec.h"
#include "tests/support/test.h"

static void sines_and_cosines_agree_with_libm(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++) {
        double angle = random_between(&seed, -4 * PI, 4 * PI);
        expect_near(cosine(angle), cos(angle), 1e-14);
        expect_near(sine(angle), sin(angle), 1e-14);
    }
}

/* A spot's inner cone is often 0, and its axis must get all of its light. */
static void the_cosine_of_zero_is_exact(void **state)
{
    (void)state;
    expect_near(cosine(0), 1, 0);
}

static void arctangents_agree_with_libm(void **state)
{
    (void)state;
    for (int y = -30; y <= 30; y++)
        for (int x = -30; x <= 30; x++) expect_near(arctangent(y, x), atan2(y, x), 1e-10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arctangents_agree_with_libm),
        cmocka_unit_test(sines_and_cosines_agree_with_libm),
        cmocka_unit_test(the_cosine_of_zero_is_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
