/* The finish: leaks, seams and terminators, each in many orientations and offsets. Texels are 0.05 m. */
#include "tests/support/probe.h"
#include "tests/support/test.h"

#define ORIGIN XYZ(0, 0, 0)
#define TEXEL 0.05
#define COARSE ((probe_options){.texel_size = TEXEL})
#define DIRECT ((probe_options){.texel_size = TEXEL, .bounces = GIVEN(0)})
#define RAW ((probe_options){.texel_size = TEXEL, .bounces = GIVEN(0), .no_polish = true})
#define SUN ((lamp){LIGHT_SUN, .intensity = 1})

static const double angles[] = {0, PI / 2, 0.02, 0.4, PI / 4, 2.1};
static const double offsets[] = {0, 0.21 * TEXEL, 0.5 * TEXEL, 0.83 * TEXEL};

static pose nth_pose(size_t n)
{
    return (pose){.at = {offsets[n % COUNT_OF(offsets)], 0, 0},
                  .turn = {0, angles[n / COUNT_OF(offsets)], 0}};
}

#define POSES (COUNT_OF(angles) * COUNT_OF(offsets))

/* How many texels wide a texel is, measured across a wall. */
static double breadth(pose frame) { return fabs(cos(frame.turn.y)) + fabs(sin(frame.turn.y)); }

static double lamp_lux(dvec3 light, dvec3 at) { return 100 * light.y / pow(length(sub(light, at)), 3); }

/* A closed room, and a wall right through it from x = 0 to `thickness` in the wall's frame. A single plane
 * faces the lamp if `facing` is 1, and away if it is -1. The lamp is on the side of negative x. */
static model *divided_room(pose frame, double thickness, int facing, dvec3 *light)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_room(m, XYZ(-1, 0, -1), XYZ(1, 1.5, 1));
    model_place(m, model_mesh(m), frame);
    if (thickness > 0)
        model_box(m, XYZ(0, 0, -1.5), XYZ(thickness, 1.5, 1.5));
    else
        model_quad(m, XYZ(0, 0, -1.5 * facing), XYZ(0, 0, 1.5 * facing), XYZ(0, 1.5, 1.5 * facing),
                   XYZ(0, 1.5, -1.5 * facing));
    *light = add(floor_at(frame, -0.7, 0.1), XYZ(0, 1.2, 0));
    model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = *light});
    return m;
}

/* The floor is dark from the wall's far side on, and right from `rim` metres before its near side. */
static void expect_sealed(const probe *p, pose frame, double thickness, double rim, dvec3 light)
{
    for (int i = -110; i <= 110; i++)
        for (int j = 0; j < 6; j++) {
            double z = i * 0.013, out = 1e-4 + j * 0.4 * TEXEL;
            dvec3 dark = floor_at(frame, thickness + out, z), lit = floor_at(frame, -rim - out, z);
            if (maxd(fabs(dark.x), fabs(dark.z)) <= 1)
                expect(probe_lux(p, dark) < 1e-4 * lamp_lux(light, dark),
                       "%g lux leak to (%g, %g) under a wall %g thick, turned by %g and moved by %g",
                       probe_lux(p, dark), dark.x, dark.z, thickness, frame.turn.y, frame.at.x);
            if (maxd(fabs(lit.x), fabs(lit.z)) <= 1 - 2 * TEXEL)
                expect(fabs(probe_lux(p, lit) / lamp_lux(light, lit) - 1) < 0.01,
                       "%g lux, not %g, at (%g, %g) by a wall %g thick, turned by %g and moved by %g",
                       probe_lux(p, lit), lamp_lux(light, lit), lit.x, lit.z, thickness, frame.turn.y,
                       frame.at.x);
        }
}

/* So are the room's own walls, which the wall meets at a sharp angle and a blunt one. */
static void expect_dark_walls(const probe *p, pose frame, double thickness)
{
    dvec3 across = sub(floor_at(frame, 1, 0), frame.at);
    for (int i = 0; i < 4 * 200; i++) {
        double side = i & 1 ? 1 : -1, along = (i >> 2) * 0.01 - 0.995;
        dvec3 at = i & 2 ? XYZ(side, 0.7, along) : XYZ(along, 0.7, side);
        if (dot(sub(at, frame.at), across) > thickness + 1e-4)
            expect(probe_lux(p, at) < 1e-3,
                   "%g lux leak to (%g, %g) past a wall %g thick, turned by %g and moved by %g",
                   probe_lux(p, at), at.x, at.z, thickness, frame.turn.y, frame.at.x);
    }
}

