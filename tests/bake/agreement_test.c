/* A light gives one answer, whichever part of the baker lights the point: a large surface's texel, a prop's,
 * a vertex, or the repair of a terminator. AGREEMENT_SEEDS=N tries N random scenes of each sort. */
#include "core/base/scramble.h"
#include "tests/support/panel_lux.h"
#include "tests/support/probe.h"
#include "tests/support/test.h"

#define ORIGIN XYZ(0, 0, 0)
#define UP XYZ(0, 1, 0)
#define DEGREE (PI / 180)
#define DIRECT ((probe_options){.texel_size = 0.05, .bounces = GIVEN(0)})
#define PROP "{'bake_detail': true}"
#define UNLIT "{'bake_receive_light': false}"

/* As in cases_test.c: within 1%, or a ten-thousandth of what the light gives head on. */
#define SHARE 0.01
#define DARK 1e-4

static int start_object(model *m) { return model_place(m, model_mesh(m), (pose){0}); }

/* What stands for the cosine towards a light's centre when the light is a disc, the sine of whose angular
 * radius is given: a sum over the part of it that is above the horizon. */
static double disc_cosine(double cosine, double sine)
{
    enum { STEPS = 100 };
    if (fabs(cosine) >= sine) return maxd(cosine, 0);
    double depth = 1 - sqrt(1 - sine * sine), tilt = sqrt(1 - cosine * cosine), sum = 0;
    for (int i = 0; i < STEPS; i++) {
        double along = 1 - depth * (i + 0.5) / STEPS, aside = sqrt(1 - along * along);
        for (int k = 0; k < STEPS; k++)
            sum += maxd(along * cosine + aside * tilt * cos(PI * (k + 0.5) / STEPS), 0);
    }
    return 2 * depth / (sine * sine) * sum / (STEPS * STEPS);
}

/* Single cases ------------------------------------------------------------------------------------------- */

/* The sun's centre is 1 degree below the face, so four tenths of its disc light it and the repair of
 * terminators adds the rest. To the leaning normals all of the disc is up, at 29 degrees. */
static void a_wide_sun_on_a_faces_horizon_counts_once(void **state)
{
    (void)state;
    const dvec3 n = {sin(30 * DEGREE), cos(30 * DEGREE), 0};
    model *m = model_new();
    start_object(m);
    model_polygon(m, 4, (dvec3[]){{-0.3, 0, -0.3}, {-0.3, 0, 0.3}, {0.3, 0, 0.3}, {0.3, 0, -0.3}},
                  (dvec3[]){n, n, n, n});
    int sun = model_light(m, (lamp){LIGHT_SUN, .intensity = 1, .direction = {-cos(DEGREE), sin(DEGREE), 0}});
    model_extras(m, sun, "{'bake_angle': 10}");
    probe p = probe_bake(m, DIRECT);
    /* The two parts may be told apart by a dozen points of the disc, which is a step of 8%. */
    expect_near(probe_lux(&p, ORIGIN), sin(29 * DEGREE), sin(29 * DEGREE) / 12);
    probe_free(&p);
}

static const dvec3 over_the_ball = {1, 3, 2};

static model *coarse_ball_and_lamp(void)
{
    model *m = model_new();
    start_object(m);
    model_sphere(m, ORIGIN, 1, 8);
    int light = model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = over_the_ball});
    model_extras(m, light, "{'bake_radius': 0.1}");
    return m;
}

/* `m` is that scene and something more, which must change nothing on the ball. */
static void expect_the_same_ball(model *m)
{
    probe plain = probe_bake(coarse_ball_and_lamp(), DIRECT), p = probe_bake(m, DIRECT);
    double brightest = probe_range(&plain, 0).most;
    uint64_t seed = 1;
    for (size_t i = 0; i < 12 * plain.triangles.count; i++) {
        const dvec3 *corner = plain.triangles.items[i / 12].world;
        double u = random_between(&seed, 0, 1), v = random_between(&seed, 0, 1 - u);
        dvec3 at = add(scale(corner[0], 1 - u - v), add(scale(corner[1], u), scale(corner[2], v)));
        double wanted = probe_lux(&plain, at);
        expect_near(probe_lux(&p, at), wanted, SHARE * wanted + DARK * brightest);
    }
    probe_free(&plain);
    probe_free(&p);
}

