/* Direction, light groups, mixed lights and ambient occlusion. */
#include "core/base/sampling.h"
#include "tests/support/gathered.h"
#include "tests/support/memory_cache.h"

#include <stdio.h>

#define UP XYZ(0, 1, 0)
#define TILT (25 * PI / 180)
#define WITH(...) ((probe_options){.texel_size = TEXEL, .more = __VA_ARGS__})
#define DIRECTION "{'layers': ['direction']}"

static void add_black_floor(model *m, double side)
{
    start_object(m);
    model_paint(m, XYZ(0, 0, 0));
    model_floor(m, XYZ(0, 0, 0), side, side);
}

static dvec3 layer_at(probe *p, const char *layer, const char *group, dvec3 at)
{
    probe_show(p, layer, group);
    dvec3 value = probe_color(p, at);
    probe_show(p, "irradiance", NULL);
    return value;
}

static void expect_vector(dvec3 found, dvec3 wanted, double tolerance)
{
    expect(length(sub(found, wanted)) <= tolerance, "(%g, %g, %g) is not (%g, %g, %g)", found.x, found.y,
           found.z, wanted.x, wanted.y, wanted.z);
}

static dvec3 direction_of_lamp(dvec3 lamp_at, dvec3 at, dvec3 normal)
{
    dvec3 way = sub(lamp_at, at);
    return scale(way, 1 / dot(way, normal));
}

/* Direction ---------------------------------------------------------------------------------------------- */

/* The floor is mirrored and stretched, and the ball is fine detail, whose light comes from shading points. */
static void a_lamp_gives_its_direction_on_any_surface(void **state)
{
    (void)state;
    const dvec3 lamp_at = {0.5, 2, -0.3}, centre = {-1, 0.5, 1};
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){.turn = {0, 0.7, 0}, .scale = {-1.5, 1, 1}});
    model_floor(m, XYZ(0, 0, 0), 4, 4);
    model_extras(m, start_object(m), "{'bake_detail': true}");
    model_sphere(m, centre, 0.4, 96);
    model_light(m, (lamp){LIGHT_POINT, 100, lamp_at, .color = {1, 0.2, 0}});
    probe p = probe_bake(m, (probe_options){.texel_size = 0.02, .bounces = GIVEN(0), .more = DIRECTION});
    probe_show(&p, "direction", NULL);
    for (dvec3 at = {-1.2, 0, -1}; at.x < 1.3; at.x += 0.4)
        expect_vector(probe_color(&p, at), direction_of_lamp(lamp_at, at, UP), 0.01);
    dvec3 top = add(centre, XYZ(0, 0.4, 0));
    expect_vector(probe_color(&p, top), direction_of_lamp(lamp_at, top, UP), 0.05);
    probe_free(&p);
}

static void an_open_sky_gives_half_the_normal(void **state)
{
    (void)state;
    model *m = model_new();
    add_black_floor(m, 2);
    probe p = probe_bake(m, (probe_options){.sky = 100, .texel_size = TEXEL, .more = DIRECTION});
    expect_vector(layer_at(&p, "direction", NULL, XYZ(0.3, 0, 0)), XYZ(0, 0.5, 0), 0.01);
    probe_free(&p);
}

/* The lux for a normal, from a panel in the plane x = 1 that has 1 nit, and faces a point of the floor. */
static double lux_from_panel(dvec2 low, dvec2 high, dvec3 normal)
{
    enum { STEPS = 200 };
    double sum = 0;
    for (int i = 0; i < STEPS * STEPS; i++) {
        dvec2 u = stratum(i, STEPS);
        dvec3 way = {1, low.y + u.y * (high.y - low.y), low.x + u.x * (high.x - low.x)};
        sum += maxd(dot(way, normal), 0) / (dot(way, way) * dot(way, way));
    }
    return sum * (high.x - low.x) * (high.y - low.y) / (STEPS * STEPS);
}