static void no_wall_leaks_light_or_darkness(void **state)
{
    (void)state;
    for (size_t n = 0; n < 4 * POSES; n++) {
        pose frame = nth_pose(n / 4);
        double thickness = (double[]){0, 0, 0.3, 2 * breadth(frame)}[n % 4] * TEXEL;
        dvec3 light;
        probe p = probe_bake(divided_room(frame, thickness, n % 2 ? 1 : -1, &light), DIRECT);
        expect_sealed(&p, frame, thickness, 0, light);
        expect_dark_walls(&p, frame, thickness);
        probe_free(&p);
    }
}

/* Such a floor cannot be cut. A texel that both sides of a thin wall read takes the darker side's light. */
static void a_floor_with_coordinates_of_its_own_does_not_leak(void **state)
{
    (void)state;
    for (size_t n = 0; n < 2 * POSES; n++) {
        pose frame = nth_pose(n / 2);
        double reach = 2 * TEXEL * breadth(frame), thickness = n % 2 ? reach : 0;
        dvec3 light = add(floor_at(frame, -0.7, 0.1), XYZ(0, 1.2, 0));
        model *m = model_new();
        int floor = model_place(m, model_mesh(m), (pose){0});
        model_floor(m, ORIGIN, 2, 2);
        model_lightmap_uvs(m);
        model_place(m, model_mesh(m), frame);
        model_box(m, XYZ(0, 0, -1.5), XYZ(maxd(thickness, 1e-3), 1.5, 1.5));
        model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = light});
        probe p = probe_bake(m, DIRECT);
        size_t triangles = 0;
        for (size_t i = 0; i < p.triangles.count; i++) triangles += p.triangles.items[i].node == floor;
        assert_int_equal(triangles, 2);
        expect_sealed(&p, frame, maxd(thickness, 1e-3), reach - thickness, light);
        probe_free(&p);
    }
}

static void a_large_solid_leaves_no_dark_rim_on_such_a_floor(void **state)
{
    (void)state;
    for (size_t n = 0; n < POSES; n += 5) {
        model *m = model_new();
        model_place(m, model_mesh(m), (pose){0});
        model_floor(m, ORIGIN, 8, 8);
        model_lightmap_uvs(m);
        model_place(m, model_mesh(m), nth_pose(n));
        model_paint(m, ORIGIN);
        model_box(m, XYZ(-2, 0, -2), XYZ(2, 2, 2));
        model_light(m, SUN);
        probe p = probe_bake(m, COARSE);
        for (int i = -19; i <= 19; i++)
            expect_near(probe_lux(&p, floor_at(nth_pose(n), 2.001, 0.1 * i)), 1, 0.01);
        probe_free(&p);
    }
}

/* It is a single sheet, with only darkness under it. */
static void a_ramp_leaves_no_dark_rim_on_such_a_floor(void **state)
{
    (void)state;
    for (size_t n = 0; n < POSES; n += 5) {
        double height = 0.6 + 0.04 * (double)n;
        model *m = model_new();
        model_place(m, model_mesh(m), (pose){0});
        model_floor(m, ORIGIN, 4, 4);
        model_lightmap_uvs(m);
        model_place(m, model_mesh(m), nth_pose(n));
        model_quad(m, XYZ(0, 0, 1), XYZ(0, 0, -1), XYZ(-1, height, -1), XYZ(-1, height, 1));
        model_light(m, SUN);
        probe p = probe_bake(m, DIRECT);
        for (int i = -8; i <= 8; i++)
            expect_near(probe_lux(&p, floor_at(nth_pose(n), 0.002, 0.1 * i)), 1, 0.01);
        probe_free(&p);
    }
}