static void a_bulb_inside_the_radius_leaves_a_terminator_alone(void **state)
{
    (void)state;
    model *m = coarse_ball_and_lamp();
    model_extras(m, start_object(m), UNLIT);
    model_sphere(m, over_the_ball, 0.03, 6);
    expect_the_same_ball(m);
}

/* But for their range they would be the 32 brightest, which is as many as a face looks at. */
static void lamps_out_of_range_leave_a_terminator_alone(void **state)
{
    (void)state;
    model *m = coarse_ball_and_lamp();
    for (int i = 0; i < 32; i++)
        model_light(m, (lamp){LIGHT_POINT, .intensity = 1000, .at = {6, 0.01 * i, 0}, .range = 0.5});
    expect_the_same_ball(m);
}

static void glass_inside_the_radius_dims_nothing(void **state)
{
    (void)state;
    model *m = model_new();
    start_object(m);
    model_floor(m, ORIGIN, 1, 1);
    model_extras(m, start_object(m), UNLIT);
    model_material(m, "{'alphaMode': 'BLEND', 'pbrMetallicRoughness': {'baseColorFactor': [1, 1, 1, 0.5]}}");
    model_sphere(m, XYZ(0, 2, 0), 0.18, 8);
    int light = model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {0, 2, 0}});
    model_extras(m, light, "{'bake_radius': 0.2}");
    probe p = probe_bake(m, DIRECT);
    expect_near(probe_lux(&p, ORIGIN), 25, SHARE * 25);
    probe_free(&p);
}

/* On the floor the ramp runs from 0.94 m to 1.15 m, however large the lamp. */
static void a_wide_spots_cone_is_taken_from_its_centre_on_a_prop(void **state)
{
    (void)state;
    model *m = model_new();
    model_extras(m, start_object(m), PROP);
    model_floor(m, XYZ(1, 0, 0), 1, 1);
    int light =
        model_light(m, (lamp){LIGHT_SPOT, .intensity = 100, .at = {0, 2, 0}, .inner = 0.44, .outer = PI / 6});
    model_extras(m, light, "{'bake_radius': 0.4}");
    probe p = probe_bake(m, DIRECT);
    double inside = 100 * 2 / pow(hypot(2, 0.8), 3);
    expect_near(probe_lux(&p, XYZ(0.8, 0, 0)), inside, SHARE * inside);
    expect_near(probe_lux(&p, XYZ(1.3, 0, 0)), 0, DARK * inside);
    probe_free(&p);
}

static void a_lamp_that_is_half_set_lights_vertices_as_it_does_texels(void **state)
{
    (void)state;
    const dvec3 centre = {1, -0.001, 0};
    model *m = model_new();
    start_object(m);
    model_floor(m, ORIGIN, 0.4, 0.4);
    int prop = start_object(m);
    model_extras(m, prop, PROP);
    model_floor(m, XYZ(2, 0, 0), 0.01, 0.01);
    model_extras(m, model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = centre}),
                 "{'bake_radius': 0.5}");
    probe p =
        probe_bake(m, (probe_options){.texel_size = 0.05, .bounces = GIVEN(0), .detail_lighting = "vertex"});

    double wanted = 100 * disc_cosine(centre.y, 0.5);
    expect_near(probe_lux(&p, ORIGIN), wanted, SHARE * wanted);
    lit_vertices lit = probe_vertices(&p, prop);
    assert_true(lit.count > 0);
    for (size_t i = 0; i < lit.count; i++) {
        double distance = length(sub(centre, lit.items[i].at));
        wanted = 100 / (distance * distance) * disc_cosine(centre.y / distance, 0.5 / distance);
        expect_near(lit.items[i].color.y, wanted, SHARE * wanted);
    }
    array_free(&lit);
    probe_free(&p);
}

