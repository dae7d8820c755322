/* Joints and seams: both sides read alike, unless a wall stands between them. */
#include "tests/support/probe.h"
#include "tests/support/test.h"

#define ORIGIN XYZ(0, 0, 0)
#define UP XYZ(0, 1, 0)
#define TEXEL 0.1
#define COARSE ((probe_options){.texel_size = TEXEL})
#define DIRECT ((probe_options){.texel_size = TEXEL, .bounces = GIVEN(0)})

/* Adds a strip of floor from one x to another, 1 m deep, as a node of its own. */
static int add_strip(model *m, double from, double to, double height)
{
    int node = model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ((from + to) / 2, height, 0), to - from, 1);
    return node;
}

/* Adds a wall along z from one x to another, with a roof over all that is east of it and a sun overhead. */
static void add_shelter(model *m, double from, double to, double foot)
{
    model_place(m, model_mesh(m), (pose){0});
    if (to > from)
        model_box(m, XYZ(from, foot, -1), XYZ(to, 1, 1));
    else
        model_quad(m, XYZ(from, foot, -1), XYZ(from, foot, 1), XYZ(from, 1, 1), XYZ(from, 1, -1));
    model_box(m, XYZ(from, 1, -1), XYZ(2, 1.1, 1));
    model_light(m, (lamp){LIGHT_SUN, .intensity = 1});
}

static void no_stitch_crosses_a_wall(void **state)
{
    (void)state;
    const double feet[] = {-0.1, 0, 0.02 * TEXEL, 0.15 * TEXEL, 0.24 * TEXEL};
    for (size_t n = 0; n < 4 * COUNT_OF(feet); n++) {
        double gap = n & 1 ? 0.004 : 0;
        model *m = model_new();
        int lit = add_strip(m, -1, -gap / 2, 0), dark = add_strip(m, gap / 2, 1, 0);
        add_shelter(m, n & 2 ? -gap / 2 : 0, n & 2 ? maxd(gap / 2, 1e-4) : 0, feet[n / 4]);
        probe p = probe_bake(m, DIRECT);
        expect(probe_range(&p, dark).most < 1e-3, "%g lux leak in scene %zu", probe_range(&p, dark).most, n);
        expect_near(probe_range(&p, lit).least, 1, 0.005);
        probe_free(&p);
    }
}

/* The wall stands on a threshold that is narrower than a texel, or beside it. */
static void a_sliver_does_not_bridge_a_wall(void **state)
{
    (void)state;
    for (int n = 0; n < 18; n++) {
        double width = (double[]){0.002, 0.03, 0.08}[n % 3], wall = width * (n / 3 % 3) / 2;
        model *m = model_new();
        int lit = add_strip(m, -1, 0, 0), dark = add_strip(m, width, 1, 0);
        add_strip(m, 0, width, 0);
        add_shelter(m, wall, wall, n < 9 ? 0 : 0.2 * TEXEL);
        probe p = probe_bake(m, DIRECT);
        expect(probe_range(&p, dark).most < 1e-3, "%g lux leak in scene %d", probe_range(&p, dark).most, n);
        expect(probe_range(&p, lit).least > 0.99, "%g lux in scene %d", probe_range(&p, lit).least, n);
        probe_free(&p);
    }
}

/* A slab is sunk into the ground, which is dark under it, until it is all but flush. Both stay fully lit. */
static void no_edge_is_pulled_towards_buried_surface(void **state)
{
    (void)state;
    for (int n = 0; n < 12; n++) {
        double height = (double[]){0.0005, 0.002, 0.0045}[n % 3], edge = (n + 0.3) * TEXEL / 12;
        model *m = model_new();
        add_strip(m, -1, 1, 0);
        model_place(m, model_mesh(m), (pose){0});
        model_box(m, XYZ(edge, -0.2, -0.7), XYZ(1.5, height, 0.7));
        model_light(m, (lamp){LIGHT_SUN, .intensity = 1});
        probe p = probe_bake(m, DIRECT);
        for (int i = -4; i <= 4; i++) {
            expect_near(probe_lux(&p, XYZ(edge + 1e-4, height, 0.1 * i)), 1, 0.005);
            expect_near(probe_lux(&p, XYZ(edge - 1e-3, 0, 0.1 * i)), 1, 0.02);
        }
        probe_free(&p);
    }
}