static void no_wall_leaks_with_bounces(void **state)
{
    (void)state;
    const size_t poses[] = {2, 11, 13, 16, 21}; /* in 2 and 16 the wall runs through texels' centres */
    for (size_t n = 0; n < 3 * COUNT_OF(poses); n++) {
        pose frame = nth_pose(poses[n / 3]);
        double thickness = (double[]){0, 0.3, 2 * breadth(frame)}[n % 3] * TEXEL;
        dvec3 light;
        probe p = probe_bake(divided_room(frame, thickness, 1, &light), COARSE);
        double lit = probe_lux(&p, floor_at(frame, -0.2, 0));
        for (int i = 0; i < 3 * 17; i++) {
            dvec3 at = floor_at(frame, thickness + 1e-4 + i % 3 * TEXEL, i / 3.0 * 0.1 - 0.8);
            expect_near(probe_lux(&p, at) / lit, 0, 1e-4);
        }
        probe_free(&p);
    }
}

static void a_lamplit_hut_under_a_bright_sky_has_no_dark_rim(void **state)
{
    (void)state;
    for (size_t n = 1; n < POSES; n += 6) {
        pose frame = nth_pose(n);
        dvec3 light = XYZ(0, 1, 0);
        model *m = model_new();
        model_place(m, model_mesh(m), (pose){0});
        model_floor(m, ORIGIN, 2, 2);
        model_place(m, model_mesh(m), frame);
        model_room(m, XYZ(-0.5, -0.1, -0.5), XYZ(0.5, 1.1, 0.5));
        model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = light});
        probe p = probe_bake(m, (probe_options){.texel_size = TEXEL, .bounces = GIVEN(0), .sky = 1000});
        for (int i = -30; i <= 30; i++) {
            dvec3 at = floor_at(frame, 0.499, i * 0.013);
            expect_near(probe_lux(&p, at) / lamp_lux(light, at), 1, 0.02);
        }
        probe_free(&p);
    }
}

/* A wall of blocks in two courses, with a skirting board along half of it. From inside each, the faces of the
 * others look like a room. */
static void solids_that_touch_leave_no_dark_specks(void **state)
{
    (void)state;
    for (size_t n = 0; n < POSES; n++) {
        pose frame = nth_pose(n);
        model *m = model_new();
        model_place(m, model_mesh(m), (pose){0});
        model_floor(m, ORIGIN, 3, 3);
        model_place(m, model_mesh(m), frame);
        for (int i = -2; i < 2; i++) model_box(m, XYZ(0, 0, i * 0.4), XYZ(0.6, 0.3, (i + 1) * 0.4));
        model_box(m, XYZ(0, 0.3, -0.8), XYZ(0.6, 0.6, 0.8));
        model_box(m, XYZ(-0.015, 0, 0), XYZ(0, 0.12, 0.8));
        model_light(m, SUN);
        probe p = probe_bake(m, DIRECT);
        for (int i = -140; i <= 140; i++) {
            double x = i & 1 ? 0.601 : -0.016, lux = probe_lux(&p, floor_at(frame, x, i * 0.005));
            expect(fabs(lux - 1) < 0.01, "%g lux at (%g, %g) in pose %zu", lux, x, i * 0.005, n);
        }
        probe_free(&p);
    }
}

/* One chart, shaped like a U, with a wall standing in its slot. */
static void a_floor_that_is_cut_around_a_wall_does_not_leak(void **state)
{
    (void)state;
    for (int n = 1; n <= 5; n++) {
        double slot = 0.45 * n * TEXEL, x[] = {-1.013, 0, slot, 1}, z[] = {-1, 0.8, 1};
        model *m = model_new();
        model_place(m, model_mesh(m), (pose){0});
        for (int i = 0; i < 3; i++)
            for (int j = i == 1; j < 2; j++)
                model_quad(m, XYZ(x[i], 0, z[j]), XYZ(x[i], 0, z[j + 1]), XYZ(x[i + 1], 0, z[j + 1]),
                           XYZ(x[i + 1], 0, z[j]));
        model_box(m, XYZ(0, 0, -1), XYZ(slot, 2, 0.8));
        model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {-0.5, 1, 0}});
        probe p = probe_bake(m, DIRECT);
        for (int i = -9; i <= 6; i++) expect_near(probe_lux(&p, XYZ(slot + 1e-4, 0, 0.1 * i)), 0, 1e-3);
        probe_free(&p);
    }
}

