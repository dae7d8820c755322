/* The reader of IES profiles. */
#include "core/io/image/ies.h"
#include "core/scene/light_image.h"
#include "tests/support/test.h"

#include <stdio.h>

#define DEGREE (PI / 180)

typedef struct {
    light_image *image;
    double peak;
} luminaire;

static span text_span(const char *text) { return (span){(const uint8_t *)text, strlen(text)}; }

static luminaire decode(span file)
{
    page table;
    error err;
    luminaire l;
    expect_ok(ies_decode(file, &table, &l.peak, &err), &err);
    assert_non_null(l.image = light_image_create(&table));
    return l;
}

/* In type C's degrees. */
static double candela(const luminaire *l, double around, double down)
{
    return l->peak *
           light_image_sample(l->image, (vec2){(float)(around / 360), (float)(down / 180)}, 0, TILED_ACROSS)
               .x;
}

static double candela_along(const luminaire *l, dvec3 way)
{
    return candela(l, atan2(way.y, way.x) / DEGREE, acos(-way.z) / DEGREE);
}

#define BODY(end)                                                                                            \
    "1 -1 2 3 2 1 2 -.1 0 .05" end "0.5 1 10" end "0 22.5 90" end "0 90" end "200 50 0" end "200 100 0" end
#define CLEAN "IESNA:LM-63-2002\n[TEST] 1\nTILT=NONE\n" BODY("\n")

static void expect_clean(span file, const luminaire *clean)
{
    luminaire l = decode(file);
    expect(l.peak == clean->peak && l.image->hash == clean->image->hash, "it differs: %.*s", (int)file.size,
           file.data);
    light_image_free(l.image);
}

static void every_way_of_saving_gives_the_same_table(void **state)
{
    (void)state;
    static const char *const files[] = {
        "IESNA:LM-63-1995\r\n[TEST] 1\r\nTILT=NONE\r\n" BODY("\r\n") "\x1A 7 7",
        "IESNA91\rTILT=NONE\r" BODY("\r"),
        "A lamp of 1986, with no TILT= of note\nTILT = none \n" BODY(" "),
        "\xEF\xBB\xBFTILT=NONE\n" BODY("\t\n\n") "END\n",
        "IESNA:LM-63-2002\n[MANUFAC] M\xFCller 30\xB0 \x83\x5C\x1A\nTILT=lamp.tlt\n" BODY("\xC2\xA0"),
        "IESNA:LM-63-2002\nTILT=INCLUDE\n1\n3\n0 45\n90\n1 .9 .8\n" BODY("\n"),
        "IESNA:LM-63-2002\nTILT=NONE\n1,-1,2,3,2,1,2,0,0,0\n0.5, 1, 10,\n0,22.5,90\n0,90\n200,50,0,200,100,0",
        "IESNA:LM-63-2002\nTILT=NONE\n1 -1 2,0 3 2 1 2 -0,1 0 0\n0,5 1 10\n0 22,5 90\n0 90\n200 50 0 200 100 "
        "0",
        "IESNA:LM-63-2002\nTILT=NONE\n1-1 2 3.0 2 1 2-.1-.1 0 0.5 1 10 0 2.25E+1 90 0 90 2e2 +50 -0.01 200 "
        "100 0",
        "IES:LM-63-2019\nTILT=NONE\n1 -1 2 3 2 1 2 0 0 0\n0.5 1.11100 10\n0 22.5 90\n0 90\n200 50 0 200 100 "
        "0",
        "IESNA:LM-63-1995\nTILT=NONE\n1 -1 2 3 2 1 2 0 0 0\n0 0.5 10\n0 22.5 90\n0 90\n200 50 0 200 100 0",
    };
    luminaire clean = decode(text_span(CLEAN));
    expect_near(clean.peak, 200, 0);
    for (size_t i = 0; i < COUNT_OF(files); i++) expect_clean(text_span(files[i]), &clean);
    for (size_t is_big = 0; is_big < 2; is_big++) {
        uint8_t wide[2 * sizeof CLEAN] = {is_big ? 0xFE : 0xFF, is_big ? 0xFF : 0xFE};
        for (size_t i = 0; i < strlen(CLEAN); i++) wide[2 + 2 * i + is_big] = (uint8_t)CLEAN[i];
        wide[2 + 2 * strlen("IESNA:LM-63-2002\n[TEST] ") + !is_big] =
            '\n'; /* half of a letter, and no line's end */
        expect_clean((span){wide, sizeof wide}, &clean);
    }
    light_image_free(clean.image);
}

