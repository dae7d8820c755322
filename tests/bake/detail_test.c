/* Masks and previews, held against exact shadows. */
#include "core/io/gltf/gltf.h"
#include "core/visibility/maps/caster.h"
#include "core/visibility/maps/find_detail.h"
#include "tests/support/probe.h"
#include "tests/support/test.h"

#define TEXEL 0.04
#define ROUNDING 1e-3 /* a half float's step, on values up to 1 */
#define DARK 1e-4     /* of the light, as in cases_test.c */

/* Of all the light in a scene. A mask may misplace the 1% that any lit texel may be off by, and a preview,
 * whose maps hold the large surfaces too, twice that. Either may be exact. */
#define MASK_ERROR 0.01
#define PREVIEW_ERROR 0.02

static const lamp slanting_sun = {LIGHT_SUN, .intensity = 1, .direction = {1, -1, 0}};
static const lamp high_sun = {LIGHT_SUN, .intensity = 1};

static void set_detail(model *m, int node, bool detail)
{
    json_t *nodes = json_object_get(model_json(m), "nodes");
    json_object_set_new(json_array_get(nodes, (size_t)node), "extras",
                        json_pack("{sb}", "bake_detail", detail));
}

static int add_floor(model *m)
{
    int mesh = model_mesh(m);
    model_floor(m, XYZ(0, 0, 0), 3, 3);
    return model_place(m, mesh, (pose){0});
}

static void add_vase(model *m, dvec3 base)
{
    dvec2 profile[24];
    for (int i = 0; i < 24; i++) profile[i] = (dvec2){0.16 + 0.06 * sin(i * 0.4), i * 0.03};
    model_lathe(m, base, 24, profile, 32);
}

/* Nodes 0 to 2: a floor, a vase, and a ball that is squashed and mirrored. */
static model *still_life(lamp light, dvec3 shift)
{
    model *m = model_new();
    add_floor(m);
    int vase = model_mesh(m);
    add_vase(m, XYZ(0, 0, 0));
    model_place(m, vase, (pose){.at = {-0.3, 0, 0.4}});
    int ball = model_mesh(m);
    model_sphere(m, XYZ(0, 0, 0), 0.25, 32);
    model_place(m, ball, (pose){.at = {0.1, 0.3, -0.6}, .turn = {0.3, 0.2, 0.1}, .scale = {-1, 0.7, 1.2}});
    model_light(m, light);
    model_wrap(m, (pose){.at = shift});
    return m;
}

/* Direct light as it was cast: bounces and repairs would blur the comparison. */
static probe_options shadows_at(shadow_quality quality)
{
    return (probe_options){
        .texel_size = TEXEL, .quality = GIVEN(quality), .bounces = GIVEN(0), .no_polish = true};
}

static probe bake(model *m, shadow_quality quality) { return probe_bake(m, shadows_at(quality)); }

/* The sum of the differences over the sum of the values. */
static double difference(const probe *a, const probe *b)
{
    const page *p = a->pages.items, *q = b->pages.items;
    double apart = 0, total = 0;
    assert_true(p->width == q->width && p->height == q->height);
    for (int i = 0; i < p->width * p->height; i++)
        apart += fabsf(p->texels[i].x - q->texels[i].x), total += q->texels[i].x;
    return apart / total;
}

/* How many texels every edge in the exact page would have to move, to make the same difference. */
static double edge_shift(const probe *p, const probe *exact)
{
    const page *q = exact->pages.items;
    double edges = 0, total = 0;
    for (int y = 1; y < q->height; y++)
        for (int x = 1; x < q->width; x++) {
            const vec3 *t = &q->texels[y * q->width + x];
            edges += hypotf(t->x - t[-1].x, t->x - t[-q->width].x), total += t->x;
        }
    return difference(p, exact) * total / edges;
}

