/* Decals: sheets that lie on a surface cast no shadow on it, and open no leak. */
#include "tests/support/picture.h"
#include "tests/support/probe.h"
#include "tests/support/test.h"

#define ORIGIN XYZ(0, 0, 0)
#define UP XYZ(0, 1, 0)
#define COARSE ((probe_options){.texel_size = 0.1})
#define SUN ((lamp){LIGHT_SUN, .intensity = 1})
#define SLANTED_SUN ((lamp){LIGHT_SUN, .intensity = 1, .direction = {0.8, -0.6, 0}})

#define OPAQUE "{}"
#define TWO_SIDED "{'doubleSided': true}"
#define BLENDED "{'alphaMode': 'BLEND', 'pbrMetallicRoughness': {'baseColorFactor': [1, 1, 1, 0.5]}}"
#define TWO_SIDED_BLENDED                                                                                    \
    "{'doubleSided': true, 'alphaMode': 'BLEND', 'pbrMetallicRoughness': {'baseColorFactor': [1, 1, 1, "     \
    "0.5]}}"
#define CUT_OUT "{'alphaMode': 'MASK', 'pbrMetallicRoughness': {'baseColorTexture': {'index': 0}}}"
#define BLACK "{'pbrMetallicRoughness': {'baseColorFactor': [0, 0, 0, 1]}}"

/* Its texture is opaque in the west and clear in the east. */
static model *model_with_mask(void)
{
    model *m = model_new();
    model_texture(m, picture_png((bitmap){2, 1, (rgba8[]){{255, 255, 255, 255}, {0, 0, 0, 0}}}));
    return m;
}

/* A level rectangle, as a node of its own. With a negative width it faces down. */
static int add_sheet(model *m, const char *material, dvec3 centre, double width, double depth)
{
    int node = model_place(m, model_mesh(m), (pose){0});
    model_material(m, material);
    model_floor(m, centre, width, depth);
    return node;
}

static void expect_even(const probe *p, int node, double lux, double tolerance, int trial)
{
    lux_range r = probe_range(p, node);
    expect(fabs(r.least - lux) <= tolerance && fabs(r.most - lux) <= tolerance,
           "node %d of scene %d has from %g to %g lux, not %g", node, trial, r.least, r.most, lux);
}

static void a_decal_casts_no_shadow_and_is_lit(void **state)
{
    (void)state;
    const char *const materials[] = {OPAQUE, TWO_SIDED, BLENDED, CUT_OUT};
    for (int n = 0; n < 4 * 3 * 3; n++) {
        model *m = model_with_mask();
        int floor = add_sheet(m, OPAQUE, ORIGIN, 2, 2);
        double height = (double[]){3e-4, 2e-3, 5e-3}[n / 4 % 3];
        int decal = add_sheet(m, materials[n % 4], XYZ(0, height, 0), 0.67, 0.9);
        model_light(m, SLANTED_SUN);
        model_wrap(m, (pose){.turn = {0.5 * n, 0.2 * n, 0}, .scale = {n % 5 ? 1 : -1, 1, 1}});
        probe p = probe_bake(m, (probe_options){.texel_size = 0.1, .quality = GIVEN(n / 12)});
        expect_even(&p, floor, 0.6, 0.003, n);
        expect_even(&p, decal, 0.6, 0.003, n);
        probe_free(&p);
    }
}

static void a_sheet_that_hovers_or_is_told_to_casts_its_shadow(void **state)
{
    (void)state;
    for (int n = 0; n < 2; n++) {
        model *m = model_new();
        add_sheet(m, OPAQUE, ORIGIN, 2, 2);
        int sheet = add_sheet(m, BLENDED, XYZ(0, n ? 0.002 : 0.008, 0), 1, 1);
        if (n) model_extras(m, sheet, "{'bake_cast_shadow': true}");
        model_light(m, SUN);
        probe p = probe_bake(m, (probe_options){.texel_size = 0.1, .bounces = GIVEN(0)});
        expect_near(probe_lux_from(&p, ORIGIN, UP, 0), 0.5, 0.005);
        probe_free(&p);
    }
}

