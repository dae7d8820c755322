/* What the reader makes of area lights, and of the lights that settings add. */
#include "core/io/gltf/added.h"
#include "core/io/gltf/edits.h"
#include "core/scene/rescale.h"
#include "tests/support/gltf_sample.h"
#include "tests/support/test.h"

#define expect_at(vector, x, y, z) expect_near(length(sub(vector, (dvec3){x, y, z})), 0, 1e-12)

#define AREA_LIGHT "extensions/EXT_lights_area"
#define AREA_LINK "nodes/1/extensions/EXT_lights_area"

static json_t *parse(const char *quoted)
{
    char *text = strdup(quoted);
    assert_non_null(text);
    for (char *c = text; (c = strchr(c, '\''));) *c = '"';
    json_t *json = json_loads(text, 0, NULL);
    expect(json, "%s is not JSON", text);
    free(text);
    return json;
}

/* Frees the sample. `added` and `edits` are lists, with ' for ". */
static status try_read(sample *d, const char *added, const char *edits, scene *out, error *err)
{
    json_t *lights = parse(added), *changes = parse(edits);
    char *text = json_dumps(lights, 0);
    gltf_source source = sample_save_glb(d);
    gltf *doc = NULL;
    *out = (scene){0};
    status st = added_lights_check(lights, err);
    if (st == STATUS_OK) st = gltf_parse(&source, &doc, err);
    if (st == STATUS_OK) st = gltf_add_lights(doc, text, (const double[3]){0}, &(named_files){0}, err);
    if (st == STATUS_OK) st = gltf_edit(doc, 2, changes, err);
    if (st == STATUS_OK) st = gltf_read_scene(doc, out, err);
    if (st == STATUS_OK) st = scene_rescale(out, 1, err);
    gltf_free(doc);
    free(text);
    json_decref(lights);
    json_decref(changes);
    sample_free(d);
    return st;
}

static scene read_sample(sample *d, const char *added, const char *edits)
{
    scene s;
    error err;
    expect_ok(try_read(d, added, edits, &s, &err), &err);
    return s;
}

/* The node's punctual light stays, as exporters leave one for readers that lack the extension. */
static sample with_area_light(const char *definitions)
{
    sample d = sample_quad();
    sample_set(&d, AREA_LIGHT "/lights", definitions);
    sample_set(&d, AREA_LINK "/light", "0");
    sample_set(&d, "extensionsRequired", "['EXT_lights_area']");
    return d;
}

static void an_area_light_has_the_drafts_defaults(void **state)
{
    (void)state;
    sample d = with_area_light("[{}]");
    scene s = read_sample(&d, "[]", "[]");
    assert_int_equal(s.lights.count, 1);
    const scene_light *l = s.lights.items;
    assert_int_equal(l->kind, LIGHT_RECT);
    expect_at(l->color, 1000, 1000, 1000);
    expect_at(l->direction, 0, 0, -1);
    expect_at(l->up, 0, 1, 0);
    expect(l->extent.x == 0.5 && l->extent.y == 0.5 && l->range == INFINITY, "it is not a unit square");
    scene_free(&s);
}

static void its_size_follows_the_largest_scale_and_edits_reach_it(void **state)
{
    (void)state;
    sample d = with_area_light("[{'type': 'rect', 'size': 2, 'rect': {'aspect': 3}, 'color': [1, 0.5, 0]}]");
    scene s = read_sample(&d, "[]", "[{'node': 1, 'scale': [1, -0.5, 4], 'intensity': 10}]");
    const scene_light *l = s.lights.items;
    expect(l->extent.x == 12 && l->extent.y == 4, "its extent is %g by %g", l->extent.x, l->extent.y);
    expect_at(l->color, 10, 5, 0);
    expect_at(l->up, 0, -1, 0);
    scene_free(&s);
}

static void up_is_square_to_the_direction_under_any_matrix(void **state)
{
    (void)state;
    static const char *const matrices[] = {
        "[1,0,0,0, 0,2,5,0, 0,0,1,0, 0,0,0,1]",  /* sheared */
        "[-1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1]", /* mirrored */
        "[1,0,0,0, 0,0,0,0, 0,0,1,0, 0,0,0,1]",  /* flattened */
    };
    for (size_t i = 0; i < COUNT_OF(matrices); i++) {
        sample d = with_area_light("[{'type': 'disk'}]");
        sample_set(&d, "nodes/1/matrix", matrices[i]);
        scene s = read_sample(&d, "[]", "[]");
        expect_at(s.lights.items->direction, 0, 0, -1);
        expect_at(s.lights.items->up, 0, 1, 0);
        scene_free(&s);
    }
}