/* Whether a far light leaves any of a node to the masks. The texels cannot tell, since masks may be exact. */
static bool is_masked(const probe *p, uint32_t node)
{
    error err;
    gltf *doc;
    scene s;
    beam_scene w;
    expect_ok(gltf_parse(&(gltf_source){.file = probe_content(p, "scene.glb")}, &doc, &err), &err);
    expect_ok(gltf_read_scene(doc, &s, &err), &err);
    expect_ok(beam_scene_build_with_detail(&s, TEXEL, &(pool){.threads = 1}, &w, &err), &err);
    bool found = false;
    for (uint32_t i = 0; i < beam_mesh_of(&w, node)->clusters.clusters.count; i++)
        found |= cluster_is_detail(&w, (placed_cluster){node, i}, INFINITY);
    beam_scene_free(&w);
    scene_free(&s);
    gltf_free(doc);
    return found;
}

static void masks_and_previews_are_near_to_exact_shadows(void **state)
{
    (void)state;
    const lamp lights[] = {
        slanting_sun,
        {LIGHT_POINT, .intensity = 9, .at = {-1.2, 1.5, 0.1}, .range = 5},
        {LIGHT_SPOT, .intensity = 9, .at = {-1, 2, 0}, .direction = {1, -2, 0}, .inner = 0.2, .outer = 0.6}};
    for (size_t i = 0; i < COUNT_OF(lights); i++) {
        probe exact = bake(still_life(lights[i], XYZ(0, 0, 0)), QUALITY_EXACT);
        assert_true(is_masked(&exact, 1) && is_masked(&exact, 2));
        for (shadow_quality q = QUALITY_STANDARD; q <= QUALITY_PREVIEW; q++) {
            probe p = bake(still_life(lights[i], XYZ(0, 0, 0)), q);
            double off = difference(&p, &exact);
            expect(off < (q == QUALITY_STANDARD ? MASK_ERROR : PREVIEW_ERROR), "light %zu, quality %d: %g", i,
                   q, off);
            probe_free(&p);
        }
        probe_free(&exact);
    }
}

static void threads_paths_and_places_change_nothing(void **state)
{
    (void)state;
    const lamp light = {LIGHT_POINT, .intensity = 9, .at = {-1.25, 1.5, 0.125}};
    for (shadow_quality q = QUALITY_STANDARD; q <= QUALITY_PREVIEW; q++) {
        probe first = bake(still_life(light, XYZ(0, 0, 0)), q);
        probe_options elsewhere = shadows_at(q);
        elsewhere.threads = 3, elsewhere.isa = "portable";
        probe other = probe_bake(still_life(light, XYZ(0, 0, 0)), elsewhere);
        probe far = bake(still_life(light, XYZ(1e5, 0, -1e5)), q);
        expect_near(difference(&first, &other), 0, 0);
        expect_near(difference(&first, &far), 0, ROUNDING); /* each texel may round the other way */
        probe_free(&first);
        probe_free(&other);
        probe_free(&far);
    }
}

static void extras_overrule_the_choice(void **state)
{
    (void)state;
    model *m = still_life(slanting_sun, XYZ(0, 0, 0));
    set_detail(m, 1, false);
    set_detail(m, 2, false);
    probe refused = bake(m, QUALITY_STANDARD),
          exact = bake(still_life(slanting_sun, XYZ(0, 0, 0)), QUALITY_EXACT);
    assert_false(is_masked(&refused, 1) || is_masked(&refused, 2));
    /* The same beams, so at most one texel in a hundred rounds the other way. */
    expect_near(difference(&refused, &exact), 0, ROUNDING / 100);
    probe_free(&refused);
    probe_free(&exact);

    probe crate[2];
    for (int asked = 0; asked < 2; asked++) {
        m = model_new();
        add_floor(m);
        int mesh = model_mesh(m);
        model_box(m, XYZ(-0.4, 0, -0.4), XYZ(0.4, 0.8, 0.4));
        set_detail(m, model_place(m, mesh, (pose){0}), asked);
        model_light(m, slanting_sun);
        crate[asked] = bake(m, QUALITY_STANDARD);
    }
    assert_true(!is_masked(&crate[0], 1) && is_masked(&crate[1], 1));
    expect_near(difference(&crate[0], &crate[1]), 0, MASK_ERROR);
    /* No acne, and a shadow that starts at the foot. */
    expect_near(probe_lux(&crate[1], XYZ(0, 0.8, 0)), sqrt(0.5), ROUNDING);
    expect_near(probe_lux(&crate[1], XYZ(-0.4, 0.4, 0)), sqrt(0.5), ROUNDING);
    expect_near(probe_lux(&crate[1], XYZ(0.41, 0, 0)), 0, DARK);
    probe_free(&crate[0]);
    probe_free(&crate[1]);
}

