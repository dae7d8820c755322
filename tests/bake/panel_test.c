/* Rectangles and discs, at each quality. Wanted values are worked out on paper, or summed over the light. */
#include "core/lights/evaluate.h"
#include "core/lights/light_set.h"
#include "tests/support/memory_cache.h"
#include "tests/support/panel_lux.h"
#include "tests/support/test.h"
#include "tests/support/warned.h"

#define ORIGIN XYZ(0, 0, 0)
#define UP XYZ(0, 1, 0)
#define DOWN XYZ(0, -1, 0)
#define EACH_QUALITY(q) for (shadow_quality q = QUALITY_EXACT; (q) <= QUALITY_PREVIEW; (q)++)
#define EACH_PANEL(l) for (const lamp *(l) = panels; (l) < panels + COUNT_OF(panels); (l)++)

#define TEXEL 0.02
#define UNLIT "{'bake_receive_light': false}"

/* As shares of the light with nothing in the way. The first allows for half floats and for reading between
 * texels, the second for a filter that misses a bend, and the third for the noise of rays. */
#define EXACTLY 0.005
#define FILTERED 0.015
#define BY_RAYS 0.03

static const lamp panels[] = {
    {LIGHT_RECT, 100, {0, 2, 0}, {0, -1, 0}, .size = {1, 1}},
    {LIGHT_DISC, 100, {0, 2, 0}, {0, -1, 0}, .size = {1, 1}},
    {LIGHT_RECT, 100, {0, 2, 0}, {0, -1, 0}, .size = {3, 0.05}},
};

static double tolerance(shadow_quality q, double at_standard)
{
    return q == QUALITY_EXACT ? EXACTLY : q == QUALITY_STANDARD ? at_standard : 3 * at_standard;
}

static probe_options direct_at(shadow_quality q)
{
    return (probe_options){.texel_size = TEXEL, .quality = GIVEN(q), .bounces = GIVEN(0)};
}

static int start_object(model *m) { return model_place(m, model_mesh(m), (pose){0}); }

static model *floor_under(const lamp *l)
{
    model *m = model_new();
    start_object(m);
    model_floor(m, ORIGIN, 3, 1);
    model_light(m, *l);
    return m;
}

/* Along the floor, askew. */
static void expect_floor(const probe *p, const lamp *l, light_passing *passing, double share)
{
    for (int i = -7; i <= 7; i++) {
        dvec3 at = {0.19 * i + 0.05, 0, 0.05 * i};
        expect_near(probe_lux(p, at), panel_lux(l, at, UP, passing),
                    share * panel_lux(l, at, UP, NULL) + 1e-3);
    }
}

static void bake_and_expect(model *m, shadow_quality q, const lamp *l, light_passing *passing, double share)
{
    probe p = probe_bake(m, direct_at(q));
    expect_floor(&p, l, passing, share);
    probe_free(&p);
}

/* Unshadowed ------------------------------------------------------------------------------------------- */

static light_source source_of(light_kind kind, dvec2 extent)
{
    scene_light stated = {.kind = kind,
                          .direction = {0, -1, 0},
                          .up = {0, 0, -1},
                          .color = {1, 1, 1},
                          .range = INFINITY,
                          .extent = extent};
    return light_source_from(&stated, (light_sizes){0, 0});
}

static void on_its_axis_a_panel_gives_what_the_formulae_say(void **state)
{
    (void)state;
    light_source square = source_of(LIGHT_RECT, (dvec2){0.5, 0.5}),
                 disc = source_of(LIGHT_DISC, (dvec2){0.5, 0.5});
    for (int power = -3; power <= 5; power++) {
        double depth = pow(10, power), x = 0.5 / hypot(0.5, depth);
        double from_square = 4 * x * atan(x), from_disc = PI * x * x;
        expect_near(square.color.x * light_irradiance(&square, XYZ(0, -depth, 0), UP), from_square,
                    1e-3 * from_square);
        expect_near(disc.color.x * light_irradiance(&disc, XYZ(0, -depth, 0), UP), from_disc,
                    1e-3 * from_disc);
        expect_near(light_irradiance(&square, XYZ(0, depth, 0), DOWN), 0, 0);
    }
}