static void expect_lit_around(const probe *p, pose frame, double half_width, double half_depth)
{
    for (int i = -30; i <= 30; i++)
        for (int j = 0; j < 4 * 4; j++) {
            double along = i / 28.0, out = 1e-4 + (j >> 2) * 0.5 * TEXEL, sign = j & 1 ? 1 : -1;
            dvec3 at = j & 2 ? floor_at(frame, sign * (half_width + out), along * half_depth)
                             : floor_at(frame, along * half_width, sign * (half_depth + out));
            expect(fabs(probe_lux(p, at) - 1) < 0.01, "%g lux at (%g, %g), turned by %g and moved by %g",
                   probe_lux(p, at), at.x, at.z, frame.turn.y, frame.at.x);
        }
}

/* It stands on the floor, sinks into it or hovers just over it; and its mesh is its own or shared. */
static void a_crate_leaves_no_dark_rim(void **state)
{
    (void)state;
    for (size_t n = 0; n < POSES; n++) {
        pose frame = nth_pose(n), placed = frame;
        placed.at.y = (double[]){0, -0.1, 0.002}[n % 3];
        model *m = model_new();
        model_place(m, model_mesh(m), (pose){0});
        model_floor(m, ORIGIN, 2, 2);
        int crate = model_mesh(m);
        model_box(m, XYZ(-0.31, 0, -0.225), XYZ(0.31, 0.4, 0.225));
        if (n % 5 == 0) placed.scale = XYZ(-1, 1, 1);
        model_place(m, crate, placed);
        if (n % 2) model_place(m, crate, (pose){.at = {3, 0, 0}});
        model_light(m, SUN);
        probe p = probe_bake(m, DIRECT);
        expect_lit_around(&p, frame, 0.31, 0.225);
        probe_free(&p);
    }
}

static void crates_that_overlap_or_touch_leave_no_dark_rim(void **state)
{
    (void)state;
    for (size_t n = 0; n < POSES; n++) {
        model *m = model_new();
        model_place(m, model_mesh(m), (pose){0});
        model_floor(m, ORIGIN, 2, 2);
        model_place(m, model_mesh(m), nth_pose(n));
        model_box(m, XYZ(-0.4, 0, -0.21), XYZ(n % 2 ? 0.13 : 0, 0.4, 0.21));
        model_box(m, XYZ(0, 0, -0.21), XYZ(0.4, 0.3, 0.21));
        model_light(m, SUN);

        probe p = probe_bake(m, DIRECT);
        expect_lit_around(&p, nth_pose(n), 0.4, 0.21);
        probe_free(&p);
    }
}

/* Nine tiles, each a node, turned by quarters so that their texels do not line up. */
static void tiles_are_lit_as_one_floor(void **state)
{
    (void)state;
    const dvec3 light = {0.2, 1, 0.1};
    for (int n = 0; n < 6; n++) {
        double side = (double[]){1, 0.83, 0.612}[n % 3];
        pose frame = {.turn = {0, 0.3 * n, 0}};
        model *m = model_new();
        for (int i = 0, mesh = 0; i < 9; i++) {
            if (i == 0 || n >= 3) mesh = model_mesh(m), model_floor(m, ORIGIN, side, side);
            int column = i % 3 - 1, row = i / 3 - 1;
            model_place(m, mesh,
                        (pose){.at = {column * side, 0, row * side}, .turn = {0, i * i * PI / 2, 0}});
        }
        model_wrap(m, frame);
        model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = light});
        probe p = probe_bake(m, COARSE);
        for (int i = 0; i < 4 * 200; i++) {
            double joint = i & 1 ? side / 2 : -side / 2,
                   along = ((i >> 2) / 199.0 - 0.5) * (3 * side - 3 * TEXEL), lux[2];
            for (int k = 0; k < 2; k++) {
                double across = joint + (k ? 1e-4 : -1e-4);
                dvec3 at = i & 2 ? floor_at(frame, across, along) : floor_at(frame, along, across);
                lux[k] = probe_lux(&p, at);
                expect(fabs(lux[k] / lamp_lux(light, at) - 1) < 0.01,
                       "%g lux, not %g, at %g along joint %d of floor %d", lux[k], lamp_lux(light, at), along,
                       i & 3, n);
            }
            expect_near(lux[0] / lux[1], 1, 0.005);
        }
        probe_free(&p);
    }
}

