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

/* A slab is sunk into the ground, which is dark under it, until it is all but flush. */
static void no_edge_is_pulled_towards_buried_surface(void **state)
{
    (void)state;
    for (int n = 0; n < 3; n++) {
        double height = (double[]){0.0005, 0.002, 0.0045}[n];
        model *m = model_new();
        add_strip(m, -1, 1, 0);
        model_place(m, model_mesh(m), (pose){0});
        model_box(m, XYZ(0.033, -0.2, -0.7), XYZ(1.5, height, 0.7));
        model_light(m, (lamp){LIGHT_SUN, .intensity = 1});
        probe p = probe_bake(m, DIRECT);
        for (int i = -4; i <= 4; i++) expect_near(probe_lux(&p, XYZ(0.0331, height, 0.1 * i)), 1, 0.005);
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
        double x = (left + 1) * (1 + gap), y = 0.3 + 0.11 * (i % 10);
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
    const double gaps[] = {0, 0.001, 0.0045, -0.0001}, steps[] = {0, 0.0002, 0.001, 0.004};
    for (int n = 0; n < 2 * 16; n++) {
        double far = n < 16 ? 0 : 3000, mismatch = panels_mismatch(gaps[n % 4], steps[n / 4 % 4], far);
        expect(mismatch < 0.015, "%g with a gap of %g and a step of %g, in a scene %g m wide", mismatch,
               gaps[n % 4], steps[n / 4 % 4], far);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_stitch_crosses_a_wall),
        cmocka_unit_test(a_sliver_does_not_bridge_a_wall),
        cmocka_unit_test(no_edge_is_pulled_towards_buried_surface),
        cmocka_unit_test(panels_match_across_gaps_steps_and_overlaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