/* The vector irradiance along an axis is what one side of a plane gets, less what the other does. */
static void any_normal_gets_the_part_above_its_horizon(void **state)
{
    (void)state;
    uint64_t seed = 1;
    EACH_PANEL(l)
    for (int i = 0; i < 20; i++) {
        light_source source = source_of(l->kind, scale2(l->size, 0.5));
        source.position = l->at;
        dvec3 at = add(XYZ(0, 1.5, 0), random_vector(&seed, 1)), normal = unit(random_vector(&seed, 1));
        if (fabs(at.y - 2) < 0.1) continue;
        light_kernel k = light_kernel_for(&source, 0);
        vf3 normals = splat3(narrow(normal));
        incident_light in = light_evaluate(&k, splat3(narrow(at)), &normals);
        double to_lux = l->intensity * source.color.x, head_on = to_lux * in.head_on[0],
               front = panel_lux(l, at, normal, NULL), back = panel_lux(l, at, scale(normal, -1), NULL);
        expect_near(to_lux * in.irradiance[0], front, 3e-3 * head_on);
        expect_near(head_on * dot(widen(vf3_lane(&in.direction, 0)), normal), front - back, 3e-3 * head_on);
        assert_int_equal(head_on > 0, at.y < 2);
        expect(head_on == 0 || light_may_reach(&source, at, 0), "it lights a point that it may not reach");
    }
}

static void a_panel_that_stands_in_the_floor_lights_only_its_front(void **state)
{
    (void)state;
    EACH_QUALITY(q)
    EACH_PANEL(l)
    {
        lamp upright = *l;
        upright.at = XYZ(-0.6, -0.1, 0), upright.direction = XYZ(1, 0, 0);
        if (l->size.x > 1) upright.size = (dvec2){l->size.y, l->size.x};
        bake_and_expect(floor_under(&upright), q, &upright, NULL, 0.01);
    }
}

static void a_ceiling_that_it_is_flush_with_hides_none_of_it(void **state)
{
    (void)state;
    EACH_QUALITY(q)
    EACH_PANEL(l)
    for (int gap = -1; gap <= 1; gap++) {
        model *m = floor_under(l);
        int ceiling = start_object(m);
        model_box(m, XYZ(-1.6, 2 + 0.001 * gap, -0.6), XYZ(1.6, 2.1, 0.6));
        probe p =
            probe_bake(m, (probe_options){.texel_size = 0.05, .quality = GIVEN(q), .bounces = GIVEN(0)});
        expect_floor(&p, l, NULL, EXACTLY);
        expect_near(probe_range(&p, ceiling).most, 0, 0);
        assert_int_equal(json_array_size(p.warnings), 0);
        probe_free(&p);
    }
}

/* Shadows ---------------------------------------------------------------------------------------------- */

/* A plate 1 m up, over all that has x < 0.1. */
static double past_plate(dvec3 from, dvec3 to) { return (from.x + to.x) / 2 > 0.1; }

/* As slats that overlap, and so make as many faces. */
static int add_plate(model *m, int slats, const char *material)
{
    int node = start_object(m);
    model_extras(m, node, UNLIT);
    if (material) model_material(m, material);
    for (int i = 0; i < slats; i++)
        model_floor(m, XYZ(-0.95, 1, 2 * (i + 0.5) / slats - 1), 2.1, 3.0 / slats);
    return node;
}

static void a_penumbra_is_the_part_that_a_plate_leaves(void **state)
{
    (void)state;
    EACH_QUALITY(q)
    EACH_PANEL(l)
    {
        model *m = floor_under(l);
        add_plate(m, 1, NULL);
        bake_and_expect(m, q, l, past_plate, tolerance(q, FILTERED));
    }
}

static void so_it_is_behind_too_many_faces_to_list(void **state)
{
    (void)state;
    for (shadow_quality q = QUALITY_STANDARD; q <= QUALITY_PREVIEW; q++) EACH_PANEL(l)
        {
            model *m = floor_under(l);
            add_plate(m, 6000, NULL);
            bake_and_expect(m, q, l, past_plate, tolerance(q, BY_RAYS));
        }
}

/* A rail 9 cm wide and 0.1 m up, along the strip. Its shadow is narrower than the filter's steps. */
static double past_rail(dvec3 from, dvec3 to) { return fabs(0.95 * from.z + 0.05 * to.z - 0.123) > 0.045; }

static void a_strip_casts_a_sharp_shadow_of_what_runs_along_it(void **state)
{
    (void)state;
    EACH_QUALITY(q)
    {
        model *m = floor_under(&panels[2]);
        model_extras(m, start_object(m), UNLIT);
        model_floor(m, XYZ(0, 0.1, 0.123), 4, 0.09);
        probe p = probe_bake(m, direct_at(q));
        for (int i = -3; i <= 3; i++) {
            dvec3 at = {0.3, 0, 0.13 + 0.085 * i};
            expect_near(probe_lux(&p, at), panel_lux(&panels[2], at, UP, past_rail), 0.03);
        }
        probe_free(&p);
    }
}

static double past_wall(dvec3 from, dvec3 to) { return (from.x > 0.33) == (to.x > 0.33); }

static void add_wall(model *m, double x)
{
    model_extras(m, start_object(m), UNLIT);
    model_quad(m, XYZ(x, -1, -2), XYZ(x, -1, 2), XYZ(x, 3, 2), XYZ(x, 3, -2));
}