static void a_joint_under_a_wall_is_not_matched(void **state)
{
    (void)state;
    for (int n = 0; n < 3; n++) {
        double thickness = n * 1.5 * TEXEL;
        model *m = model_new();
        int tile = model_mesh(m);
        model_floor(m, ORIGIN, 1.02, 1.02);
        int lit = model_place(m, tile, (pose){.at = {-0.51, 0, 0}});
        int dark = model_place(m, tile, (pose){.at = {0.51, 0, 0}});
        model_place(m, model_mesh(m), (pose){0});
        if (n == 0) model_quad(m, XYZ(0, 0, -1), XYZ(0, 0, 1), XYZ(0, 2, 1), XYZ(0, 2, -1));
        if (n > 0) model_box(m, XYZ(0, 0, -1), XYZ(thickness, 2, 1));
        model_light(m, (lamp){LIGHT_SUN, .intensity = 1, .direction = {0.75, -1, 0}});
        probe p = probe_bake(m, DIRECT);
        expect_near(probe_range(&p, dark).most, 0, 1e-4);
        expect_near(probe_range(&p, lit).least, 0.8, 0.008);
        probe_free(&p);
    }
}

static void a_crease_stays_sharp(void **state)
{
    (void)state;
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(-0.5, 0, 0), 1, 1);
    int slope = model_place(m, model_mesh(m), (pose){.turn = {0, 0, -0.5}});
    model_floor(m, XYZ(0.5, 0, 0), 1, 1);
    model_light(m, SUN);
    probe p = probe_bake(m, COARSE);
    expect_near(probe_range(&p, slope).most, cos(0.5), 0.002);
    probe_free(&p);
}

/* The worst difference from a true sphere's light, over a ball of one metre's radius about the origin. */
static double ball_error(int sides, dvec3 to_sun, probe_options options)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_sphere(m, ORIGIN, 1, sides);
    model_light(m, (lamp){LIGHT_SUN, .intensity = 1, .direction = scale(to_sun, -1)});
    probe p = probe_bake(m, options);
    double worst = 0;
    uint64_t seed = 1;
    for (size_t i = 0; i < 20 * p.triangles.count; i++) {
        const dvec3 *corner = p.triangles.items[i / 20].world;
        double u = random_between(&seed, 0, 1), v = random_between(&seed, 0, 1 - u);
        dvec3 at = add(scale(corner[0], 1 - u - v), add(scale(corner[1], u), scale(corner[2], v)));
        worst = maxd(worst, fabs(probe_lux(&p, at) - maxd(dot(unit(at), to_sun), 0)));
    }
    probe_free(&p);
    return worst;
}

static void a_coarse_ball_has_a_round_terminator(void **state)
{
    (void)state;
    const dvec3 suns[] = {{0, 1, 0}, {1, 0, 0}, {0.3, 1, 0.5}, {-1, 0.4, 0.23}};
    expect(ball_error(8, unit(suns[2]), RAW) > 0.15, "the scene shows no fault");
    for (int sides = 8; sides <= 16; sides += 2)
        for (size_t i = 0; i < COUNT_OF(suns); i++)
            expect_near(ball_error(sides, unit(suns[i]), COARSE), 0, 0.02);
}

static void beams_shadow_maps_and_soft_lights_get_the_same_terminator(void **state)
{
    (void)state;
    const dvec3 to_sun = unit(XYZ(0.3, 1, 0.5));
    expect_near(ball_error(12, to_sun, (probe_options){.texel_size = TEXEL, .sun_angle = 4}), 0, 0.02);
    expect_near(ball_error(12, to_sun, (probe_options){.texel_size = TEXEL, .quality = GIVEN(QUALITY_EXACT)}),
                0, 0.02);
    expect_near(ball_error(48, to_sun, COARSE), 0, 0.02);
}

