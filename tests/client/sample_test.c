/* The sample command. */
#include "tests/support/client.h"
#include "tests/support/test.h"

#include <jansson.h>

#define BAKE(...) CLIENT("bake", "lamp.glb", "--texel-size", "0.2", "-q", "-o", __VA_ARGS__)
#define SAMPLE(...) CLIENT("sample", "out", "points.json", __VA_ARGS__)

static void sample_gives_the_lux_of_each_point(void **state)
{
    (void)state;
    for (int again = 0; again < 2; again++)
        expect_exit(0, "", BAKE("out", "--probes", "0.2", "--bounces", "0"));
    write_text(".", "points.json",
               "\xEF\xBB\xBF[{\"position\": [0, 0.5, 0], \"normal\": [0, 3, 0]},\r\n{\"position\": [0, 0.5, "
               "0], \"normal\": [1, 0, 0]}]");
    outcome o = process_run(SAMPLE("--json"));
    json_t *answer = json_loads(o.out, 0, NULL);
    double lux[2][3];
    expect(json_unpack(answer, "[{s[FFF]} {s[FFF]}!]", "lux", &lux[0][0], &lux[0][1], &lux[0][2], "lux",
                       &lux[1][0], &lux[1][1], &lux[1][2]) == 0,
           "%s%s", o.out, o.err);
    expect_near(lux[0][1], 100 / 2.25 * 17 / 16, 1);
    expect_near(lux[1][1], 100 / 2.25 * 3 / 32, 0.5);
    json_decref(answer);
    outcome_free(&o);
    expect_exit(0, "\n4.", SAMPLE("--quiet"));
}

static void sample_names_what_is_wrong(void **state)
{
    (void)state;
    write_text(".", "points.json", "[{\"position\": [0, 1, 0], \"normal\": [0, 0, 0]}]");
    expect_exit(2, "needs a result folder and a file of points", CLIENT("sample", "out"));
    expect_exit(3, "out holds no finished bake", SAMPLE("--json"));
    expect_exit(0, "", BAKE("out"));
    expect_exit(2, "bake it with --probes auto", SAMPLE("--json"));
    expect_exit(0, "", BAKE("out", "--probes", "1"));
    expect_exit(2, "point 0: its normal has no length", SAMPLE("--json"));
    write_text(".", "points.json", "[{\"normal\": [0, 1, 0]}]");
    expect_exit(2, "position", SAMPLE("--json"));
    write_text(".", "points.json", "{}");
    expect_exit(2, "the points must be a list", SAMPLE("--json"));
    write_text("out", "probes.bin", "BBPROBE1");
    expect_exit(3, "out/probes.bin: it is no file of probes", SAMPLE("--json"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        client_test(sample_gives_the_lux_of_each_point),
        client_test(sample_names_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