static void expect_panel(probe *p, dvec2 low, dvec2 high, double nits, double share)
{
    dvec3 direction = layer_at(p, "direction", NULL, XYZ(0, 0, 0));
    double lux = probe_lux(p, XYZ(0, 0, 0));
    expect_within(lux, nits * lux_from_panel(low, high, UP), NOISE_MEDIUM);
    for (int i = 0; i < 6; i++) {
        dvec3 m = {sin(TILT) * cos(i * PI / 3), cos(TILT), sin(TILT) * sin(i * PI / 3)};
        expect_near(maxd(1 + dot(direction, sub(m, UP)), 0),
                    lux_from_panel(low, high, m) / lux_from_panel(low, high, UP), share);
    }
}

static void add_panel(model *m, dvec2 low, dvec2 high)
{
    model_quad(m, XYZ(1, low.y, low.x), XYZ(1, low.y, high.x), XYZ(1, high.y, high.x), XYZ(1, high.y, low.x));
}

static void glow_and_bounces_have_a_direction(void **state)
{
    (void)state;
    const dvec2 low = {-0.5, 0.6}, high = {1, 2};
    for (int is_glowing = 0; is_glowing < 2; is_glowing++) {
        model *m = model_new();
        add_black_floor(m, 1.6);
        paint_glowing(m, !is_glowing, is_glowing * 100);
        add_panel(m, low, high);
        if (!is_glowing) model_light(m, (lamp){LIGHT_SUN, 100 * PI, .direction = {1, 0, 0}});
        probe p = probe_bake(m, WITH(DIRECTION));
        expect_panel(&p, low, high, 100, 0.04);
        probe_free(&p);
    }
}

/* Its light reaches down to the horizon, where a turned normal loses less than the cosine says. */
static void a_wide_glowing_ceiling_is_like_a_sky(void **state)
{
    (void)state;
    model *m = model_new();
    add_black_floor(m, 1);
    model_extras(m, start_object(m), "{'bake_receive_light': false}");
    paint_glowing(m, 0, 100);
    add_ceiling(m, 0.5, (dvec2){-10, -10}, (dvec2){10, 10});
    probe p = probe_bake(m, WITH(DIRECTION));
    expect_vector(layer_at(&p, "direction", NULL, XYZ(0, 0, 0)), XYZ(0, 0.5, 0), 0.15);
    probe_free(&p);
}

/* Two charts meet along x = 0, and a thin wall stands across them with a lamp on each side. */
static void the_direction_is_clean_at_seams_and_walls(void **state)
{
    (void)state;
    const dvec3 lamps[] = {{0.2, 1, -0.8}, {-0.4, 1.5, 1}};
    model *m = model_new();
    for (int side = -1; side <= 1; side += 2) {
        model_place(m, model_mesh(m), (pose){0});
        model_quad(m, XYZ(0, 0, -1.53 * side), XYZ(0, 0, 1.53 * side), XYZ(side * 1.7, 0, 2 * side),
                   XYZ(side, 0, -1.6 * side));
    }
    start_object(m);
    model_box(m, XYZ(-9, -0.1, 0.012), XYZ(9, 3, 0.032));
    for (int i = 0; i < 2; i++) model_light(m, (lamp){LIGHT_POINT, 100, .at = lamps[i]});
    probe p = probe_bake(m, (probe_options){.texel_size = 0.1, .bounces = GIVEN(0), .more = DIRECTION});
    probe_show(&p, "direction", NULL);
    for (int i = -35; i <= 35; i++) {
        double z = i * 0.037;
        if (fabs(z - 0.022) < 0.015) continue;
        dvec3 left = probe_color(&p, XYZ(-1e-3, 0, z)), right = probe_color(&p, XYZ(1e-3, 0, z));
        expect_vector(left, right, 0.02);
        expect_vector(left, direction_of_lamp(lamps[z > 0.022], XYZ(0, 0, z), UP), 0.06);
    }
    probe_free(&p);
}