/* Two sheets a centimetre apart, as two props and as one. */
static void close_props_shadow_in_one_direction(void **state)
{
    (void)state;
    for (int props = 1; props <= 2; props++) {
        model *m = model_new();
        int mesh = model_mesh(m);
        model_floor(m, XYZ(0, 0, 0), 1, 1);
        if (props == 2) {
            set_detail(m, model_place(m, mesh, (pose){0}), true);
            mesh = model_mesh(m);
        }
        model_floor(m, XYZ(0.5, 0.01, 0), 1, 1);
        set_detail(m, model_place(m, mesh, (pose){0}), true);
        model_light(m, slanting_sun);
        probe p = probe_bake(m, (probe_options){.texel_size = TEXEL});
        expect_near(probe_lux(&p, XYZ(0.25, 0.01, 0)), sqrt(0.5), ROUNDING);
        expect_near(probe_lux(&p, XYZ(-0.25, 0, 0)), sqrt(0.5), ROUNDING);
        expect_near(probe_lux(&p, XYZ(0.25, 0, 0)), 0, DARK);
        probe_free(&p);
    }
}

/* A roof that is half detail, over a floor and a ball. */
static void no_light_passes_where_detail_meets_a_wall(void **state)
{
    (void)state;
    model *m = model_new();
    int floor = add_floor(m), mesh = model_mesh(m);
    model_sphere(m, XYZ(0, 0.3, 0), 0.25, 32);
    int ball = model_place(m, mesh, (pose){0}), half = model_mesh(m);
    model_floor(m, XYZ(1.5, 1, 0), 3, 6);
    model_place(m, half, (pose){.turn = {0, 0.3, 0}});
    set_detail(m, model_place(m, half, (pose){.turn = {0, 0.3 + PI, 0}}), true);
    model_light(m, high_sun);
    probe p = probe_bake(m, (probe_options){.texel_size = TEXEL});
    expect_near(probe_range(&p, floor).most, 0, DARK);
    expect_near(probe_range(&p, ball).most, 0, DARK);
    probe_free(&p);
}

static void detail_is_shadowed_by_glass(void **state)
{
    (void)state;
    for (shadow_quality q = QUALITY_STANDARD; q <= QUALITY_PREVIEW; q++) {
        model *m = model_new();
        int mesh = model_mesh(m);
        model_floor(m, XYZ(0, 0, 0), 0.5, 0.5);
        set_detail(m, model_place(m, mesh, (pose){0}), true);
        mesh = model_mesh(m);
        model_paint(m, XYZ(1, 1, 1));
        model_floor(m, XYZ(0, 1, 0), 1, 1);
        model_place(m, mesh, (pose){0});
        json_t *materials = json_object_get(model_json(m), "materials");
        json_array_set_new(materials, json_array_size(materials) - 1,
                           json_pack("{ss s{s[ffff]}}", "alphaMode", "BLEND", "pbrMetallicRoughness",
                                     "baseColorFactor", 1.0, 1.0, 1.0, 0.75));
        model_light(m, high_sun);
        probe p = probe_bake(m, (probe_options){.texel_size = TEXEL, .quality = GIVEN(q)});
        expect_near(probe_lux(&p, XYZ(0, 0, 0)), 0.25, ROUNDING);
        probe_free(&p);
    }
}

