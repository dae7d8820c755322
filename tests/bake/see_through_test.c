/* Light through cut-outs and glass. Each scene has a floor at y = 0, and texels of 0.05 m. */
#include "tests/support/picture.h"
#include "tests/support/probe.h"
#include "tests/support/test.h"

#define TEXEL 0.05
#define COARSE ((probe_options){.texel_size = TEXEL})
#define ORIGIN XYZ(0, 0, 0)
#define SUN ((lamp){LIGHT_SUN, .intensity = 1})

#define CUT_OUT "{'alphaMode': 'MASK', 'pbrMetallicRoughness': {'baseColorTexture': {'index': 0}}}"
#define GAUZE "{'alphaMode': 'BLEND', 'pbrMetallicRoughness': {'baseColorFactor': [1, 1, 1, 0.75]}}"
#define AMBER_GLASS                                                                                          \
    "{'pbrMetallicRoughness': {'baseColorFactor': [1, 0.5, 0, 1], 'metallicFactor': 0},"                     \
    " 'extensions': {'KHR_materials_transmission': {'transmissionFactor': 0.8}}}"

static model *floor_under(lamp light)
{
    model *m = model_new();
    int ground = model_mesh(m);
    model_floor(m, ORIGIN, 4, 4);
    model_place(m, ground, (pose){0});
    model_light(m, light);
    return m;
}

/* It is level, over the origin. Its texture's u runs along x. */
static int add_pane(model *m, const char *material, double height, double side)
{
    int mesh = model_mesh(m);
    double h = side / 2;
    model_material(m, material);
    model_quad(m, XYZ(-h, 0, -h), XYZ(-h, 0, h), XYZ(h, 0, h), XYZ(h, 0, -h));
    return model_place(m, mesh, (pose){.at = {0, height, 0}});
}

/* Of each `period` columns, the first `solid` are opaque. */
static void add_stripes(model *m, int width, int period, int solid)
{
    bitmap image = {width, width, allocate(rgba8, width * width)};
    expect(image.pixels, "no memory");
    for (int i = 0; i < width * width; i++) image.pixels[i].alpha = i % width % period < solid ? 255 : 0;
    model_texture(m, picture_png(image));
    bitmap_free(&image);
}

static model *half_cut_quad(lamp light)
{
    model *m = floor_under(light);
    add_stripes(m, 2, 2, 1);
    add_pane(m, CUT_OUT, 1, 2);
    return m;
}

static void a_cut_out_casts_its_textures_shadow(void **state)
{
    (void)state;
    for (shadow_quality quality = QUALITY_EXACT; quality <= QUALITY_PREVIEW; quality++) {
        probe p =
            probe_bake(half_cut_quad(SUN), (probe_options){.texel_size = TEXEL, .quality = GIVEN(quality)});
        for (int step = 2; step <= 18; step++) {
            double out = step * 0.05; /* along a diagonal, where two triangles meet */
            expect_near(probe_lux(&p, XYZ(out, 0, out)), 1, 1e-3);
            expect_near(probe_lux(&p, XYZ(-out, 0, -out)), 0, 1e-4);
        }
        expect_near(probe_lux(&p, XYZ(-0.5, 1, 0)), 1, 1e-3);
        probe_free(&p);
    }
}

static void a_lamp_projects_a_cut_out(void **state)
{
    (void)state;
    probe p = probe_bake(half_cut_quad((lamp){LIGHT_POINT, .intensity = 9, .at = {-0.5, 3, 0}}), COARSE);
    expect_near(probe_lux(&p, XYZ(-1.15, 0, 0)), 0, 1e-4); /* the shadow is from -1.25 to 0.25 */
    expect_near(probe_lux(&p, XYZ(0.15, 0, 0)), 0, 1e-4);
    expect_near(probe_lux(&p, XYZ(0.35, 0, 0)), 27 / pow(hypot(3, 0.85), 3), 0.01);
    expect_near(probe_lux(&p, XYZ(-1.35, 0, 0)), 27 / pow(hypot(3, 0.85), 3), 0.01);
    probe_free(&p);
}