/* Groups ------------------------------------------------------------------------------------------------- */

/* A room with a window, a lamp, a glowing panel and a crate, under a sun. */
enum { HAS_LAMP = 1, HAS_GLOW = 2, HAS_DAY = 4, HAS_ALL = 7 };

static model *cabin(unsigned sources, bool has_groups)
{
    model *m = model_new();
    start_object(m);
    model_paint(m, XYZ(0.7, 0.6, 0.5));
    model_floor(m, XYZ(0, 0, 0), 3, 3);
    add_holed_ceiling(m, 2, 1.5, 0.4);
    model_box(m, XYZ(-1.6, 0, -1.5), XYZ(-1.5, 2, 1.5));
    model_box(m, XYZ(0.6, 0, 0.6), XYZ(1, 0.5, 1));
    int panel = start_object(m);
    paint_glowing(m, 0.5, sources & HAS_GLOW ? 3 : 0);
    add_ceiling(m, 1.9, (dvec2){0.8, -1}, (dvec2){1.2, -0.5});
    int bulb = model_light(m, (lamp){LIGHT_POINT, sources & HAS_LAMP ? 2 : 0, .at = {-1, 1.5, 0.8}}),
        above = model_group(m, (pose){0});
    model_adopt(m, above, bulb);
    int sun = model_light(m, (lamp){LIGHT_SUN, sources & HAS_DAY ? 20000 : 0, .direction = {0.2, -1, 0.1}});
    if (!has_groups) return m;
    model_extras(m, above, "{'bake_group': 'lamp'}");
    model_extras(m, panel, "{'bake_group': 'glow'}");
    model_extras(m, sun, "{'bake_group': 'day'}");
    return m;
}

static const dvec3 cabin_places[] = {{0, 0, 0},    {-1, 0, -1}, {1.1, 0, 1.1},
                                     {-1.5, 1, 0}, {-1, 2, -1}, {0.8, 0.5, 0.8}};

static void each_group_is_the_bake_of_its_own_lights(void **state)
{
    (void)state;
    static const char *const names[] = {"lamp", "glow", "day"};
    probe all = probe_bake(cabin(HAS_ALL, true),
                           (probe_options){.texel_size = TEXEL,
                                           .sky = 500,
                                           .more = "{'sky_group': 'day', 'layers': ['direction']}"});
    assert_int_equal(json_array_size(json_object_get(all.manifest, "groups")), 4);
    dvec3 sums[COUNT_OF(cabin_places)] = {0};
    for (int g = 0; g < 3; g++) {
        probe alone =
            probe_bake(cabin(1u << g, false),
                       (probe_options){.texel_size = TEXEL, .sky = g == 2 ? 500 : 0, .more = DIRECTION});
        for (size_t i = 0; i < COUNT_OF(cabin_places); i++) {
            dvec3 own = layer_at(&all, "group", names[g], cabin_places[i]),
                  wanted = probe_color(&alone, cabin_places[i]);
            expect_vector(own, wanted, NOISE_MEDIUM * length(wanted));
            expect_vector(layer_at(&all, "group_direction", names[g], cabin_places[i]),
                          layer_at(&alone, "direction", NULL, cabin_places[i]), 0.15);
            sums[i] = add(sums[i], own);
        }
        probe_free(&alone);
    }
    for (size_t i = 0; i < COUNT_OF(cabin_places); i++) {
        expect_vector(layer_at(&all, "group", "", cabin_places[i]), XYZ(0, 0, 0), 0);
        expect_vector(probe_color(&all, cabin_places[i]), sums[i], ROUNDING * length(sums[i]));
    }
    probe_free(&all);
}