static void each_side_of_a_wall_gets_its_own_part(void **state)
{
    (void)state;
    EACH_QUALITY(q)
    EACH_PANEL(l)
    {
        model *m = floor_under(l);
        add_wall(m, 0.33);
        bake_and_expect(m, q, l, past_wall, tolerance(q, FILTERED));
    }
}

static void a_panel_that_touches_a_wall_lights_nothing_behind_it(void **state)
{
    (void)state;
    EACH_QUALITY(q)
    EACH_PANEL(l)
    for (int side = -1; side <= 1; side += 2) {
        lamp touching = *l;
        touching.at.x = side * l->size.x / 2 * (l->kind == LIGHT_DISC ? 1.02 : 1);
        model *m = floor_under(&touching);
        add_wall(m, 0);
        probe p = probe_bake(m, direct_at(q));
        for (int i = 1; i < 20; i++) {
            dvec3 at = {side * 0.07 * i, 0, 0.1};
            double wanted = panel_lux(&touching, at, UP, NULL);
            expect_near(probe_lux(&p, at), wanted, EXACTLY * wanted);
            expect_near(probe_lux(&p, XYZ(-at.x, 0, 0.1)), 0, 0);
        }
        probe_free(&p);
    }
}

/* Beams pass the roof by, and draw the plate's sharp edge on the floor. */
static void a_roof_of_fine_detail_hides_a_small_panel(void **state)
{
    (void)state;
    model *m = floor_under(&(lamp){LIGHT_RECT, 1e6, {0.01, 2, 0}, {0, -1, 0}, .size = {0.004, 0.004}});
    add_plate(m, 1, NULL);
    model_extras(m, start_object(m), "{'bake_detail': true}");
    for (int i = -20; i <= 20; i++) model_floor(m, XYZ(0, 1.5, 0.01 * i), 1, 0.015);
    probe p = probe_bake(m, direct_at(QUALITY_STANDARD));
    expect_near(probe_range(&p, 0).most, 0, 0);
    probe_free(&p);
}

static void a_shadowless_panel_keeps_its_shape(void **state)
{
    (void)state;
    EACH_QUALITY(q)
    {
        const lamp upright = {LIGHT_RECT, 100, {-1.6, -0.1, 0}, {1, 0, 0}, .size = {1, 2}};
        model *m = floor_under(&upright);
        model_extras(m, 1, "{'bake_cast_shadow': false}");
        add_wall(m, 0.33);
        bake_and_expect(m, q, &upright, NULL, EXACTLY);
    }
}

static double past_pane(dvec3 from, dvec3 to) { return past_plate(from, to) ? 1 : 0.25; }

static void a_pane_dims_the_part_behind_it(void **state)
{
    (void)state;
    EACH_QUALITY(q)
    EACH_PANEL(l)
    {
        model *m = floor_under(l);
        add_plate(m, 1,
                  "{'alphaMode': 'BLEND', 'pbrMetallicRoughness': {'baseColorFactor': [1, 1, 1, 0.75]}}");
        bake_and_expect(m, q, l, past_pane, maxd(tolerance(q, BY_RAYS), FILTERED));
    }
}

static void props_and_vertices_have_the_same_penumbra(void **state)
{
    (void)state;
    EACH_PANEL(l)
    for (int at_vertices = 0; at_vertices < 2; at_vertices++) {
        model *m = model_new();
        model_extras(m, start_object(m), "{'bake_detail': true}");
        for (int i = -15; i < 15; i++) model_floor(m, XYZ(0.1 * i + 0.05, 0, 0), 0.1, 1);
        start_object(m); /* something must have texels */
        model_floor(m, XYZ(0, -1, 0), 1, 1);
        add_plate(m, 1, NULL);
        model_light(m, *l);
        probe_options options = direct_at(QUALITY_STANDARD);
        options.detail_lighting = at_vertices ? "vertex" : NULL;
        probe p = probe_bake(m, options);
        lit_vertices lit = probe_vertices(&p, 0);
        assert_int_equal(lit.count > 0, at_vertices);
        for (size_t i = 0; i < lit.count; i += 5)
            expect_near(lit.items[i].color.y, panel_lux(l, lit.items[i].at, UP, past_plate),
                        FILTERED * panel_lux(l, lit.items[i].at, UP, NULL));
        if (!at_vertices) expect_floor(&p, l, past_plate, BY_RAYS);
        array_free(&lit);
        probe_free(&p);
    }
}

/* The rest of a bake ----------------------------------------------------------------------------------- */

