/* Lights with a size, at each quality. Wanted values are worked out on paper, or summed over the light. */
#include "tests/support/probe.h"
#include "tests/support/test.h"

#define ORIGIN XYZ(0, 0, 0)
#define EACH_QUALITY(q) for (shadow_quality q = QUALITY_EXACT; (q) <= QUALITY_STANDARD; (q)++)

#define ROUNDING 1e-3 /* a half float's step, as a share of its value */

/* Unshadowed, 2 m under a lamp: reading texels of 0.05 m is off by (0.05 / 2)^2, and then they are rounded.
 */
#define UNSHADOWED 0.002

/* In a penumbra, as a share of the whole light.
 * Exact: reading a texel blurs by a sixth of its side squared times the curvature, which is under 0.004 at
 * the points that are read here, and then there is rounding.
 * Filtered: 12 points make steps of a twelfth, and a preview's 4 of a quarter. Even unblurred, stairs can
 * keep within half a step of the slope, which for a preview is rounded down. */
static double tolerance(shadow_quality q)
{
    return q == QUALITY_EXACT ? 0.004 + ROUNDING : q == QUALITY_STANDARD ? 0.5 / 12 : 0.12;
}

static probe bake_lamps(model *m, shadow_quality q, double radius)
{
    return probe_bake(m, (probe_options){.texel_size = 0.05, .quality = GIVEN(q), .light_radius = radius});
}

static probe bake_sun(model *m, shadow_quality q, double angle)
{
    return probe_bake(m, (probe_options){.texel_size = 0.03, .quality = GIVEN(q), .sun_angle = angle});
}

static int add_floor(model *m, dvec3 centre, double width, double depth)
{
    int node = model_place(m, model_mesh(m), (pose){0});
    model_floor(m, centre, width, depth);
    return node;
}

/* The share of a disc that is beyond a line, which is `x` radii short of its centre. */
static double disc_share(double x)
{
    x = clampd(x, -1, 1);
    return 0.5 + (asin(x) + x * sqrt(1 - x * x)) / PI;
}

/* Of 100 cd, on a floor, summed over the cone that the sphere fills. Its part below the floor is hidden. */
static double sphere_lux(dvec3 to_centre, double radius)
{
    enum { STEPS = 200 };
    double sine = mind(radius / length(to_centre), 1), depth = 1 - sqrt(1 - sine * sine), sum = 0;
    dvec3 axis = unit(to_centre), u = perpendicular(axis), v = cross(axis, u);
    for (int i = 0; i < STEPS; i++)
        for (int j = 0; j < STEPS; j++) {
            double along = 1 - depth * (i + 0.5) / STEPS, turn = 2 * PI * (j + 0.5) / STEPS;
            sum += maxd(along * axis.y + sqrt(1 - along * along) * (cos(turn) * u.y + sin(turn) * v.y), 0);
        }
    return 100 / (radius * radius) * 2 * depth * sum / (STEPS * STEPS);
}

static void a_sphere_is_cut_by_the_horizon_and_lights_its_inside(void **state)
{
    (void)state;
    EACH_QUALITY(q)
    for (int i = 0; i < 2; i++) {
        dvec3 centre = {0, i ? 0.2 : 2, 0};
        model *m = model_new();
        add_floor(m, ORIGIN, 4, 4);
        model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = centre});
        probe p = bake_lamps(m, q, 0.5);
        const double out[] = {0, 0.3, 0.8, 1.8};
        for (size_t k = 0; k < COUNT_OF(out); k++) {
            double wanted = sphere_lux(XYZ(-out[k], centre.y, 0), 0.5);
            /* Reading texels flattens the peak under the low lamp by a sixth of (texel / height)^2. */
            expect_near(probe_lux(&p, XYZ(out[k], 0, 0)), wanted,
                        (pow(0.05 / 0.2, 2) / 6 + ROUNDING) * wanted);
        }
        probe_free(&p);
    }
}

/* A roof over x < 0, under a sun that is overhead. */
static void add_roof_and_sun(model *m, double height)
{
    add_floor(m, XYZ(-1.5, height, 0), 3, 6);
    model_light(m, (lamp){LIGHT_SUN, .intensity = 1});
}

static void expect_penumbra(const probe *p, shadow_quality quality, double radius, double z)
{
    for (int i = -12; i <= 12; i++) {
        /* At the rim the curvature has no bound. A texel further in the share is 0.023, and a reading gives
         * what is that far off a weight of under a quarter. */
        double x = radius * i / 9, smoothing = abs(i) == 9 ? 0.023 / 4 : 0;
        expect_near(probe_lux(p, XYZ(x, 0, z)), disc_share(x / radius), tolerance(quality) + smoothing);
    }
}