static void a_fine_mesh_gives_an_even_shade(void **state)
{
    (void)state;
    model *m = floor_under(SUN);
    add_stripes(m, 512, 4, 1);
    add_pane(m, CUT_OUT, 1, 0.73);
    probe p = probe_bake(m, COARSE);
    for (int step = -25; step <= 25; step++)
        expect_near(probe_lux(&p, XYZ(step * 0.01, 0, 0.1)), 0.75, 0.005);
    probe_free(&p);
}

static void panes_multiply_their_shares(void **state)
{
    (void)state;
    model *m = floor_under(SUN);
    add_pane(m, AMBER_GLASS, 2, 3);
    add_pane(m, GAUZE, 1, 1);
    probe p = probe_bake(m, COARSE);
    expect_near(length(sub(probe_color(&p, XYZ(1, 0, 1)), XYZ(0.8, 0.4, 0))), 0, 1e-3);
    expect_near(length(sub(probe_color(&p, XYZ(0, 1, 0)), XYZ(0.8, 0.4, 0))), 0, 1e-3);
    expect_near(length(sub(probe_color(&p, ORIGIN), XYZ(0.2, 0.1, 0))), 0, 1e-3);
    probe_free(&p);
}

static void surfaces_in_contact_count_once_and_do_not_shade_each_other(void **state)
{
    (void)state;
    model *m = floor_under(SUN);
    add_pane(m, GAUZE, 1, 1);
    add_pane(m, GAUZE, 1, 1);
    add_pane(m, GAUZE, 0.00005, 3);
    probe p = probe_bake(m, COARSE);
    expect_near(probe_lux(&p, ORIGIN), 0.25, 1e-3);
    expect_near(probe_range(&p, 0).most, 1, 1e-3);
    expect_near(probe_lux(&p, XYZ(1, 0, 1)), 1, 1e-3);
    probe_free(&p);
}

static model *glazed_skylight(void)
{
    model *m = floor_under(SUN);
    add_pane(m, GAUZE, 1, 1.03);
    int roof = model_mesh(m);
    for (int side = -1; side <= 1; side += 2) {
        model_floor(m, XYZ(side * 1.515, 1, 0), 2, 5.03);
        model_floor(m, XYZ(0, 1, side * 1.515), 1.03, 2);
    }
    model_place(m, roof, (pose){0});
    return m;
}

static void a_window_has_no_bright_rim(void **state)
{
    (void)state;
    for (int angle = 0; angle <= 20; angle += 20) {
        probe p = probe_bake(glazed_skylight(), (probe_options){.texel_size = TEXEL, .sun_angle = angle});
        expect_near(probe_range(&p, 0).most, 0.25, 0.005);
        expect_near(probe_lux(&p, XYZ(0.515, 0, 0)), 0.125, angle ? 0.01 : 0.04);
        probe_free(&p);
    }
}

static void a_wide_sun_softens_a_cut_outs_shadow(void **state)
{
    (void)state;
    /* The penumbra reaches 0.176 m either way. */
    probe p = probe_bake(half_cut_quad(SUN), (probe_options){.texel_size = TEXEL, .sun_angle = 20});
    expect_near(probe_lux(&p, XYZ(-0.25, 0, 0)), 0, 1e-3);
    expect_near(probe_lux(&p, XYZ(-0.088, 0, 0)), 0.2, 0.06);
    expect_near(probe_lux(&p, XYZ(0.088, 0, 0)), 0.8, 0.06);
    expect_near(probe_lux(&p, XYZ(0.25, 0, 0)), 1, 0.01);
    probe_free(&p);
}