static void layers_leave_the_irradiance_as_it_is(void **state)
{
    (void)state;
    probe plain = probe_bake(cabin(HAS_ALL, false), COARSE),
          with_more = probe_bake(cabin(HAS_ALL, false), WITH("{'layers': ['direction'], 'probes': 1}")),
          with_all = probe_bake(cabin(HAS_ALL, true), WITH("{'layers': ['direction', 'ao']}"));
    assert_true(
        span_equals(probe_content(&plain, "lightmap-0.exr"), probe_content(&with_more, "lightmap-0.exr")));
    for (size_t i = 0; i < COUNT_OF(cabin_places); i++)
        expect_within(probe_lux(&with_all, cabin_places[i]), probe_lux(&plain, cabin_places[i]),
                      NOISE_MEDIUM);
    probe_free(&plain), probe_free(&with_more), probe_free(&with_all);
}

/* Each side is the brighter in one group, so no one choice of the darker side would do for both. */
static void no_group_leaks_under_a_thin_wall(void **state)
{
    (void)state;
    model *m = model_new();
    add_black_floor(m, 3);
    model_box(m, XYZ(0.02, -0.1, -9), XYZ(0.03, 3, 9));
    model_extras(m, model_light(m, (lamp){LIGHT_POINT, 1, .at = {-1, 1, 0}}), "{'bake_group': 'left'}");
    model_extras(m, model_light(m, (lamp){LIGHT_POINT, 1000, .at = {1, 1, 0}}), "{'bake_group': 'right'}");
    probe p = probe_bake(m, (probe_options){.texel_size = 0.2});
    for (int i = 0; i < 15; i++) {
        double gap = 0.005 + i * 0.02;
        expect_near(layer_at(&p, "group", "left", XYZ(0.03 + gap, 0, 0.1)).x, 0, 1e-4);
        expect_near(layer_at(&p, "group", "right", XYZ(0.02 - gap, 0, 0.1)).x, 0, 0.1);
    }
    probe_free(&p);
}

static void a_glowing_backdrop_names_the_skys_group(void **state)
{
    (void)state;
    model *m = model_new();
    add_black_floor(m, 2);
    model_extras(m, start_object(m), "{'bake_group': 'day'}");
    paint_glowing(m, 0, 10);
    model_room(m, XYZ(-99, -99, -99), XYZ(99, 99, 99));
    probe p = probe_bake(m, COARSE);
    expect_within(layer_at(&p, "group", "day", XYZ(0, 0, 0)).x, 10 * PI, EVEN);
    probe_free(&p);
}

static void too_many_groups_are_refused(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    for (int i = 0; i < MAX_LIGHT_GROUPS; i++) {
        char extras[64];
        snprintf(extras, sizeof extras, "{'bake_group': 'g%d'}", i);
        model_extras(m, model_light(m, (lamp){LIGHT_POINT, 1, .at = {0, 1, 0}}), extras);
    }
    probe p;
    error err;
    assert_int_equal(probe_try(m, COARSE, &p, &err), STATUS_LIMIT);
    expect_text(err.message, "\"g15\" takes the scene over the limit of 15 named light groups");
    probe_free(&p);
}

/* Mixed lights ------------------------------------------------------------------------------------------- */

static model *shaded_room(const char *extras)
{
    model *m = model_new();
    start_object(m);
    model_paint(m, XYZ(0.5, 0.5, 0.5));
    model_room(m, XYZ(-2, 0, -2), XYZ(2, 3, 2));
    model_floor(m, XYZ(1, 1, 0), 0.6, 0.6);
    model_material(m, "{'alphaMode': 'BLEND', 'pbrMetallicRoughness': {'baseColorFactor': [1, 1, 1, 0.25]}}");
    model_floor(m, XYZ(0, 1, 0), 0.4, 0.4);
    model_extras(m, model_light(m, (lamp){LIGHT_POINT, 100, .at = {1, 2, 0}}), extras);
    return m;
}

static size_t listed(const probe *p, const char *key)
{
    return json_array_size(json_object_get(p->manifest, key));
}