/* The same room, bare and with a stack of decals that have the floor's colour. */
static void decals_keep_out_no_lamp_sky_or_bounce(void **state)
{
    (void)state;
    probe p[2];
    for (int n = 0; n < 2; n++) {
        model *m = model_new();
        add_sheet(m, OPAQUE, ORIGIN, 2, 2);
        model_place(m, model_mesh(m), (pose){0});
        model_box(m, XYZ(0.9, 0, -1), XYZ(1, 1, 1));
        for (int i = 1; i <= 3 * n; i++)
            add_sheet(m, i == 2 ? OPAQUE : BLENDED, XYZ(0, 0.004 * i, 0), 1.2 - 0.2 * i, 1);
        model_light(m, (lamp){LIGHT_POINT, .intensity = 1, .at = {0.5, 1, 0}});
        p[n] = probe_bake(
            m,
            (probe_options){.texel_size = 0.1, .sky = 0.3, .indirect_quality = "high", .light_radius = 0.1});
    }
    for (int i = -8; i <= 8; i++) {
        dvec3 on_floor = {0.1 * i, 0, 0.05}, on_wall = {0.9, 0.5 + 0.05 * i, 0};
        expect_near(probe_lux_from(&p[1], on_floor, UP, 0) / probe_lux(&p[0], on_floor), 1, 0.02);
        expect_near(probe_lux(&p[1], on_wall) / probe_lux(&p[0], on_wall), 1, 0.03);
    }
    probe_free(&p[0]);
    probe_free(&p[1]);
}

/* What a black ceiling gets from a floor of one material, with a decal of another all over it or none. */
static double ceiling_lux(const char *floor, const char *decal, bool faces_down)
{
    model *m = model_new();
    add_sheet(m, floor, ORIGIN, 2.01, 2.01);
    if (decal) add_sheet(m, decal, XYZ(0, 0.002, 0), faces_down ? -2 : 2, 2);
    add_sheet(m, BLACK, XYZ(0, 1, 0), -0.3, 0.3);
    model_light(m, SLANTED_SUN);
    probe p = probe_bake(m, (probe_options){.texel_size = 0.1, .indirect_quality = "high"});
    double lux = probe_lux(&p, XYZ(0, 1, 0));
    probe_free(&p);
    return lux;
}

static void a_decal_reflects_and_emits_for_its_surface(void **state)
{
    (void)state;
    const char *glowing =
        "{'emissiveFactor': [1, 1, 1], 'pbrMetallicRoughness': {'baseColorFactor': [0, 0, 0, 1]}}";
    double white = ceiling_lux(OPAQUE, NULL, false), glow = ceiling_lux(glowing, NULL, false);
    expect(white > 0.2 && glow > 1, "the ceiling has %g and %g lux", white, glow);
    expect_near(ceiling_lux(BLACK, OPAQUE, false) / white, 1, 0.03);
    expect_near(ceiling_lux(BLACK, TWO_SIDED, true) / white, 1, 0.03);
    expect_near(ceiling_lux(BLACK, BLENDED, false) / white, 0.5, 0.03);
    expect_near(ceiling_lux(OPAQUE, BLACK, false) / white, 0, 0.03);
    expect_near(ceiling_lux(BLACK, glowing, false) / glow, 1, 0.03);
    expect_near(ceiling_lux(glowing, BLACK, false) / glow, 0, 0.03);
}

/* One mesh has a floor, a decal on it and a canopy over it, in one primitive or in three. */
static void a_decal_may_be_part_of_a_mesh(void **state)
{
    (void)state;
    for (int n = 0; n < 4; n++) {
        model *m = model_new();
        int mesh = model_mesh(m);
        for (int i = 0; i < 3; i++) {
            if (n % 2) model_material(m, OPAQUE);
            double side = i == 1 ? 3 : 0.6;
            model_floor(m, (dvec3[]){{-0.7, 0.002, 0}, {0, 0, 0}, {0.7, 0.5, 0}}[i], side, side);
        }
        model_place(m, mesh, (pose){0});
        if (n >= 2) model_place(m, mesh, (pose){.at = {0, 0, 5}});
        model_light(m, SUN);
        probe p = probe_bake(m, (probe_options){.texel_size = 0.1, .bounces = GIVEN(0)});
        expect(p.triangles.count == (n >= 2 ? 12 : 6), "scene.glb has %zu triangles", p.triangles.count);
        expect_near(probe_lux(&p, XYZ(-0.7, 0, 0)), 1, 0.003);
        expect_near(probe_lux(&p, XYZ(-0.7, 0.002, 0)), 1, 0.003);
        expect_near(probe_lux(&p, XYZ(0.7, 0, 0)), 0, 0.003);
        probe_free(&p);
    }
}