/* Both look down at a sunlit floor, but what casts no shadow does not reflect either. */
static void a_shadowless_floor_reflects_onto_neither_texels_nor_vertices(void **state)
{
    (void)state;
    const pose overhead = {.at = {0, 1, 0}, .turn = {PI, 0, 0}};
    model *m = model_new();
    int ceiling = model_place(m, model_mesh(m), overhead);
    model_floor(m, ORIGIN, 0.2, 0.2);
    int prop = model_place(m, model_mesh(m), overhead);
    model_extras(m, prop, PROP);
    model_floor(m, XYZ(0.3, 0, 0), 0.01, 0.01);
    model_extras(m, start_object(m), "{'bake_cast_shadow': false}");
    model_floor(m, ORIGIN, 2, 2);
    model_light(m, (lamp){LIGHT_SUN, .intensity = 100});
    probe p = probe_bake(m, (probe_options){.texel_size = 0.1, .detail_lighting = "vertex"});
    expect_near(probe_lux(&p, XYZ(-0.7, 0, 0)), 100, SHARE * 100);
    expect_near(probe_range(&p, ceiling).most, 0, DARK * 100);
    expect_near(probe_most_at_vertices(&p, prop), 0, DARK * 100);
    probe_free(&p);
}

/* Any light ---------------------------------------------------------------------------------------------- */

/* The point is the middle of a square's middle texel. Lamps are 50 texels away or more, so the mean over
 * that texel is within half of SHARE of the light at the point, even on a spot's ramp. */
#define TEXEL 0.03
#define HALF_SIDE (4.5 * TEXEL)
#define HEAD_ON 100 /* lux at the point, but for the range and the cone */

typedef enum { POINT, RANGED_POINT, SPOT, SUN, RECTANGLE, DISC, KINDS } trial_kind;
typedef enum { NO_SIZE, SMALL, LARGE, SIZES } trial_size;
typedef enum { HIGH = 0, LOW = 1, BEHIND_GLASS = 2, VIEWS = 4 } trial_view; /* bits */
typedef enum { AS_TEXEL, AS_PROP, AS_VERTEX, RECEIVERS } receiver;

typedef struct {
    dvec3 at, face, normal; /* the last is the one that shades */
    dvec3 to_light;         /* a unit vector */
    double distance;        /* to a lamp; for a sun, twice that to the glass */
    double sine;            /* of the light's angular radius */
    lamp light;
    bool has_glass;
    dvec3 wanted;
} trial;

static const dvec3 tint = {0.8, 0.4, 0.2};
#define TINTED_GLASS                                                                                         \
    "{'pbrMetallicRoughness': {'baseColorFactor': [1, 0.5, 0.25, 1], 'metallicFactor': 0},"                  \
    " 'extensions': {'KHR_materials_transmission': {'transmissionFactor': 0.8}}}"

/* A unit vector whose cosine with `axis` is given. */
static dvec3 any_around(uint64_t *seed, dvec3 axis, double cosine)
{
    double turn = random_between(seed, 0, 2 * PI), sine = sqrt(1 - cosine * cosine);
    dvec3 u = perpendicular(axis), v = cross(axis, u);
    return add(scale(axis, cosine), add(scale(u, sine * cos(turn)), scale(v, sine * sin(turn))));
}

/* A panel that gives HEAD_ON from afar, and is turned up to 50 degrees from the point. A rectangle is up to
 * 20 times as wide as it is high. */
static void choose_panel(uint64_t *seed, trial_kind kind, trial *t)
{
    double side = 2 * maxd(t->sine, 1e-3) * t->distance, facing = random_between(seed, 0.64, 1);
    t->light.kind = kind == DISC ? LIGHT_DISC : LIGHT_RECT;
    t->light.size = (dvec2){side, kind == DISC ? side : side / random_between(seed, 1, 20)};
    t->light.intensity /= t->light.size.x * t->light.size.y * (kind == DISC ? PI / 4 : 1) * facing;
    t->light.direction = any_around(seed, t->light.direction, facing);
}