static model *furnished_room(double ball_x)
{
    model *m = floor_under(&panels[0]);
    model_light(m, (lamp){LIGHT_DISC, 100, {1.4, 0.3, 0}, {-1, 0, 0}, .size = {0.5, 0.5}});
    model_place(m, model_mesh(m), (pose){.at = {ball_x, 0.5, 0}});
    model_sphere(m, ORIGIN, 0.1, 16);
    add_plate(m, 1, "{'alphaMode': 'BLEND', 'pbrMetallicRoughness': {'baseColorFactor': [1, 1, 1, 0.5]}}");
    return m;
}

static void threads_code_paths_and_a_cache_give_the_same_bytes(void **state)
{
    (void)state;
    EACH_QUALITY(q)
    {
        memory_cache *c = memory_cache_new();
        probe_options plain = {.texel_size = 0.05, .quality = GIVEN(q), .bounces = GIVEN(0)}, other = plain;
        other.threads = 3, other.isa = "portable", other.cache = &c->cache;
        for (int i = 0; i < 3; i++) {
            probe a = probe_bake(furnished_room(i ? 0.3 : 0), plain),
                  b = probe_bake(furnished_room(i ? 0.3 : 0), other);
            probe_expect_same(&a, &b);
            probe_free(&a);
            probe_free(&b);
        }
        memory_cache_free(c);
    }
}

/* A box 0.2 m wide about the panel's centre, whose floor is 1 cm under it. */
static double past_fitting(dvec3 from, dvec3 to)
{
    dvec3 at = add(scale(to, 0.995), scale(from, 0.005));
    return maxd(fabs(at.x), fabs(at.z)) > 0.1;
}

static void only_a_mesh_that_holds_all_of_a_panel_is_its_bulb(void **state)
{
    (void)state;
    for (int is_held = 0; is_held < 2; is_held++) {
        lamp l = panels[0];
        l.size = is_held ? (dvec2){0.15, 0.15} : (dvec2){0.4, 0.4};
        model *m = floor_under(&l);
        start_object(m);
        model_box(m, XYZ(-0.1, 1.99, -0.1), XYZ(0.1, 2.05, 0.1));
        probe p = probe_bake(m, direct_at(QUALITY_STANDARD));
        expect_floor(&p, &l, is_held ? NULL : past_fitting, FILTERED);
        assert_int_equal(json_array_size(p.warnings), 0);
        probe_free(&p);
    }
}

static void a_panel_that_lights_nothing_is_warned_of(void **state)
{
    (void)state;
    const probe_options coarse = {.texel_size = 0.25};
    lamp away = panels[0];
    away.direction = UP;
    expect_warnings(floor_under(&away), coarse, "light_reaches_nothing all_black ",
                    "It shines along (0.00, 1.00,");

    model *m = floor_under(&panels[0]);
    start_object(m);
    model_box(m, XYZ(-0.6, 1.9, -0.6), XYZ(0.6, 2.1, 0.6));
    expect_warnings(m, coarse, "light_inside_solid all_black ", NULL);
}

/* The camera looks at the shadow of the light's centre, which its rim still reaches. */
static void a_camera_keeps_a_panel_whose_centre_is_hidden(void **state)
{
    (void)state;
    model *m = floor_under(&panels[0]);
    add_plate(m, 1, NULL);
    probe_options options = direct_at(QUALITY_STANDARD);
    options.camera = "0,0.3,0.1,0,0,0,20";
    probe p = probe_bake(m, options);
    expect_near(probe_lux(&p, ORIGIN), panel_lux(&panels[0], ORIGIN, UP, past_plate), 0.2);
    probe_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_its_axis_a_panel_gives_what_the_formulae_say),
        cmocka_unit_test(any_normal_gets_the_part_above_its_horizon),
        cmocka_unit_test(a_panel_that_stands_in_the_floor_lights_only_its_front),
        cmocka_unit_test(a_ceiling_that_it_is_flush_with_hides_none_of_it),
        cmocka_unit_test(a_penumbra_is_the_part_that_a_plate_leaves),
        cmocka_unit_test(so_it_is_behind_too_many_faces_to_list),
        cmocka_unit_test(a_strip_casts_a_sharp_shadow_of_what_runs_along_it),
        cmocka_unit_test(each_side_of_a_wall_gets_its_own_part),
        cmocka_unit_test(a_panel_that_touches_a_wall_lights_nothing_behind_it),
        cmocka_unit_test(a_roof_of_fine_detail_hides_a_small_panel),
        cmocka_unit_test(a_shadowless_panel_keeps_its_shape),
        cmocka_unit_test(a_pane_dims_the_part_behind_it),
        cmocka_unit_test(props_and_vertices_have_the_same_penumbra),
        cmocka_unit_test(threads_code_paths_and_a_cache_give_the_same_bytes),
        cmocka_unit_test(only_a_mesh_that_holds_all_of_a_panel_is_its_bulb),
        cmocka_unit_test(a_panel_that_lights_nothing_is_warned_of),
        cmocka_unit_test(a_camera_keeps_a_panel_whose_centre_is_hidden),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