/* A mesh of two sheets, placed so that both, one or neither of them lies on the floor. */
static void each_instance_is_judged_where_it_is(void **state)
{
    (void)state;
    for (int n = 0; n < 2; n++) {
        model *m = model_new();
        add_sheet(m, OPAQUE, ORIGIN, 2, 4);
        add_sheet(m, OPAQUE, XYZ(2, -1, 0), 2, 4);
        int mesh = model_mesh(m);
        model_floor(m, XYZ(-0.5, 0, 0), 0.6, 0.6);
        model_floor(m, XYZ(0.5, 0, 0), 0.6, 0.6);
        const vec3 places[] = {{0, 0.002f, -1}, {1, 0.002f, 0}, {0, 0.3f, 1}};
        for (int i = 0; n == 0 && i < 3; i++) model_place(m, mesh, (pose){.at = widen(places[i])});
        if (n == 1) model_multiply(m, model_place(m, mesh, (pose){0}), 3, places);
        model_light(m, SUN);
        probe p = probe_bake(m, (probe_options){.texel_size = 0.1, .bounces = GIVEN(0)});
        expect_near(probe_lux_from(&p, XYZ(-0.5, 0, -1), UP, 0), 1, 0.003);
        expect_near(probe_lux_from(&p, XYZ(0.5, 0, -1), UP, 0), 1, 0.003);
        expect_near(probe_lux_from(&p, XYZ(0.5, 0, 0), UP, 0), 1, 0.003);
        expect_near(probe_lux_from(&p, XYZ(1.5, -1, 0), UP, 1), 0, 0.003);
        expect_near(probe_lux_from(&p, XYZ(0.5, 0, 1), UP, 0), 0, 0.003);
        probe_free(&p);
    }
}

static dvec3 on_column(double angle, double radius, double height)
{
    return XYZ(radius * sin(angle), height, radius * cos(angle));
}

/* Its facets are not the column's. */
static void a_decal_follows_a_column(void **state)
{
    (void)state;
    probe p[2];
    for (int n = 0; n < 2; n++) {
        model *m = model_new();
        model_place(m, model_mesh(m), (pose){0});
        model_lathe(m, ORIGIN, 2, (dvec2[]){{0.5, 0}, {0.5, 1}}, 48);
        if (n) model_place(m, model_mesh(m), (pose){0}), model_material(m, BLENDED);
        for (int i = -4; n && i < 4; i++)
            model_quad(m, on_column(0.17 * i, 0.503, 0.2), on_column(0.17 * (i + 1), 0.503, 0.2),
                       on_column(0.17 * (i + 1), 0.503, 0.8), on_column(0.17 * i, 0.503, 0.8));
        model_light(m, (lamp){LIGHT_SUN, .intensity = 1, .direction = {0, 0, -1}});
        p[n] = probe_bake(m, COARSE);
    }
    for (int i = -6; i <= 6; i++) {
        dvec3 at = on_column(i * PI / 24, 0.5, 0.5);
        expect_near(probe_lux(&p[1], at), probe_lux(&p[0], at), 0.005);
    }
    probe_free(&p[0]);
    probe_free(&p[1]);
}

/* A sheet lies on a ledge from x = -0.5 to 0, over a crack in it, and reaches on over the ground 1 m below.
 */
