/* detail_lighting vertex: props leave the atlas, and carry their light at their vertices. */
#include "tests/support/probe.h"
#include "tests/support/test.h"

enum { FLOOR, OPEN_BALL, COVERED_BALL, LID };

#define RADIUS 0.25

static model *two_balls(void)
{
    model *m = model_new();
    int floor = model_mesh(m);
    model_floor(m, XYZ(0, 0, 0), 40, 40);
    int ball = model_mesh(m);
    model_sphere(m, XYZ(0, 0, 0), RADIUS, 32);
    int lid = model_mesh(m);
    model_floor(m, XYZ(0, 1, 0), 1.5, 1.5);
    model_place(m, floor, (pose){0});
    model_place(m, ball, (pose){.at = {0, 0.5, 0}, .turn = {1, 2, 3}});
    model_place(m, ball, (pose){.at = {3, 0.5, 0}});
    model_place(m, lid, (pose){.at = {2.5, 0, 0}});
    model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {0, 3, 0}});
    return m;
}

static void props_carry_their_light_and_still_cast_shadows(void **state)
{
    (void)state;
    probe p = probe_bake(
        two_balls(),
        (probe_options){.texel_size = 0.1, .bounces = GIVEN(0), .threads = 2, .detail_lighting = "vertex"});
    expect_near(probe_texels(&p, OPEN_BALL) + probe_texels(&p, COVERED_BALL), 0, 0);
    expect_near(probe_lux(&p, XYZ(0, 0, 0)), 0, 1e-3);

    lit_vertices open = probe_vertices(&p, OPEN_BALL), covered = probe_vertices(&p, COVERED_BALL);
    expect(open.count > 0 && covered.count == open.count, "the balls have different vertices");
    for (size_t i = 0; i < open.count; i++) {
        dvec3 to = sub(XYZ(0, 3, 0), open.items[i].at), normal = unit(sub(open.items[i].at, XYZ(0, 0.5, 0)));
        expect_near(open.items[i].color.y, 100 * maxd(dot(normal, unit(to)), 0) / dot(to, to), 0.01);
        expect_near(covered.items[i].color.y, 0, 0);
    }
    array_free(&open);
    array_free(&covered);
    probe_free(&p);
}

static void say_detail(model *m, int node, bool detail)
{
    json_t *json = json_array_get(json_object_get(model_json(m), "nodes"), (size_t)node);
    json_object_set_new(json, "extras", json_pack("{sb}", "bake_detail", detail));
}

static void extras_overrule_geometry(void **state)
{
    (void)state;
    model *m = two_balls();
    say_detail(m, OPEN_BALL, false);
    say_detail(m, LID, true);
    probe p = probe_bake(m, (probe_options){.texel_size = 0.2, .detail_lighting = "vertex"});
    lit_vertices ball = probe_vertices(&p, OPEN_BALL), lid = probe_vertices(&p, LID);
    assert_true(probe_texels(&p, OPEN_BALL) > 0 && ball.count == 0);
    assert_true(probe_texels(&p, LID) == 0 && lid.count == 6);
    for (size_t i = 0; i < lid.count; i++) {
        double distance = length(sub(XYZ(0, 3, 0), lid.items[i].at));
        expect_near(lid.items[i].color.y, 200 / (distance * distance * distance), 1e-3);
    }
    array_free(&ball);
    array_free(&lid);
    probe_free(&p);
}

/* A white floor under an even light of 100 lux sends all of it back up. */
static void vertices_get_bounced_light(void **state)
{
    (void)state;
    model *m = model_new();
    int floor = model_mesh(m);
    model_floor(m, XYZ(0, 0, 0), 60, 60);
    int ball = model_mesh(m);
    model_sphere(m, XYZ(0, 2, 0), 0.1, 8);
    model_place(m, floor, (pose){0});
    say_detail(m, model_place(m, ball, (pose){0}), true);
    model_light(m, (lamp){LIGHT_SUN, .intensity = 100});

    probe p = probe_bake(m, (probe_options){.texel_size = 1, .detail_lighting = "vertex"});
    lit_vertices lit = probe_vertices(&p, OPEN_BALL);
    assert_true(lit.count > 0);
    for (size_t i = 0; i < lit.count; i++) {
        double up = (lit.items[i].at.y - 2) / 0.1;
        expect_near(lit.items[i].color.y, 100 * maxd(up, 0) + 50 * (1 - up), 7);
    }
    array_free(&lit);
    probe_free(&p);
}

static void a_bulb_inside_the_radius_casts_no_shadow(void **state)
{
    (void)state;
    model *m = two_balls();
    int bulb = model_mesh(m);
    model_box(m, XYZ(-0.15, 2.85, -0.15), XYZ(0.15, 3.15, 0.15));
    model_place(m, bulb, (pose){0});
    probe p = probe_bake(
        m, (probe_options){
               .texel_size = 0.5, .bounces = GIVEN(0), .light_radius = 0.3, .detail_lighting = "vertex"});
    lit_vertices open = probe_vertices(&p, OPEN_BALL), covered = probe_vertices(&p, COVERED_BALL);
    expect(open.count > 0 && covered.count == open.count, "the balls have different vertices");
    for (size_t i = 0; i < open.count; i++) {
        dvec3 to = sub(XYZ(0, 3, 0), open.items[i].at), normal = unit(sub(open.items[i].at, XYZ(0, 0.5, 0)));
        double cosine = dot(normal, unit(to));
        if (cosine > 0.3)
            expect_near(open.items[i].color.y, 100 * cosine / dot(to, to), 0.01); /* clear of its horizon */
        expect_near(covered.items[i].color.y, 0, 0);
    }
    array_free(&open);
    array_free(&covered);
    probe_free(&p);
}

static void vertices_get_as_many_bounces_as_texels(void **state)
{
    (void)state;
    for (int bounces = 0; bounces <= 2; bounces++) {
        model *m = model_new();
        model_place(m, model_mesh(m), (pose){0});
        model_material(
            m,
            "{'emissiveFactor': [1, 1, 1], 'pbrMetallicRoughness': {'baseColorFactor': [0.5, 0.5, 0.5, 1]}}");
        model_room(m, XYZ(-1, -1, -1), XYZ(1, 1, 1));
        say_detail(m, model_place(m, model_mesh(m), (pose){0}), true);
        model_material(m, "{}");
        model_sphere(m, XYZ(0, 0, 0), 0.02, 6);
        probe p = probe_bake(
            m, (probe_options){.texel_size = 0.2, .bounces = GIVEN(bounces), .detail_lighting = "vertex"});
        lit_vertices lit = probe_vertices(&p, OPEN_BALL);
        assert_true(lit.count > 0);
        for (size_t i = 0; i < lit.count; i++)
            expect_near(lit.items[i].color.y / (PI * (2 - pow(0.5, bounces))), 1, 0.03);
        array_free(&lit);
        probe_free(&p);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(props_carry_their_light_and_still_cast_shadows),
        cmocka_unit_test(extras_overrule_geometry),
        cmocka_unit_test(vertices_get_bounced_light),
        cmocka_unit_test(a_bulb_inside_the_radius_casts_no_shadow),
        cmocka_unit_test(vertices_get_as_many_bounces_as_texels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