static void a_penumbra_widens_with_the_blockers_distance(void **state)
{
    (void)state;
    EACH_QUALITY(q)
    for (int height = 3; height <= 6; height += 3) {
        model *m = model_new();
        add_floor(m, ORIGIN, 2, 1);
        add_roof_and_sun(m, height);
        probe p = bake_sun(m, q, 10);
        expect_penumbra(&p, q, height * tan(5 * PI / 180), 0);
        probe_free(&p);
    }
}

static void a_shadow_is_sharp_at_contact(void **state)
{
    (void)state;
    EACH_QUALITY(q)
    {
        model *m = model_new();
        add_floor(m, ORIGIN, 2, 1);
        add_roof_and_sun(m, 0.02);
        probe p = bake_sun(m, q, 10);
        expect_near(probe_lux(&p, XYZ(-0.08, 0, 0)), 0, ROUNDING);
        expect_near(probe_lux(&p, XYZ(0.08, 0, 0)), 1, ROUNDING);
        probe_free(&p);
    }
}

/* Each strip is a mesh and a chart of its own, and some are narrower than the steps between points. */
static void a_penumbra_crosses_seams(void **state)
{
    (void)state;
    EACH_QUALITY(q)
    {
        model *m = model_new();
        for (int i = -8; i < 8; i++) add_floor(m, XYZ(0.12 * i + 0.06, 0, 0), 0.12, 1);
        add_roof_and_sun(m, 6);
        /* Polish would mend the seams that the blur left. */
        probe p = probe_bake(
            m, (probe_options){.texel_size = 0.03, .quality = GIVEN(q), .sun_angle = 10, .no_polish = true});
        for (int i = -4; i <= 4; i++) {
            double before = probe_lux(&p, XYZ(0.12 * i - 0.015, 0, 0)),
                   after = probe_lux(&p, XYZ(0.12 * i + 0.015, 0, 0));
            /* On paper it rises by 0.18 to 0.44 of one point's twelfth. Where the blur stopped it would rise
             * by none or all of that, so the bounds lie between. */
            double steps = 12 * (after - before);
            expect(steps > 0.1 && steps < 0.7, "seam %d rises by %g steps", i, steps);
        }
        probe_free(&p);
    }
}

/* A wide penumbra runs into a closed box with thin walls, which stands askew on the same floor. */
static void no_light_gets_through_a_wall(void **state)
{
    (void)state;
    EACH_QUALITY(q)
    for (int bounces = 0; bounces <= 2; bounces += 2) {
        model *m = model_new();
        add_floor(m, ORIGIN, 3, 3);
        model_place(m, model_mesh(m), (pose){.turn = {0, 0.5, 0}});
        model_box(m, XYZ(-0.4, -0.1, -0.4), XYZ(0.4, 0.1, 0.4));
        add_roof_and_sun(m, 6);
        probe p = probe_bake(
            m, (probe_options){
                   .texel_size = 0.03, .quality = GIVEN(q), .sun_angle = 10, .bounces = GIVEN(bounces)});
        for (int i = 0; i < 64; i++) {
            dvec3 out = {cos(i * PI / 32), 0, sin(i * PI / 32)};
            expect_near(probe_lux(&p, scale(out, 0.31)), 0, 0);
        }
        /* The box's side would add its bounce. */
        if (bounces == 0) expect_near(probe_lux(&p, XYZ(0, 0, 0.8)), 0.5, tolerance(q));
        probe_free(&p);
    }
}

/* A ball of fine faces, which is detail and so is in the masks. Seen from the floor it is just as large as
 * the sun, and hides the part of it that two such discs share. */
static void detail_casts_a_penumbra_and_is_lit(void **state)
{
    (void)state;
    for (shadow_quality q = QUALITY_STANDARD; q <= QUALITY_PREVIEW; q++) {
        model *m = model_new();
        add_floor(m, ORIGIN, 2, 2);
        model_place(m, model_mesh(m), (pose){0});
        model_sphere(m, XYZ(0, 3, 0), 0.26, 64);
        model_light(m, (lamp){LIGHT_SUN, .intensity = 1});
        probe p = bake_sun(m, q, 10);
        for (int i = 2; i <= 5; i++)
            expect_near(probe_lux(&p, XYZ(0.13 * i, 0, 0)), 1 - 2 * disc_share(-i / 4.0), tolerance(q));
        /* A texel from the top, the cosine has fallen by half of (texel / radius)^2. */
        expect_near(probe_lux(&p, XYZ(0, 3.26, 0)), 1, pow(0.03 / 0.26, 2) / 2 + ROUNDING);
        probe_free(&p);
    }
}