/* Four instances of a wall panel, lit only by a bounce. The worst ratio of the two sides of a joint, less 1.
 */
static double panels_mismatch(double gap, double step, double far)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_paint(m, XYZ(0.8, 0.8, 0.8));
    model_floor(m, XYZ(2, 0, 1), 4, 2);
    if (far > 0) model_floor(m, XYZ(far, 0, far), 1, 1);
    int panel = model_mesh(m), nodes[4];
    model_box(m, XYZ(0, 0, -0.2), XYZ(1, 1.5, 0));
    for (int i = 0; i < 4; i++)
        nodes[i] = model_place(m, panel, (pose){.at = {i * (1 + gap), 0, step * (i % 2)}});
    model_light(m, (lamp){LIGHT_SPOT, .intensity = 2000, .at = {1.5, 1.4, 1}, .inner = 0.3, .outer = 0.4});
    probe p = probe_bake(m, COARSE);
    double worst = 0;
    for (int i = 0; i < 3 * 10; i++) {
        int left = i / 10;
        double x = (left + 1) * (1 + gap), y = 0.4 + 0.1 * (i % 10);
        if (gap < 0 && left % 2) x -= gap; /* the edge that shows is the upper panel's */
        dvec3 before = {x - maxd(gap, 0) - 1e-3, y, step * (left % 2)},
              after = {x + 1e-3, y, step * (1 - left % 2)};
        double ratio = probe_lux_from(&p, before, XYZ(0, 0, 1), nodes[left]) /
                       probe_lux_from(&p, after, XYZ(0, 0, 1), nodes[left + 1]);
        worst = maxd(worst, fabs(ratio - 1));
    }
    probe_free(&p);
    return worst;
}

static void panels_match_across_gaps_steps_and_overlaps(void **state)
{
    (void)state;
    const double gaps[] = {0, 0.001, 0.0045, -0.003}, steps[] = {0, 0.0002, 0.001, 0.004};
    for (int n = 0; n < 2 * 16; n++) {
        double far = n < 16 ? 0 : 3000, mismatch = panels_mismatch(gaps[n % 4], steps[n / 4 % 4], far);
        expect(mismatch < 0.015, "%g with a gap of %g and a step of %g, in a scene %g m wide", mismatch,
               gaps[n % 4], steps[n / 4 % 4], far);
    }
}

/* Seams -------------------------------------------------------------------------------------------------- */

/* Two slats at random, high over the origin, and a sun overhead. */
static void add_slats(model *m, uint64_t *seed)
{
    int slat = model_mesh(m);
    model_floor(m, ORIGIN, random_between(seed, 0.2, 0.6), 8);
    for (int i = 0; i < 2; i++) {
        double angle = random_between(seed, 0, PI), along = random_between(seed, -0.6, 0.6);
        model_place(m, slat, (pose){.at = {0, 2 + i, along}, .turn = {0, angle, 0}});
    }
    model_light(m, (lamp){LIGHT_SUN, .intensity = 1});
}

enum { SEAM_KINDS = 12 };

/* Nodes 0 and 1 meet along x = 0. The second's chart is turned, as its other sides are, and its texels are
 * one, two or four times as large. */
static model *two_floors(int kind, uint64_t *seed)
{
    model *m = model_new();
    double reach = random_between(seed, 2, 2.2), turn = (double[]){0, 0.1, 0.4, PI / 4}[kind % 4];
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(-reach / 2, 0, 0), reach, 2 * reach);
    int node = model_place(m, model_mesh(m), (pose){0});
    dvec3 along = {cos(turn), 0, sin(turn)}, from = {0, 0, -1.93}, to = {0, 0, 1.93};
    dvec3 far = add(to, scale(along, 9));
    model_quad(m, from, to, far, add(from, scale(along, dot(sub(far, from), along))));
    const char *const scales[] = {"{}", "{'bake_texel_scale': 0.5}", "{'bake_texel_scale': 0.25}"};
    model_extras(m, node, scales[kind / 4]);
    return m;
}