/* Makes the trial's light, and returns the share of it that its range or its cone leaves at the point. */
static double choose_light(uint64_t *seed, trial_kind kind, trial *t)
{
    t->light = (lamp){LIGHT_POINT, .intensity = HEAD_ON * t->distance * t->distance,
                      .at = add(t->at, scale(t->to_light, t->distance)), .direction = scale(t->to_light, -1),
                      .color = {0.5, 1, 0.75}};
    if (kind == SUN) t->light.kind = LIGHT_SUN, t->light.intensity = HEAD_ON;
    if (kind >= RECTANGLE) choose_panel(seed, kind, t);
    if (kind == RANGED_POINT) {
        double reached = random_between(seed, 0.5, 0.9);
        t->light.range = t->distance / reached;
        return 1 - pow(reached, 4);
    }
    if (kind != SPOT) return 1;
    double inner = random_between(seed, 0.1, 0.5), outer = inner + random_between(seed, 0.4, 0.8);
    double ramp = random_between(seed, 0.35, 0.85);
    t->light.kind = LIGHT_SPOT, t->light.inner = inner, t->light.outer = outer;
    t->light.direction = any_around(seed, t->light.direction, cos(outer) + ramp * (cos(inner) - cos(outer)));
    return ramp * ramp;
}

static trial any_trial(uint64_t *seed, trial_kind kind, trial_size size, int view)
{
    trial t = {.at = random_vector(seed, 5), .has_glass = view & BEHIND_GLASS};
    t.face = t.normal = any_around(seed, UP, random_between(seed, -1, 1));
    t.distance = random_between(seed, 50 * TEXEL, 100 * TEXEL);
    if (size == SMALL) t.sine = random_between(seed, 0.01, 0.03);
    if (size == LARGE) t.sine = random_between(seed, 0.15, 0.3);

    /* A low light is cut by the horizon, or grazes if it has no size. A high one clears it, even for
     * normals that lean. */
    double height = random_between(seed, 0.6, 1);
    if (view & LOW)
        height = size == NO_SIZE ? random_between(seed, 0.02, 0.1) : t.sine * random_between(seed, -0.6, 0.6);
    else if (random_below(seed, 2))
        t.normal = any_around(seed, t.face, cos(0.2));
    t.to_light = any_around(seed, t.face, height);

    double share = choose_light(seed, kind, &t) * disc_cosine(dot(t.normal, t.to_light), t.sine);
    if (kind >= RECTANGLE) share = panel_lux(&t.light, t.at, t.normal, NULL) / HEAD_ON;
    t.wanted = scale(t.has_glass ? product(t.light.color, tint) : t.light.color, HEAD_ON * share);
    return t;
}

/* Four triangles, which meet in a vertex at the centre. */
static void add_square(model *m, dvec3 centre, dvec3 face, dvec3 normal, double half)
{
    dvec3 u = scale(perpendicular(face), half), v = cross(face, u);
    const dvec3 corner[] = {add(u, v), sub(v, u), scale(add(u, v), -1), sub(u, v)};
    for (int k = 0; k < 4; k++)
        model_polygon(m, 3, (dvec3[]){centre, add(centre, corner[k]), add(centre, corner[(k + 1) % 4])},
                      (dvec3[]){normal, normal, normal});
}

/* Node 0 has the point. */
static model *model_of(const trial *t, receiver as)
{
    model *m = model_new();
    start_object(m);
    add_square(m, t->at, t->face, t->normal, HALF_SIDE);
    if (as != AS_TEXEL) model_extras(m, 0, PROP);
    if (as == AS_VERTEX) { /* something must have texels */
        model_extras(m, start_object(m), "{'bake_cast_shadow': false}");
        model_floor(m, sub(t->at, t->face), TEXEL, TEXEL);
    }
    if (t->has_glass) { /* halfway, clear of the square and the lamp, and hiding all of the light */
        model_extras(m, start_object(m), UNLIT);
        model_material(m, TINTED_GLASS);
        add_square(m, add(t->at, scale(t->to_light, t->distance / 2)), t->to_light, t->to_light,
                   t->distance / 2);
    }
    model_light(m, t->light);
    return m;
}

static dvec3 light_at_point(const trial *t, receiver as, shadow_quality quality)
{
    probe p =
        probe_bake(model_of(t, as), (probe_options){.texel_size = TEXEL,
                                                    .quality = GIVEN(quality),
                                                    .bounces = GIVEN(0),
                                                    .light_radius = t->sine * t->distance,
                                                    .sun_angle = 2 * asin(t->sine) / DEGREE,
                                                    .detail_lighting = as == AS_VERTEX ? "vertex" : NULL});
    lit_vertices lit = probe_vertices(&p, 0);
    assert_int_equal(lit.count > 0, as == AS_VERTEX);
    size_t i = 0;
    while (i < lit.count && length(sub(lit.items[i].at, t->at)) > TEXEL) i++;
    dvec3 color = i < lit.count ? lit.items[i].color : probe_color(&p, t->at);
    array_free(&lit);
    probe_free(&p);
    return color;
}