static void a_veil_may_reach_past_the_lamp(void **state)
{
    (void)state;
    model *m = floor_under((lamp){LIGHT_POINT, .intensity = 1, .at = {-0.5, 1, 0}});
    int curtain = model_mesh(m);
    model_material(m, GAUZE);
    model_quad(m, XYZ(0, -1, -3), XYZ(0, -1, 3), XYZ(0, 3, 3), XYZ(0, 3, -3));
    model_place(m, curtain, (pose){0});
    probe p = probe_bake(m, (probe_options){.texel_size = TEXEL, .bounces = GIVEN(0)});
    expect_near(probe_lux(&p, XYZ(0.5, 0, 0.3)) / probe_lux(&p, XYZ(-1.5, 0, 0.3)), 0.25, 0.002);
    probe_free(&p);
}

static void veils_give_the_same_light_anywhere_and_on_any_path(void **state)
{
    (void)state;
    const lamp light = {LIGHT_POINT, .intensity = 9, .at = {-0.5, 3, 0.2}};
    probe one = probe_bake(half_cut_quad(light), COARSE);
    probe other = probe_bake(half_cut_quad(light),
                             (probe_options){.texel_size = TEXEL, .threads = 3, .isa = "portable"});
    span a = probe_content(&one, "lightmap-0.exr"), b = probe_content(&other, "lightmap-0.exr");
    assert_int_equal(a.size, b.size);
    assert_memory_equal(a.data, b.data, a.size);

    model *m = half_cut_quad(light);
    model_wrap(m, (pose){.at = {1e5, 0, 0}});
    probe far = probe_bake(m, COARSE);
    for (int step = -19; step <= 19; step++)
        expect_near(probe_lux(&far, XYZ(1e5 + step * 0.1, 0, 0.3)), probe_lux(&one, XYZ(step * 0.1, 0, 0.3)),
                    2e-3);
    probe_free(&one);
    probe_free(&other);
    probe_free(&far);
}

/* Of squares, `count` along each side, so that it is detail. */
static int add_tiled_sheet(model *m, const char *material, double height, double side, int count)
{
    int mesh = model_mesh(m);
    if (material) model_material(m, material);
    double step = side / count;
    for (int x = 0; x < count; x++)
        for (int z = 0; z < count; z++) {
            double left = x * step - side / 2, back = z * step - side / 2, right = (x + 1) * step - side / 2,
                   front = (z + 1) * step - side / 2;
            model_quad(m, XYZ(left, 0, back), XYZ(left, 0, front), XYZ(right, 0, front), XYZ(right, 0, back));
        }
    return model_place(m, mesh, (pose){.at = {0, height, 0}});
}

static void fine_glass_is_lit_and_shades_like_a_pane(void **state)
{
    (void)state;
    for (shadow_quality quality = QUALITY_EXACT; quality <= QUALITY_PREVIEW; quality++) {
        model *m = floor_under(SUN);
        int upper = add_tiled_sheet(m, GAUZE, 2, 1, 32), lower = add_tiled_sheet(m, GAUZE, 1, 0.75, 24);
        probe p = probe_bake(
            m, (probe_options){.texel_size = TEXEL, .quality = GIVEN(quality), .bounces = GIVEN(0)});
        expect_near(probe_range(&p, upper).least, 1, 1e-3);
        expect_near(probe_range(&p, lower).least, 0.25, 1e-3);
        expect_near(probe_range(&p, lower).most, 0.25, 1e-3);
        for (int step = -6; step <= 6; step++)
            expect_near(probe_lux(&p, XYZ(step * 0.05, 0, step * 0.03)), 0.0625, 1e-3);
        probe_free(&p);
    }
}