static void no_light_gets_through_a_smooth_wall(void **state)
{
    (void)state;
    for (int n = 0; n < 8; n++) {
        double lean = (n & 4 ? -0.2 : 0.2) * (1 + n % 4);
        const dvec3 corner[] = {{-1, 0, -1}, {-1, 0, 1}, {1, 0, 1}, {1, 0, -1}};
        dvec3 normal[4];
        for (int k = 0; k < 4; k++) normal[k] = unit(add(XYZ(0, 1.5, 0), scale(corner[k], lean)));
        model *m = model_new();
        int sheet = model_place(m, model_mesh(m), (pose){0});
        model_polygon(m, 4, corner, normal);
        int ball = model_place(m, model_mesh(m), (pose){.at = {0, -5, 0}});
        model_sphere(m, ORIGIN, 0.5, 8);
        model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {0.13 * n, -0.01, 0.3}, .range = 3});
        model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {0.49, -5, 0}, .range = 3});
        model_wrap(m, (pose){.turn = {0.4 * n, 0, 0.3}});
        probe p = probe_bake(m, COARSE);
        expect_near(probe_range(&p, sheet).most, 0, 1e-4);
        expect_near(probe_range(&p, ball).most, 0, 1e-4);
        probe_free(&p);
    }
}

/* Far more lamps than are looked at for any one face, and all but one of them shut away. */
static void the_nearest_of_many_lamps_gets_its_terminator(void **state)
{
    (void)state;
    probe p[2];
    for (int n = 0; n < 2; n++) {
        model *m = model_new();
        model_place(m, model_mesh(m), (pose){0});
        model_sphere(m, ORIGIN, 0.5, 8);
        model_place(m, model_mesh(m), (pose){0});
        model_box(m, XYZ(8, 0, 0), XYZ(9, 1, 1));
        for (int i = 0; i < 100 * n; i++)
            model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {8.1 + 0.008 * i, 0.5, 0.5}});
        model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {1, 3, 2}});
        p[n] = probe_bake(m, COARSE);
    }
    span alone = probe_content(&p[0], "lightmap-0.exr"), crowded = probe_content(&p[1], "lightmap-0.exr");
    expect(alone.size == crowded.size && memcmp(alone.data, crowded.data, alone.size) == 0,
           "a texel differs");
    probe_free(&p[0]);
    probe_free(&p[1]);
}

static void texels_that_need_nothing_stay_as_they_are(void **state)
{
    (void)state;
    probe p[2];
    for (int polish = 0; polish < 2; polish++) {
        model *m = model_floor_and_lamp();
        model_place(m, model_mesh(m), (pose){.turn = {0, 0.3, 0}});
        model_box(m, XYZ(0.3, 0.8, 0.2), XYZ(0.7, 1, 0.9));
        model_room(m, XYZ(3, 0, 0), XYZ(4.03, 1.01, 1.02));
        model_light(m, (lamp){LIGHT_POINT, .intensity = 5, .at = {3.5, 0.5, -0.5}});
        p[polish] = probe_bake(m, (probe_options){.texel_size = TEXEL, .no_polish = !polish});
    }
    span raw = probe_content(&p[0], "lightmap-0.exr"), polished = probe_content(&p[1], "lightmap-0.exr");
    expect(raw.size == polished.size && memcmp(raw.data, polished.data, raw.size) == 0, "a texel changed");
    probe_free(&p[0]);
    probe_free(&p[1]);
}

/* As in a game level: floor and ceiling run on behind the walls, which have no backs. */
static void a_wall_with_nothing_behind_it_leaves_no_dark_rim(void **state)
{
    (void)state;
    const dvec3 light = {0.1, 0.9, 0};
    for (size_t n = 0; n < POSES; n += 3) {
        model *m = model_new();
        model_place(m, model_mesh(m), (pose){0});
        model_floor(m, ORIGIN, 2, 2);
        model_place(m, model_mesh(m), (pose){.at = {0, 1, 0}, .turn = {PI, 0, 0}});
        model_floor(m, ORIGIN, 2, 2);
        model_place(m, model_mesh(m), nth_pose(n));
        model_room(m, XYZ(-0.5, -0.1, -0.5), XYZ(0.5, 1.1, 0.5));
        model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = light});
        probe p = probe_bake(m, DIRECT);
        for (int i = -10; i <= 10; i++) {
            dvec3 at = floor_at(nth_pose(n), 0.5 - 1e-4, 0.037 * i);
            expect_near(probe_lux(&p, at) / lamp_lux(light, at), 1, 0.01);
        }
        probe_free(&p);
    }
}