static void a_mixed_light_leaves_its_bounces_and_its_shadows(void **state)
{
    (void)state;
    const dvec3 places[] = {{1, 0, 0}, {-1, 0, 0}, {0, 0, 1.5}, {-2, 1, 1}};
    probe whole = probe_bake(shaded_room("{}"), COARSE), direct = probe_bake(shaded_room("{}"), DIRECT),
          masked = probe_bake(shaded_room("{'bake_mode': 'shadowmask'}"), COARSE),
          live = probe_bake(shaded_room("{'bake_mode': 'indirect'}"), COARSE),
          none = probe_bake(shaded_room("{'bake_mode': 'none'}"), COARSE);
    assert_true(
        span_equals(probe_content(&masked, "lightmap-0.exr"), probe_content(&live, "lightmap-0.exr")));
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        expect_within(probe_lux(&masked, places[i]),
                      probe_lux(&whole, places[i]) - probe_lux(&direct, places[i]), EVEN);
        expect_near(probe_lux(&none, places[i]), 0, 0);
        expect_vector(layer_at(&masked, "shadowmask", NULL, places[i]),
                      XYZ(i == 0   ? 0
                          : i == 1 ? 0.75
                                   : 1,
                          0, 0),
                      0.005);
    }
    assert_true(listed(&whole, "lights") == 1 && listed(&whole, "live_lights") == 0);
    assert_true(listed(&masked, "lights") == 0 && listed(&masked, "live_lights") == 1 &&
                listed(&masked, "shadowmask") == 1);
    assert_true(listed(&live, "lights") == 0 && listed(&live, "live_lights") == 1 &&
                listed(&live, "shadowmask") == 0);
    assert_true(listed(&none, "lights") == 0 && listed(&none, "live_lights") == 0);
    probe_free(&whole), probe_free(&direct), probe_free(&masked), probe_free(&live), probe_free(&none);
}

static void a_live_light_alone_is_no_fault_even_while_it_is_off(void **state)
{
    (void)state;
    for (int candela = 0; candela < 2; candela++) {
        model *m = model_new();
        add_black_floor(m, 2);
        model_extras(m, model_light(m, (lamp){LIGHT_POINT, candela, .at = {0, 2, 0}}),
                     "{'bake_mode': 'shadowmask'}");
        probe p = probe_bake(m, COARSE);
        assert_int_equal(warning_count(&p, "all_black"), 0);
        expect_vector(layer_at(&p, "shadowmask", NULL, XYZ(0.5, 0, 0)), XYZ(1, 0, 0), ROUNDING);
        probe_free(&p);
    }
}

static int channel_of(const probe *p, size_t number)
{
    return (int)json_integer_value(
        json_object_get(json_array_get(json_object_get(p->manifest, "shadowmask"), number), "channel"));
}

/* A row of lamps with ranges, and one of downlights without, each of which overlaps only its neighbours. */
static void lights_that_do_not_overlap_share_a_channel(void **state)
{
    (void)state;
    enum { LIGHTS = 12 };
    for (int is_spot = 0; is_spot < 2; is_spot++) {
        model *m = model_new();
        add_black_floor(m, 2 * LIGHTS + 2);
        for (int i = 0; i < LIGHTS; i++)
            model_extras(m,
                         model_light(m, (lamp){is_spot ? LIGHT_SPOT : LIGHT_POINT,
                                               10,
                                               {2 * i - LIGHTS, 1, 0},
                                               .range = is_spot ? 0 : 1.6,
                                               .outer = 0.9}),
                         "{'bake_mode': 'shadowmask'}");
        probe p = probe_bake(m, (probe_options){.texel_size = 0.1, .bounces = GIVEN(0)});
        assert_int_equal(listed(&p, "shadowmask"), LIGHTS);
        assert_int_equal(warning_count(&p, "shadowmask_full"), 0);
        probe_show(&p, "shadowmask", NULL);
        for (size_t i = 0; i < LIGHTS; i++) {
            assert_int_equal(channel_of(&p, i), i % 2);
            expect_vector(probe_color(&p, XYZ(2.0 * (double)i - LIGHTS, 0, 0)),
                          XYZ(i % 2 == 0, i % 2 == 1, 0), ROUNDING);
        }
        probe_free(&p);
    }
}