static void only_the_part_that_overhangs_casts_a_shadow(void **state)
{
    (void)state;
    const char *const materials[] = {OPAQUE, BLENDED, CUT_OUT, TWO_SIDED_BLENDED}, *const sides[] = {
                                                                                       "auto", "brighter"};
    for (int n = 0; n < 4 * 3 * 2; n++) {
        model *m = model_with_mask();
        int ledge = add_sheet(m, OPAQUE, XYZ(-0.5, 0, -0.501), 1, 1);
        add_sheet(m, OPAQUE, XYZ(-0.5, 0, 0.501), 1, 1);
        int ground = add_sheet(m, OPAQUE, XYZ(0, -1, 0), 3, 2);
        bool faces_down = n % 4 == 3, is_blended = n % 2;
        int sheet = add_sheet(m, materials[n % 4], XYZ(0.2, 0.003, 0), faces_down ? -1.466 : 1.466, 1.2);
        model_light(m, SUN);
        probe p = probe_bake(m, (probe_options){.texel_size = 0.05,
                                                .bounces = GIVEN(0),
                                                .quality = GIVEN(n / 4 % 3),
                                                .double_sided = sides[n / 12]});
        for (int i = 0; i < 20; i++) {
            dvec3 at = {-0.534 + (n % 4 ? 0.024 : -0.01) * i, 0, -0.45 + 0.015 * i};
            expect(fabs(probe_lux_from(&p, at, UP, ledge) - 1) < 0.02, "%g lux at %g in scene %d",
                   probe_lux_from(&p, at, UP, ledge), at.x, n);
        }
        expect_near(probe_lux_from(&p, XYZ(0.09, -1, -0.3), UP, ground), is_blended ? 0.5 : 0, 0.01);
        expect_near(probe_lux_from(&p, XYZ(0.09, -1, 0.3), UP, ground), is_blended ? 0.5 : 0, 0.01);
        expect_near(probe_lux_from(&p, XYZ(-0.2, 0.003, 0.3), UP, sheet), 1, 0.01);
        probe_free(&p);
    }
}

static void a_stain_that_overhangs_keeps_out_the_sky_only_there(void **state)
{
    (void)state;
    model *m = model_new();
    add_sheet(m, BLACK, XYZ(-2, 0, 0), 4, 4);
    add_sheet(m, BLACK, XYZ(2, -0.05, 0), 1, 1);
    add_sheet(m, BLENDED, XYZ(0, 0.003, 0), 7, 3.8);
    probe p = probe_bake(m, (probe_options){.texel_size = 0.1, .sky = 1 / PI, .indirect_quality = "high"});
    expect_near(probe_lux_from(&p, XYZ(-2, 0, 0), UP, 0), 1, 0.02);
    expect_near(probe_lux_from(&p, XYZ(2, -0.05, 0), UP, 1), 0.5, 0.02);
    probe_free(&p);
}

/* Leaks -------------------------------------------------------------------------------------------------- */

enum {
    OVER_A_HOLE,
    OVER_A_CRACK,
    BACK_TO_BACK,
    FACE_TO_FACE,
    OVERLAPPING,
    THIN_BOX,
    ON_A_PLATE,
    OVER_GLASS,
    ROOFS
};

/* Each covers all from -1 to 1, at a height of 1 m or just over. */
static void add_roof(model *m, int roof, const char *material)
{
    const double top = 1.003, half_gap = roof == OVER_A_HOLE ? 0.2 : 0.001;
    switch (roof) {
    case OVER_A_HOLE:
    case OVER_A_CRACK:
        add_sheet(m, material, XYZ(-1 - half_gap, 1, 0), 2, 4);
        add_sheet(m, material, XYZ(1 + half_gap, 1, 0), 2, 4);
        add_sheet(m, material, XYZ(0, top, 0), 3, 3);
        break;
    case BACK_TO_BACK:
    case FACE_TO_FACE:
        add_sheet(m, material, XYZ(0, 1, 0), roof == BACK_TO_BACK ? -3 : 3, 3);
        add_sheet(m, material, XYZ(0, top, 0), roof == BACK_TO_BACK ? 3 : -3, 3);
        break;
    case OVERLAPPING:
        add_sheet(m, material, XYZ(-0.5, 1, 0), 2, 3);
        add_sheet(m, material, XYZ(0.5, top, 0), 2, 3);
        break;
    case THIN_BOX:
        model_place(m, model_mesh(m), (pose){0});
        model_material(m, material);
        model_box(m, XYZ(-1.5, 1, -1.5), XYZ(1.5, top, 1.5));
        break;
    case ON_A_PLATE: /* only the middle one of three tiles */
        add_sheet(m, material, XYZ(0, 1, 0), 1, 3);
        for (int i = -1; i <= 1; i++) add_sheet(m, material, XYZ(i, top, 0), 1, 3);
        break;
    default: add_sheet(m, BLENDED, XYZ(0, 1, 0), 4, 4); add_sheet(m, material, XYZ(0, top, 0), 3, 3);
    }
}