static void each_symmetry_fills_the_circle(void **state)
{
    (void)state;
    static const struct {
        const char *angles;
        double wanted[4]; /* at 30, 120, 210 and 300 degrees, where the planes have 100, 400 and 700 */
    } cases[] = {
        {"0 45 90", {300, 500, 300, 500}},    {"0 90 180", {200, 500, 600, 300}},
        {"90 180 270", {300, 200, 500, 600}}, {"270 0 90", {500, 600, 300, 200}},
        {"-90 0 90", {500, 600, 300, 200}},   {"0 180 360", {150, 300, 450, 600}},
        {"-180 0 180", {450, 600, 150, 300}}, {"0 90 270", {200, 450, 600, 500}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char file[128];
        snprintf(file, sizeof file, "TILT=NONE\n1 -1 1 2 3 1 2 0 0 0 1 1 1 0 90 %s 100 100 400 400 700 700",
                 cases[i].angles);
        luminaire l = decode(text_span(file));
        for (int k = 0; k < 4; k++) {
            expect_near(candela(&l, 30 + 90 * k, 45), cases[i].wanted[k], 0.01);
            expect_near(candela(&l, 30 + 90 * k, 90.2), 0, 0);
        }
        light_image_free(l.image);
    }
}

static void only_what_was_measured_is_lit(void **state)
{
    (void)state;
    luminaire up = decode(text_span("TILT=NONE\n1 -1 1 2 1 1 2 0 0 0 1 1 1 90 180 0 10 100"));
    luminaire zones = decode(text_span("TILT=NONE\n1 -1 1 4 1 1 2 0 0 0 1 1 1 5 15 165 175 0 9 8 7 6"));
    assert_int_equal(up.image->levels[0].width, 1);
    expect_near(candela(&up, 0, 89.9), 0, 0);
    expect_near(candela(&up, 77, 135), 55, 0.001);
    expect_near(candela(&zones, 0, 0), 9, 0.001);
    expect_near(candela(&zones, 0, 180), 6, 0.001);
    light_image_free(up.image), light_image_free(zones.image);
}

/* The files hold 1000 + 2 V + 5 H, in degrees. */
static void types_a_and_b_turn_about_their_own_poles(void **state)
{
    (void)state;
    luminaire b = decode(text_span("TILT=NONE\n1 -1 1 2 2 2 2 0 0 0 1 1 1 -90 90 -90 90 370 730 1270 1630"));
    luminaire a = decode(text_span("TILT=NONE\n1 -1 1 2 2 3 2 0 0 0 1 1 1 -90 90 -90 90 370 730 1270 1630"));
    luminaire half =
        decode(text_span("TILT=NONE\n1 -1 1 2 2 2 2 0 0 0 1 1 1 -90 90 0 90 820 1180 1270 1630"));
    uint64_t seed = 1;
    for (int i = 0; i < 100; i++) {
        double v = random_between(&seed, -75, 75), h = random_between(&seed, -75, 75);
        dvec2 vs = {cos(v * DEGREE), sin(v * DEGREE)}, hs = {cos(h * DEGREE), sin(h * DEGREE)};
        dvec3 in_b = {hs.x * vs.y, -hs.y, -hs.x * vs.x}, in_a = {vs.y, -vs.x * hs.y, -vs.x * hs.x};
        expect_near(candela_along(&b, in_b), 1000 + 2 * v + 5 * h, 0.5);
        expect_near(candela_along(&a, in_a), 1000 + 2 * v + 5 * h, 0.5);
        expect_near(candela_along(&half, in_b), 1000 + 2 * v + 5 * fabs(h), 3);
    }
    expect_near(candela(&b, 10, 100), 0, 0);
    light_image_free(a.image), light_image_free(b.image), light_image_free(half.image);
}

static void a_bad_file_is_refused_with_its_line(void **state)
{
    (void)state;
#define HEAD "IESNA91\r\nTILT=NONE\r\n1 -1 1 2 2 1 2 0 0 0\r\n1 1 1\r\n"
    static const char *const cases[][2] = {
        {"", "line 1: the file ends with no line that starts with TILT="},
        {"a\rb\r", "line 2: the file ends with no line"},
        {"TILT=NONE\n1 -1 0", "line 2: the candela multiplier is 0"},
        {"TILT=NONE\n1 -1 1\n2.5", "line 3: the number of vertical angles is 2.5"},
        {"TILT=NONE\n1 -1 1 2 1e9", "line 2: the number of horizontal angles is 1e+09"},
        {"TILT=NONE\n1 -1 1 2 1 4", "line 2: the photometric type is 4"},
        {"TILT=INCLUDE\n1 3\n0 1", "line 3: the file ends where a tilt angle"},
        {HEAD "90 0", "line 5: a vertical angle is 0, which is less than the one before"},
        {HEAD "-90 90", "line 5: a vertical angle is -90, and must be from 0 to 180"},
        {HEAD "0 90\r\n0 45\r\n1 1 1 1", "line 6: the horizontal angles go from 0 to 45"},
        {HEAD "0 90\r\n0 90\r\n1 1\r\n1 nan", "line 8: \"nan\" stands where a candela value should be"},
        {HEAD "0 90\r\n0 90\r\n1 1.2.3 1", "line 7: \"1.2.3\" stands"},
        {HEAD "0 90\r\n0 90\r\n1 1\r\n1\r\n\r\n",
         "line 8: the file ends where a candela value should follow"},
        {HEAD "0 90\r\n0 90\r\n1 1\r\n1 1\r\n1 1", "line 9: there are more numbers"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        page table;
        error err;
        assert_int_equal(ies_decode(text_span(cases[i][0]), &table, &(double){0}, &err), STATUS_BAD_SCENE);
        expect_text(err.message, cases[i][1]);
        assert_null(table.texels);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_gives_the_same_table),
        cmocka_unit_test(each_symmetry_fills_the_circle),
        cmocka_unit_test(only_what_was_measured_is_lit),
        cmocka_unit_test(types_a_and_b_turn_about_their_own_poles),
        cmocka_unit_test(a_bad_file_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