static bool agree(dvec3 a, dvec3 b, dvec3 wanted)
{
    dvec3 off = magnitudes(sub(a, b));
    return off.x <= SHARE * wanted.x + DARK * HEAD_ON && off.y <= SHARE * wanted.y + DARK * HEAD_ON &&
           off.z <= SHARE * wanted.z + DARK * HEAD_ON;
}

/* Prints what is wrong, if anything is. */
static bool trial_holds(long seed, trial_kind kind, trial_size size, int view, shadow_quality quality)
{
    static const char *const kinds[] = {"point", "ranged point", "spot", "sun", "rectangle", "disc"},
                             *const sizes[] = {"no size", "small", "large"},
                             *const views[] = {"high", "low", "high, behind glass", "low, behind glass"};
    uint64_t state = scramble((((uint64_t)seed * VIEWS + (uint64_t)view) * SIZES + size) * KINDS + kind);
    trial t = any_trial(&state, kind, size, view);

    dvec3 found[RECEIVERS];
    bool holds = true;
    for (receiver as = AS_TEXEL; as < RECEIVERS; as++) {
        found[as] = light_at_point(&t, as, quality);
        holds &= agree(found[as], t.wanted, t.wanted);
        for (receiver other = AS_TEXEL; other < as; other++)
            holds &= agree(found[as], found[other], t.wanted);
    }
    if (!holds)
        print_error("seed %ld, %s, %s, %s: green is %.4g on paper, %.4g as a texel, %.4g as a prop, %.4g as "
                    "a vertex\n",
                    seed, kinds[kind], sizes[size], views[view], t.wanted.y, found[AS_TEXEL].y,
                    found[AS_PROP].y, found[AS_VERTEX].y);
    return holds;
}

/* Previews are slow, so there each kind and size has only one of the views, in turn. */
static void expect_agreement(shadow_quality quality)
{
    int tried = 0, wrong = 0;
    for (long seed = 1; seed <= seed_count("AGREEMENT_SEEDS", 2); seed++)
        for (int kind = 0; kind < KINDS; kind++)
            for (int size = 0; size < SIZES; size++)
                for (int view = 0; view < VIEWS; view++) {
                    if (quality == QUALITY_PREVIEW && view != (seed + kind + size) % VIEWS) continue;
                    tried++, wrong += !trial_holds(seed, (trial_kind)kind, (trial_size)size, view, quality);
                }
    expect(wrong == 0, "%d of %d disagree", wrong, tried);
}

static void texels_props_and_vertices_agree_at_exact(void **state)
{
    (void)state;
    expect_agreement(QUALITY_EXACT);
}

static void texels_props_and_vertices_agree_at_standard(void **state)
{
    (void)state;
    expect_agreement(QUALITY_STANDARD);
}

static void texels_props_and_vertices_agree_at_preview(void **state)
{
    (void)state;
    expect_agreement(QUALITY_PREVIEW);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wide_sun_on_a_faces_horizon_counts_once),
        cmocka_unit_test(a_bulb_inside_the_radius_leaves_a_terminator_alone),
        cmocka_unit_test(lamps_out_of_range_leave_a_terminator_alone),
        cmocka_unit_test(glass_inside_the_radius_dims_nothing),
        cmocka_unit_test(a_wide_spots_cone_is_taken_from_its_centre_on_a_prop),
        cmocka_unit_test(a_lamp_that_is_half_set_lights_vertices_as_it_does_texels),
        cmocka_unit_test(a_shadowless_floor_reflects_onto_neither_texels_nor_vertices),
        cmocka_unit_test(texels_props_and_vertices_agree_at_exact),
        cmocka_unit_test(texels_props_and_vertices_agree_at_standard),
        cmocka_unit_test(texels_props_and_vertices_agree_at_preview),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