static double seam_lux(const probe *p, double z, int side)
{
    return probe_lux_from(p, XYZ(side ? 1e-5 : -1e-5, 0, z), UP, side);
}

/* The shadow's edge falls from 1 to 0 within a texel, so the two sides have it within a 15th of one. */
static void sharp_shadows_match_across_seams(void **state)
{
    (void)state;
    double sum = 0;
    for (int n = 0; n < 4 * SEAM_KINDS; n++) {
        uint64_t seed = (uint64_t)n;
        model *m = two_floors(n % SEAM_KINDS, &seed);
        add_slats(m, &seed);
        probe p = probe_bake(m, DIRECT);
        double worst = 0;
        for (int i = -100; i <= 100; i++)
            worst = maxd(worst, fabs(seam_lux(&p, 0.01 * i, 0) - seam_lux(&p, 0.01 * i, 1)));
        expect(worst < 0.065, "the sides differ by %g with seed %d", worst, n);
        expect(probe_range(&p, 0).most < 1.015 && probe_range(&p, 1).most < 1.015, "seed %d overshoots", n);
        sum += worst;
        probe_free(&p);
    }
    expect_near(sum / (4 * SEAM_KINDS), 0, 0.027);
}

static void smooth_light_has_no_step_at_a_seam(void **state)
{
    (void)state;
    const dvec3 light = {-1, 3, 0.3};
    for (int kind = 0; kind < SEAM_KINDS; kind++) {
        uint64_t seed = (uint64_t)kind;
        model *m = two_floors(kind, &seed);
        model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = light});
        probe p = probe_bake(m, COARSE);
        for (int i = -50; i <= 50; i++) {
            double z = 0.02 * i, wanted = 100 * light.y / pow(length(sub(light, XYZ(0, 0, z))), 3);
            expect_near(seam_lux(&p, z, 0) / seam_lux(&p, z, 1), 1, 0.005);
            expect_near(seam_lux(&p, z, 0) / wanted, 1, kind < 8 ? 0.005 : 0.015);
        }
        probe_free(&p);
    }
}

/* One floor, whole and in two nodes whose corners all lie on one grid. */
static void a_seam_within_one_grid_does_not_show(void **state)
{
    (void)state;
    for (int n = 0; n < 8; n++) {
        const dvec3 north = {-TEXEL * n, 0, -1}, south = {TEXEL * (n / 2.0 - n % 2 / 2.0), 0, 1};
        probe p[2];
        for (int is_cut = 0; is_cut < 2; is_cut++) {
            uint64_t seed = (uint64_t)n;
            model *m = model_new();
            model_place(m, model_mesh(m), (pose){0});
            model_quad(m, XYZ(-3, 0, -1), XYZ(-3, 0, 1), south, north);
            if (is_cut) model_place(m, model_mesh(m), (pose){0});
            model_quad(m, north, south, XYZ(3, 0, 1), XYZ(3, 0, -1));
            add_slats(m, &seed);
            p[is_cut] = probe_bake(m, DIRECT);
        }
        for (int i = 0; i < 41 * 41; i++) {
            int column = i % 41 - 20, row = i / 41 - 20;
            dvec3 at = {0.037 * column, 0, 0.043 * row};
            expect_near(probe_lux(&p[1], at), probe_lux(&p[0], at), 0.003);
        }
        probe_free(&p[0]);
        probe_free(&p[1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_stitch_crosses_a_wall),
        cmocka_unit_test(a_sliver_does_not_bridge_a_wall),
        cmocka_unit_test(no_edge_is_pulled_towards_buried_surface),
        cmocka_unit_test(panels_match_across_gaps_steps_and_overlaps),
        cmocka_unit_test(sharp_shadows_match_across_seams),
        cmocka_unit_test(smooth_light_has_no_step_at_a_seam),
        cmocka_unit_test(a_seam_within_one_grid_does_not_show),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