static void a_bulb_inside_the_radius_casts_no_shadow(void **state)
{
    (void)state;
    EACH_QUALITY(q)
    {
        model *m = model_floor_and_lamp();
        model_place(m, model_mesh(m), (pose){0});
        model_box(m, XYZ(-0.01, 1.99, -0.01), XYZ(0.01, 2.01, 0.01));
        probe p = bake_lamps(m, q, 0.25);
        expect_near(probe_lux(&p, ORIGIN), 25, 25 * UNSHADOWED);
        probe_free(&p);
    }
}

static void a_spots_cone_is_taken_from_its_centre(void **state)
{
    (void)state;
    EACH_QUALITY(q)
    {
        model *m = model_new();
        add_floor(m, ORIGIN, 4, 4);
        model_light(m, (lamp){LIGHT_SPOT, .intensity = 100, .at = {0, 2, 0}, .inner = 0.44, .outer = PI / 6});
        probe p = bake_lamps(m, q, 0.4);
        expect_near(probe_lux(&p, XYZ(0.8, 0, 0)), sphere_lux(XYZ(0.8, 2, 0), 0.4), 20 * UNSHADOWED);
        expect_near(probe_lux(&p, XYZ(1.3, 0, 0)), 0, 0);
        probe_free(&p);
    }
}

static model *roof_with_extras(bool on_node, json_t *angle)
{
    model *m = model_new();
    add_floor(m, ORIGIN, 2, 1);
    add_roof_and_sun(m, 3);
    json_t *doc = model_json(m), *nodes = json_object_get(doc, "nodes");
    json_t *lights =
        json_object_get(json_object_get(json_object_get(doc, "extensions"), "KHR_lights_punctual"), "lights");
    json_t *owner = on_node ? json_array_get(nodes, json_array_size(nodes) - 1) : json_array_get(lights, 0);
    assert_int_equal(json_object_set_new(owner, "extras", json_pack("{so}", "bake_angle", angle)), 0);
    return m;
}

static void extras_overrule_the_setting(void **state)
{
    (void)state;
    for (int on_node = 0; on_node < 2; on_node++) {
        probe p = bake_sun(roof_with_extras(on_node, json_integer(10)), QUALITY_EXACT, 2);
        expect_penumbra(&p, QUALITY_EXACT, 3 * tan(5 * PI / 180), 0);
        probe_free(&p);
    }
    probe p = bake_sun(roof_with_extras(true, json_integer(0)), QUALITY_EXACT, 10);
    expect_near(probe_lux(&p, XYZ(-0.08, 0, 0)), 0, 0);
    probe_free(&p);

    error err;
    assert_int_equal(probe_try(roof_with_extras(true, json_string("wide")), DEFAULTS, &p, &err),
                     STATUS_BAD_SCENE);
    expect_text(err.message, "bake_angle");
    probe_free(&p);
}

static void threads_and_code_paths_give_the_same_bytes(void **state)
{
    (void)state;
    EACH_QUALITY(q)
    {
        probe a =
            probe_bake(model_many_lights(2),
                       (probe_options){
                           .quality = GIVEN(q), .light_radius = 0.3, .texel_size = 0.3, .bounces = GIVEN(0)});
        probe b = probe_bake(model_many_lights(2), (probe_options){.quality = GIVEN(q),
                                                                   .light_radius = 0.3,
                                                                   .texel_size = 0.3,
                                                                   .bounces = GIVEN(0),
                                                                   .threads = 3,
                                                                   .isa = "portable"});
        span first = probe_content(&a, "lightmap-0.exr"), second = probe_content(&b, "lightmap-0.exr");
        assert_int_equal(first.size, second.size);
        assert_memory_equal(first.data, second.data, first.size);
        probe_free(&a);
        probe_free(&b);
    }
}

static probe bake_twin_floors(bool second_is_detail)
{
    model *m = model_new();
    int mesh = model_mesh(m);
    model_floor(m, ORIGIN, 2, 1);
    model_place(m, mesh, (pose){0});
    int twin = model_place(m, mesh, (pose){.at = {0, 0, 2}});
    json_t *node = json_array_get(json_object_get(model_json(m), "nodes"), (size_t)twin);
    json_object_set_new(node, "extras", json_pack("{sb}", "bake_detail", second_is_detail));
    add_roof_and_sun(m, 3);
    return bake_sun(m, QUALITY_STANDARD, 10);
}