static void an_added_light_has_the_axes_that_it_states(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 200; i++) {
        dvec3 way = i == 0 ? (dvec3){0, 0, 1} : random_vector(&seed, 3), up = random_vector(&seed, 3);
        char added[256];
        snprintf(added, sizeof added,
                 "[{'type': 'disk', 'position': [1, 2, 3], 'direction': [%.17g, %.17g, %.17g], 'up': [%.17g, "
                 "%.17g, %.17g]}]",
                 way.x, way.y, way.z, up.x, up.y, up.z);
        sample d = sample_quad();
        scene s = read_sample(&d, added, "[]");
        const scene_light *l = &s.lights.items[1];
        expect_at(l->position, 1, 2, 3);
        expect_at(sub(l->direction, unit(way)), 0, 0, 0);
        expect_at(sub(l->up, unit(cross(cross(way, up), way))), 0, 0, 0);
        scene_free(&s);
    }
    sample d = sample_quad();
    scene s = read_sample(&d, "[{'type': 'rect', 'position': [0, 0, 0]}]", "[]");
    expect_at(s.lights.items[1].direction, 0, -1, 0);
    expect_at(s.lights.items[1].up, 0, 0, -1);
    scene_free(&s);
}

static void refusals_name_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"[{'type': 'sphere'}]", "[]", "not rect or disk"},
        {"[{'size': 0}]", "[]", "more than 0"},
        {"[{'rect': {'aspect': -1}}]", "[]", "more than 0"},
        {"[{'size': 1e300, 'rect': {'aspect': 1e300}}]", "[]", "the limit is 10000 m"},
        {"[]", "[]", "light 0 does not exist"},
        {"[{}]", "[{'type': 'disk', 'position': [0, 0, 0], 'rect': {}}]", "its type has no rect"},
        {"[{}]", "[{'type': 'rect', 'position': [0, 0, 0], 'rect': {'width': 1}}]", "only aspect"},
        {"[{}]", "[{'type': 'rect', 'position': [0, 0, 0], 'up': [0, 2, 0]}]", "its up must"},
        {"[{}]", "[{'type': 'spot', 'position': [0, 0, 0], 'ies': 'a'}]", "must be point, or left out"},
        {"[{}]", "[{'position': [0, 0, 0], 'ies': 'a', 'range': 1}]", "a light with ies has no range"},
        {"[{}]", "[{'position': [0, 0, 0], 'ies': 'a', 'intensity': -1}]", "negative"},
        {"[{}]", "[{'position': [0, 0, 0], 'ies': ''}]", "must name a file"},
        {"[{}]", "[{'type': 'disk', 'position': [0, 0, 0], 'cookie': 'a'}]", "its type has no cookie"},
        {"[{}]", "[{'type': 'directional', 'intensity': 1, 'cookie': 'a', 'extras': 1}]", "extras must be"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sample d = with_area_light(cases[i][0]);
        scene s;
        error err;
        assert_int_not_equal(try_read(&d, cases[i][1], "[]", &s, &err), STATUS_OK);
        expect_text(err.message, cases[i][2]);
        scene_free(&s);
    }
}

static void an_edit_can_name_a_light_that_a_setting_adds(void **state)
{
    (void)state;
    sample d = sample_quad();
    scene s = read_sample(&d, "[{'name': 'Fill', 'type': 'disk', 'position': [0, 1, 0]}]",
                          "[{'node': 'Fill', 'size': 3}]");
    expect_near(s.lights.items[s.lights.count - 1].extent.y, 1.5, 1e-12);
    scene_free(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_area_light_has_the_drafts_defaults),
        cmocka_unit_test(its_size_follows_the_largest_scale_and_edits_reach_it),
        cmocka_unit_test(an_edit_can_name_a_light_that_a_setting_adds),
        cmocka_unit_test(up_is_square_to_the_direction_under_any_matrix),
        cmocka_unit_test(an_added_light_has_the_axes_that_it_states),
        cmocka_unit_test(refusals_name_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