static void detail_behind_a_fine_mesh_gets_an_even_shade(void **state)
{
    (void)state;
    model *m = floor_under((lamp){LIGHT_POINT, .intensity = 1e4, .at = {0, 100.5, 0}});
    add_stripes(m, 512, 4, 1);
    add_pane(m, CUT_OUT, 1, 1.3);
    int prop = add_tiled_sheet(m, GAUZE, 0.5, 0.75, 24);
    probe p = probe_bake(m, (probe_options){.texel_size = TEXEL, .bounces = GIVEN(0)});
    expect_near(probe_range(&p, prop).least, 0.75, 0.01);
    expect_near(probe_range(&p, prop).most, 0.75, 0.01);
    probe_free(&p);
}

static void a_magnified_edge_moves_smoothly_through_a_texel(void **state)
{
    (void)state;
    for (int step = 0; step <= 10; step++) {
        model *m = floor_under(SUN);
        add_stripes(m, 2, 2, 1);
        int pane = add_pane(m, CUT_OUT, 1, 2);
        model_adopt(m, model_group(m, (pose){.at = {TEXEL * step / 10, 0, 0}}), pane);
        probe p = probe_bake(m, (probe_options){.texel_size = TEXEL, .bounces = GIVEN(0)});
        expect_near(probe_lux(&p, XYZ(TEXEL / 2, 0, 0.3)), 1 - step / 10.0, 0.01);
        probe_free(&p);
    }
}

/* Whichever is met first, the grey or the coloured. */
static void many_panes_multiply_until_next_to_nothing_is_left(void **state)
{
    (void)state;
    for (int amber = 0; amber <= 4; amber += 4) {
        model *m = floor_under(SUN);
        for (int i = 0; i < 5; i++) add_pane(m, i == amber ? AMBER_GLASS : GAUZE, 1 + 0.1 * i, 3);
        for (int i = 0; i < 20; i++) add_pane(m, GAUZE, 2 + 0.1 * i, 1);
        probe p = probe_bake(m, (probe_options){.texel_size = TEXEL, .bounces = GIVEN(0)});
        expect_near(length(sub(scale(probe_color(&p, XYZ(1, 0, 1)), 256), XYZ(0.8, 0.4, 0))), 0, 1e-3);
        expect_near(probe_lux(&p, ORIGIN), 0, 1e-9);
        probe_free(&p);
    }
}

static void an_unreadable_image_is_named_and_left_out(void **state)
{
    (void)state;
    model *m = floor_under(SUN);
    bytes file = {0};
    expect(bytes_append(&file, "\x89PNG, but no more", 17), "no memory");
    model_texture(m, file);
    add_pane(m, CUT_OUT, 1, 2);
    probe p = probe_bake(m, COARSE);
    const char *code, *message;
    assert_int_equal(json_unpack(p.warnings, "[{ss ss}!]", "code", &code, "message", &message), 0);
    assert_string_equal(code, "unreadable_image");
    expect_text(message, "image 0: it is a damaged PNG");
    expect_near(probe_lux(&p, ORIGIN), 0, 1e-4);
    probe_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_out_casts_its_textures_shadow),
        cmocka_unit_test(a_lamp_projects_a_cut_out),
        cmocka_unit_test(a_fine_mesh_gives_an_even_shade),
        cmocka_unit_test(panes_multiply_their_shares),
        cmocka_unit_test(surfaces_in_contact_count_once_and_do_not_shade_each_other),
        cmocka_unit_test(a_window_has_no_bright_rim),
        cmocka_unit_test(a_wide_sun_softens_a_cut_outs_shadow),
        cmocka_unit_test(a_veil_may_reach_past_the_lamp),
        cmocka_unit_test(veils_give_the_same_light_anywhere_and_on_any_path),
        cmocka_unit_test(fine_glass_is_lit_and_shades_like_a_pane),
        cmocka_unit_test(detail_behind_a_fine_mesh_gets_an_even_shade),
        cmocka_unit_test(a_magnified_edge_moves_smoothly_through_a_texel),
        cmocka_unit_test(many_panes_multiply_until_next_to_nothing_is_left),
        cmocka_unit_test(an_unreadable_image_is_named_and_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