/* One mesh holds a floor, a ball and a vase. */
static void a_merged_mesh_is_divided_and_its_casters_simplified(void **state)
{
    (void)state;
    model *m = model_new();
    int mesh = model_mesh(m);
    model_floor(m, XYZ(0, 0, 0), 8, 8);
    model_sphere(m, XYZ(1, 1, 0), 0.25, 32);
    add_vase(m, XYZ(0, 0, 0));
    model_place(m, mesh, (pose){0});
    bytes glb = model_finish(m);
    error err;
    gltf *doc;
    scene s;
    beam_scene w;
    expect_ok(gltf_parse(&(gltf_source){.file = span_of(&glb)}, &doc, &err), &err);
    expect_ok(gltf_read_scene(doc, &s, &err), &err);
    expect_ok(beam_scene_build_with_detail(&s, TEXEL, &(pool){.threads = 1}, &w, &err), &err);
    assert_int_equal(w.meshes->clusters.clusters.count, 2);
    assert_int_equal(w.meshes->clusters.faces.count, w.meshes->faces.faces.count - 1);
    assert_false(instance_is_detail(&s, 0));

    for (uint32_t cluster = 0; cluster < 2; cluster++) {
        caster c = {0};
        assert_true(caster_build(&w, 0, cluster, (caster_options){0.001, true}, &c));
        assert_int_equal(c.edge_count, cluster == 0 ? 3 * c.levels->triangle_count / 2 : 0);
        assert_true(caster_level_within(&c, 0.0005) == c.levels);
        assert_true(caster_level_within(&c, 0.03)->triangle_count < c.levels->triangle_count / 2);
        caster_free(&c);
    }
    placed_cluster ball = {0, 0};
    assert_true(cluster_is_detail(&w, ball, 4));
    assert_false(cluster_is_detail(&w, ball, 0.09f));

    beam_scene_free(&w);
    scene_free(&s);
    gltf_free(doc);
    array_free(&glb);
}

static model *vases_among_lamps(void)
{
    model *m = model_new();
    add_floor(m);
    int vase = model_mesh(m);
    add_vase(m, XYZ(0, 0, 0));
    for (int i = 0; i < 8; i++) model_place(m, vase, (pose){.at = {cos(i * PI / 4), 0, sin(i * PI / 4)}});
    for (int i = 0; i < 7; i++)
        model_light(m, (lamp){LIGHT_POINT, .intensity = 9, .at = {2 * cos(i), 3, 2 * sin(i)}});
    return m;
}

static void simplified_casters_are_near_to_exact_shadows(void **state)
{
    (void)state;
    probe simple = bake(vases_among_lamps(), QUALITY_STANDARD),
          exact = bake(vases_among_lamps(), QUALITY_EXACT);
    /* A simplified outline may be a tenth of a texel off at its worst, and so half of that on average. */
    double shift = edge_shift(&simple, &exact);
    expect(shift < 0.05, "edges are off by %g texels", shift);
    probe_free(&simple);
    probe_free(&exact);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masks_and_previews_are_near_to_exact_shadows),
        cmocka_unit_test(threads_paths_and_places_change_nothing),
        cmocka_unit_test(extras_overrule_the_choice),
        cmocka_unit_test(close_props_shadow_in_one_direction),
        cmocka_unit_test(no_light_passes_where_detail_meets_a_wall),
        cmocka_unit_test(detail_is_shadowed_by_glass),
        cmocka_unit_test(a_merged_mesh_is_divided_and_its_casters_simplified),
        cmocka_unit_test(simplified_casters_are_near_to_exact_shadows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