static void no_sheet_lets_light_into_a_room(void **state)
{
    (void)state;
    for (int n = 0; n < 2 * ROOFS; n++) {
        model *m = model_new();
        int floor = add_sheet(m, OPAQUE, ORIGIN, 1.9, 1.9);
        model_place(m, model_mesh(m), (pose){0});
        for (int side = -1; side <= 1; side += 2) {
            model_box(m, XYZ(side - 0.05, -0.1, -1), XYZ(side + 0.05, 1.1, 1));
            model_box(m, XYZ(-1, -0.1, side - 0.05), XYZ(1, 1.1, side + 0.05));
        }
        add_roof(m, n / 2, n % 2 ? TWO_SIDED : OPAQUE);
        model_light(m, (lamp){LIGHT_SUN, .intensity = 1000, .direction = {0.3, -1, 0.1}});
        model_light(m, (lamp){LIGHT_POINT, .intensity = 1000, .at = {0.1, 2, 0}});
        probe p = probe_bake(m, (probe_options){.texel_size = 0.1, .bounces = GIVEN(0)});
        expect_even(&p, floor, 0, 1e-3, n);
        probe_free(&p);
    }
}

/* A room of two-sided planes has one more just outside a wall, and the slit between the two is open. */
static void a_wall_that_closes_a_room_is_no_decal(void **state)
{
    (void)state;
    model *m = model_new();
    for (int i = 0; i < 6; i++) {
        dvec3 turn = i < 4 ? XYZ(0, 0, i * PI / 2) : XYZ(i == 4 ? PI / 2 : -PI / 2, 0, 0);
        model_place(m, model_mesh(m), (pose){.turn = turn});
        model_material(m, TWO_SIDED);
        model_floor(m, XYZ(0, -1, 0), 2, 2);
    }
    add_sheet(m, TWO_SIDED, XYZ(0, 1.004, 0), 2.002, 2.002);
    model_light(m, (lamp){LIGHT_SUN, .intensity = 1000, .direction = {1, -1, 0}});
    probe p = probe_bake(m, COARSE);
    for (int i = -18; i <= 18; i++) expect_near(probe_lux_from(&p, XYZ(0.05 * i, -1, 0), UP, 0), 0, 1e-3);
    for (int i = -18; i <= 18; i++)
        expect_near(probe_lux_from(&p, XYZ(1, 0.05 * i, 0), XYZ(-1, 0, 0), 1), 0, 1e-3);
    probe_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_decal_casts_no_shadow_and_is_lit),
        cmocka_unit_test(a_sheet_that_hovers_or_is_told_to_casts_its_shadow),
        cmocka_unit_test(decals_keep_out_no_lamp_sky_or_bounce),
        cmocka_unit_test(a_decal_reflects_and_emits_for_its_surface),
        cmocka_unit_test(a_decal_may_be_part_of_a_mesh),
        cmocka_unit_test(each_instance_is_judged_where_it_is),
        cmocka_unit_test(a_decal_follows_a_column),
        cmocka_unit_test(only_the_part_that_overhangs_casts_a_shadow),
        cmocka_unit_test(a_stain_that_overhangs_keeps_out_the_sky_only_there),
        cmocka_unit_test(no_sheet_lets_light_into_a_room),
        cmocka_unit_test(a_wall_that_closes_a_room_is_no_decal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