static void a_fifth_light_that_overlaps_is_baked(void **state)
{
    (void)state;
    model *m = model_new();
    add_black_floor(m, 2);
    for (int i = 0; i < 5; i++)
        model_extras(m, model_light(m, (lamp){LIGHT_POINT, i == 2 ? 4 : 100, .at = {0, 2, 0}}),
                     "{'bake_mode': 'shadowmask'}");
    probe p = probe_bake(m, COARSE);
    assert_true(listed(&p, "shadowmask") == 4 && listed(&p, "lights") == 1 && channel_of(&p, 3) == 3);
    assert_int_equal(warning_count(&p, "shadowmask_full"), 1);
    expect_within(probe_lux(&p, XYZ(0, 0, 0)), 1, EVEN);
    probe_free(&p);
}

/* Occlusion ---------------------------------------------------------------------------------------------- */

static void occlusion_is_the_share_that_is_clear(void **state)
{
    (void)state;
    for (int is_lit = 0; is_lit < 2; is_lit++) {
        model *m = model_new();
        start_object(m);
        model_floor(m, XYZ(0, 0, 0), 6, 6);
        model_box(m, XYZ(0, 0, -3), XYZ(0.5, 3, 3));
        if (is_lit) model_light(m, (lamp){LIGHT_POINT, 100, .at = {-0.3, 2, 1}});
        probe p = probe_bake(
            m, (probe_options){.texel_size = 0.025, .more = "{'layers': ['ao'], 'ao_distance': 0.8}"});
        probe_show(&p, "ao", NULL);
        for (int i = 0; i < 12; i++) {
            double gap = 0.02 + i * 0.1, u = mind(gap / 0.8, 1);
            expect_near(probe_lux(&p, XYZ(-gap, 0, 0)), 1 - (acos(u) - u * sqrt(1 - u * u)) / PI, 0.02);
        }
        probe_free(&p);
    }
}

/* Vertices ----------------------------------------------------------------------------------------------- */

static void vertices_have_groups_and_a_shadowmask(void **state)
{
    (void)state;
    model *m = model_new();
    add_black_floor(m, 2);
    model_floor(m, XYZ(1, 1.5, 0), 1.9, 2);
    int prop = start_object(m);
    model_extras(m, prop, "{'bake_detail': true}");
    model_floor(m, XYZ(0, 1, 0), 0.4, 0.4);
    model_extras(m, model_light(m, (lamp){LIGHT_SUN, .intensity = 7}), "{'bake_group': 'sun'}");
    model_extras(m, model_light(m, (lamp){LIGHT_SUN, .intensity = 100}), "{'bake_mode': 'shadowmask'}");
    model_light(m, (lamp){LIGHT_POINT, 1, .at = {0, 1.2, 0}});
    probe p =
        probe_bake(m, (probe_options){.texel_size = TEXEL, .detail_lighting = "vertex", .bounces = GIVEN(0)});
    lit_vertices all = probe_vertices(&p, prop), unnamed = probe_attribute(&p, prop, "_IRRADIANCE_0", 3),
                 sun = probe_attribute(&p, prop, "_IRRADIANCE_1", 3),
                 mask = probe_attribute(&p, prop, "_SHADOWMASK", 4);
    assert_true(all.count == 6 && unnamed.count == 6 && sun.count == 6 && mask.count == 6);
    for (size_t i = 0; i < all.count; i++) {
        double seen = all.items[i].at.x < 0;
        expect_within(unnamed.items[i].color.x, 0.2 / pow(0.12, 1.5), EVEN);
        expect_near(sun.items[i].color.x, 7 * seen, 1e-4);
        expect_vector(mask.items[i].color, XYZ(seen, 0, 0), 1e-6);
        expect_vector(all.items[i].color, add(unnamed.items[i].color, sun.items[i].color), 1e-4);
    }
    array_free(&all), array_free(&unnamed), array_free(&sun), array_free(&mask);
    probe_free(&p);
}