/* It is flush with one wall of a crate, along which the rays beside the next wall run into it. */
static void a_decal_hides_no_wall(void **state)
{
    (void)state;
    for (size_t n = 0; n < POSES; n += 3) {
        model *m = model_new();
        model_place(m, model_mesh(m), (pose){0});
        model_floor(m, ORIGIN, 2, 2);
        model_place(m, model_mesh(m), nth_pose(n));
        model_box(m, XYZ(0, 0, -0.4), XYZ(0.3, 0.4, 0.4));
        model_box(m, XYZ(-0.4, 0, -0.15), XYZ(0.2, 0.3, 0.15));
        model_quad(m, XYZ(-5e-5, 0, -0.4), XYZ(-5e-5, 0, 0.4), XYZ(-5e-5, 0.2, 0.4), XYZ(-5e-5, 0.2, -0.4));
        model_light(m, SUN);
        probe p = probe_bake(m, DIRECT);
        for (int i = 0; i < 20; i++) {
            expect_near(probe_lux(&p, floor_at(nth_pose(n), -2e-4 - 0.02 * i, 0.1501)), 1, 0.01);
            expect_near(probe_lux(&p, floor_at(nth_pose(n), -2e-4, 0.1501 + 0.012 * i)), 1, 0.01);
        }
        probe_free(&p);
    }
}

static void piping_on_a_cushion_is_no_wall(void **state)
{
    (void)state;
    const dvec3 corner[] = {{-1, 0, -1}, {-1, 0, 1}, {1, 0, 1}, {1, 0, -1}};
    dvec3 normal[4];
    for (int k = 0; k < 4; k++) normal[k] = unit(add(XYZ(0, 5, 0), corner[k]));
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_polygon(m, 4, corner, normal);
    model_quad(m, XYZ(0.01, 0, -1), XYZ(0.01, 0, 1), XYZ(0.01, 0.01, 1), XYZ(0.01, 0.01, -1));
    model_triangle(m, XYZ(0.15, 0.3, -2), XYZ(0.06, 0.3, 0), XYZ(0.15, 0.3, 2)); /* shades the next texels */
    model_light(m, SUN);
    probe p = probe_bake(m, COARSE);
    expect_near(probe_lux(&p, XYZ(0.025, 0, 0)), 1, 0.01);
    probe_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_wall_leaks_light_or_darkness),
        cmocka_unit_test(a_floor_with_coordinates_of_its_own_does_not_leak),
        cmocka_unit_test(a_large_solid_leaves_no_dark_rim_on_such_a_floor),
        cmocka_unit_test(a_ramp_leaves_no_dark_rim_on_such_a_floor),
        cmocka_unit_test(no_wall_leaks_with_bounces),
        cmocka_unit_test(a_lamplit_hut_under_a_bright_sky_has_no_dark_rim),
        cmocka_unit_test(solids_that_touch_leave_no_dark_specks),

        cmocka_unit_test(a_floor_that_is_cut_around_a_wall_does_not_leak),
        cmocka_unit_test(a_crate_leaves_no_dark_rim),
        cmocka_unit_test(crates_that_overlap_or_touch_leave_no_dark_rim),
        cmocka_unit_test(tiles_are_lit_as_one_floor),
        cmocka_unit_test(a_joint_under_a_wall_is_not_matched),
        cmocka_unit_test(a_crease_stays_sharp),
        cmocka_unit_test(a_coarse_ball_has_a_round_terminator),
        cmocka_unit_test(beams_shadow_maps_and_soft_lights_get_the_same_terminator),
        cmocka_unit_test(no_light_gets_through_a_smooth_wall),
        cmocka_unit_test(the_nearest_of_many_lamps_gets_its_terminator),
        cmocka_unit_test(texels_that_need_nothing_stay_as_they_are),
        cmocka_unit_test(a_wall_with_nothing_behind_it_leaves_no_dark_rim),
        cmocka_unit_test(piping_on_a_cushion_is_no_wall),
        cmocka_unit_test(a_decal_hides_no_wall),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