static void a_twin_that_is_detail_takes_no_blur_away(void **state)
{
    (void)state;
    probe plain = bake_twin_floors(false), p = bake_twin_floors(true);
    expect_penumbra(&p, QUALITY_STANDARD, 3 * tan(5 * PI / 180), 0);
    for (int i = -10; i <= 10; i++)
        expect_near(probe_lux(&p, XYZ(0.03 * i, 0, 0)), probe_lux(&plain, XYZ(0.03 * i, 0, 0)), ROUNDING);
    probe_free(&plain);
    probe_free(&p);
}

/* A shade's edge 0.2 m under a small lamp throws a penumbra 1.8 m wide. Steps between a dozen points of the
 * lamp would be flat, and then eight times as steep as the slope. */
static void a_wide_penumbra_has_no_bands(void **state)
{
    (void)state;
    for (int is_sun = 0; is_sun < 2; is_sun++) {
        model *m = model_new();
        add_floor(m, ORIGIN, 3, 1);
        model_extras(m, add_floor(m, XYZ(-1.5, is_sun ? 30 : 2.8, 0), 3, 6), "{'bake_receive_light': false}");
        model_light(m, (lamp){is_sun ? LIGHT_SUN : LIGHT_POINT, .intensity = 100, .at = {0, 3, 0}});
        probe p = probe_bake(m, (probe_options){.texel_size = 0.01, .light_radius = 0.064, .sun_angle = 3.4});
        for (int i = -100; i <= 100; i++) {
            double x = 0.01 * i, distance = hypot(x, 3), whole = is_sun ? 100 : 300 / pow(distance, 3);
            double off_centre =
                is_sun ? x / hypot(x, 30) / sin(1.7 * PI / 180) : 0.2 * x / hypot(x, 2.8) / 0.064;
            /* Filtering may miss a bend of 4% by a quarter. */
            expect_near(probe_lux(&p, XYZ(x, 0, 0)) / whole, disc_share(off_centre), 0.01);
        }
        probe_free(&p);
    }
}

/* Of 100 cd, on a floor, summed over the part of a sphere's surface that has x > 0. */
static double sunk_sphere_lux(dvec3 centre, double radius, dvec3 at)
{
    enum { STEPS = 300 };
    double sum = 0;
    for (int i = 0; i < STEPS; i++)
        for (int j = 0; j < STEPS; j++) {
            double x = 2 * (i + 0.5) / STEPS - 1, ring = sqrt(1 - x * x), turn = 2 * PI * (j + 0.5) / STEPS;
            dvec3 normal = {x, ring * cos(turn), ring * sin(turn)}, on = add(centre, scale(normal, radius)),
                  way = sub(on, at);
            if (on.x > 0) sum += maxd(-dot(way, normal), 0) * way.y / pow(length(way), 4);
        }
    return 100 * 4 * sum / (STEPS * STEPS);
}

static void a_lamp_that_is_sunk_in_a_wall_gives_its_visible_part(void **state)
{
    (void)state;
    EACH_QUALITY(q)
    for (int depth = -1; depth <= 1; depth++) {
        const dvec3 centre = {0.08 * depth, 1.5, 0};
        model *m = model_new();
        add_floor(m, ORIGIN, 4, 2);
        model_box(m, XYZ(-0.5, 0, -3), XYZ(0, 3, 3));
        model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = centre});
        probe p = probe_bake(
            m, (probe_options){
                   .texel_size = 0.05, .quality = GIVEN(q), .light_radius = 0.2, .bounces = GIVEN(0)});
        for (int i = 1; i < 10; i++) {
            dvec3 at = {0.2 * i, 0, 0.3};
            expect_near(probe_lux(&p, at), sunk_sphere_lux(centre, 0.2, at),
                        0.01 * sphere_lux(sub(centre, at), 0.2));
        }
        expect_near(probe_lux(&p, XYZ(-0.7, 0, 0)), 0, 0);
        probe_free(&p);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sphere_is_cut_by_the_horizon_and_lights_its_inside),
        cmocka_unit_test(a_penumbra_widens_with_the_blockers_distance),
        cmocka_unit_test(a_shadow_is_sharp_at_contact),
        cmocka_unit_test(a_penumbra_crosses_seams),
        cmocka_unit_test(no_light_gets_through_a_wall),
        cmocka_unit_test(detail_casts_a_penumbra_and_is_lit),
        cmocka_unit_test(a_bulb_inside_the_radius_casts_no_shadow),
        cmocka_unit_test(a_spots_cone_is_taken_from_its_centre),
        cmocka_unit_test(extras_overrule_the_setting),
        cmocka_unit_test(threads_and_code_paths_give_the_same_bytes),
        cmocka_unit_test(a_twin_that_is_detail_takes_no_blur_away),
        cmocka_unit_test(a_wide_penumbra_has_no_bands),
        cmocka_unit_test(a_lamp_that_is_sunk_in_a_wall_gives_its_visible_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