/* The same bytes ----------------------------------------------------------------------------------------- */

/* Its first nodes are the cabin's. */
static model *cabin_with_everything(void)
{
    model *m = cabin(HAS_ALL, true);
    model_extras(m, model_light(m, (lamp){LIGHT_POINT, 5, .at = {1, 1, 1}}),
                 "{'bake_mode': 'shadowmask', 'bake_group': 'lamp', 'bake_radius': 0.1}");
    model_extras(m, start_object(m), "{'bake_role': 'moving'}");
    model_box(m, XYZ(-0.5, 0.1, -0.5), XYZ(-0.2, 0.4, -0.2));
    model_extras(m, start_object(m), "{'bake_receive_light': false}");
    model_floor(m, XYZ(3, 0, 0), 2, 2);
    return m;
}

static void threads_paths_and_a_cache_change_no_byte(void **state)
{
    (void)state;
    static const char *const edits[] = {"[]", "[{'node': 2, 'translation': [-1, 1.2, 0.3]}]",
                                        "[{'node': 5, 'intensity': 50}]"};
    probe_options plain = {.texel_size = 0.2,
                           .page_size = 32,
                           .sky = 1,
                           .indirect_quality = "low",
                           .formats = "png,rgbm,ktx2,dds,glb",
                           .more = "{'layers': ['direction', 'ao'], 'probes': 0.8}"},
                  other = plain;
    memory_cache *kept = memory_cache_new();
    other.threads = 3, other.isa = "portable", other.cache = &kept->cache;
    probe_baker cached = probe_open(cabin_with_everything(), other),
                fresh = probe_open(cabin_with_everything(), plain);
    for (size_t i = 0; i < 2 * COUNT_OF(edits); i++) {
        assert_true(probe_edit(&cached, edits[i / 2]) == STATUS_OK &&
                    probe_edit(&fresh, edits[i / 2]) == STATUS_OK);
        probe a = probe_bake_open(&cached), b = probe_bake_open(&fresh);
        probe_expect_same(&a, &b);
        probe_free(&a), probe_free(&b);
    }
    probe_close(&cached), probe_close(&fresh);
    memory_cache_free(kept);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_paths_and_a_cache_change_no_byte),
        cmocka_unit_test(a_lamp_gives_its_direction_on_any_surface),
        cmocka_unit_test(an_open_sky_gives_half_the_normal),
        cmocka_unit_test(glow_and_bounces_have_a_direction),
        cmocka_unit_test(a_wide_glowing_ceiling_is_like_a_sky),
        cmocka_unit_test(the_direction_is_clean_at_seams_and_walls),
        cmocka_unit_test(each_group_is_the_bake_of_its_own_lights),
        cmocka_unit_test(layers_leave_the_irradiance_as_it_is),
        cmocka_unit_test(no_group_leaks_under_a_thin_wall),
        cmocka_unit_test(a_glowing_backdrop_names_the_skys_group),
        cmocka_unit_test(a_live_light_alone_is_no_fault_even_while_it_is_off),
        cmocka_unit_test(too_many_groups_are_refused),
        cmocka_unit_test(a_mixed_light_leaves_its_bounces_and_its_shadows),
        cmocka_unit_test(lights_that_do_not_overlap_share_a_channel),
        cmocka_unit_test(a_fifth_light_that_overlaps_is_baked),
        cmocka_unit_test(occlusion_is_the_share_that_is_clear),
        cmocka_unit_test(vertices_have_groups_and_a_shadowmask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
