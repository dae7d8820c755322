/* What edits do to a document's nodes and lights. */
#include "core/io/gltf/edits.h"
#include "tests/support/model.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

static json_t *parse(const char *quoted)
{
    char *text = strdup(quoted);
    assert_non_null(text);
    for (char *c = text; (c = strchr(c, '\''));) *c = '"';
    json_t *json = json_loads(text, JSON_DECODE_ANY, NULL);
    expect(json, "%s is not JSON", text);
    free(text);
    return json;
}

/* Node 0 is a floor with a matrix: mirrored, twice its size, a quarter turn about y, and 5 m up. Nodes 1 and
 * 2 share a light and a name, and the second is animated. */
static bytes sample(void)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0, 0), 1, 1);
    for (int i = 0; i < 2; i++) model_light(m, (lamp){LIGHT_POINT, 10, .at = {i, 1, 0}});
    model_slide(m, 2, XYZ(1, 1, 0), XYZ(2, 1, 0));
    json_t *nodes = json_object_get(model_json(m), "nodes");
    json_array_set_new(nodes, 0,
                       parse("{'name': 'Floor', 'mesh': 0, 'matrix': [0,0,2,0, 0,2,0,0, 2,0,0,0, 0,5,0,1]}"));
    for (size_t i = 1; i <= 2; i++)
        json_object_update_new(
            json_array_get(nodes, i),
            parse("{'name': 'Torch', 'extensions': {'KHR_lights_punctual': {'light': 0}}}"));
    json_object_set_new(json_array_get(nodes, 2), "extras", parse("{'bake_radius': 0.25}"));
    return model_finish(m);
}

static status try_edits(const char *text, scene *out, error *err)
{
    bytes glb = sample();
    json_t *edits = parse(text);
    gltf *doc;
    expect_ok(gltf_parse(&(gltf_source){.file = span_of(&glb)}, &doc, err), err);
    status st = edits_check(edits, err);
    if (st == STATUS_OK) st = gltf_edit(doc, json_array_size(gltf_nodes(doc)), edits, err);
    if (st == STATUS_OK) expect_ok(gltf_read_scene(doc, out, err), err);
    gltf_free(doc);
    json_decref(edits);
    array_free(&glb);
    return st;
}

static scene edited(const char *text)
{
    scene s;
    error err;
    expect_ok(try_edits(text, &s, &err), &err);
    return s;
}

#define expect_at(vector, x, y, z) expect_near(length(sub(vector, XYZ(x, y, z))), 0, 1e-12)

static void a_shared_light_changes_on_one_node_only(void **state)
{
    (void)state;
    scene s =
        edited("[{'node': 1, 'intensity': 4}, {'node': 1, 'color': [1, 0.5, 0], 'translation': [7, 8, 9]}]");
    expect_at(s.lights.items[0].color, 4, 2, 0);
    expect_at(s.lights.items[0].position, 7, 8, 9);
    expect_at(s.lights.items[1].color, 10, 10, 10);
    scene_free(&s);
}

static void a_matrix_keeps_the_parts_that_an_edit_leaves_out(void **state)
{
    (void)state;
    const struct {
        const char *edits;
        dvec3 x, origin;
    } cases[] = {
        {"[{'node': 'Floor', 'translation': [1, 2, 3]}]", {0, 0, 2}, {1, 2, 3}},
        {"[{'node': 0, 'rotation': [0, 0, 0, 7]}]", {-2, 0, 0}, {0, 5, 0}},
        {"[{'node': 0, 'scale': [3, 1, 1]}]", {0, 0, -3}, {0, 5, 0}},
        {"[{'node': 0, 'matrix': [4,0,0,0, 0,1,0,0, 0,0,1,0, 6,0,0,1]}]", {4, 0, 0}, {6, 0, 0}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scene s = edited(cases[i].edits);
        expect_near(length(sub(s.instances.items->world.x, cases[i].x)), 0, 1e-12);
        expect_near(length(sub(s.instances.items->world.origin, cases[i].origin)), 0, 1e-12);
        scene_free(&s);
    }
    scene s = edited("[{'node': 1, 'matrix': [1,0,0,0, 0,1,0,0, 0,0,1,0, 6,0,0,1]}]");
    expect_at(s.lights.items[0].position, 6, 0, 0);
    scene_free(&s);
}

static void expect_same_lights(const char *edits, const char *equivalent)
{
    scene a = edited(edits), b = edited(equivalent);
    assert_int_equal(a.lights.count, b.lights.count);
    for (size_t i = 0; i < a.lights.count; i++) {
        const scene_light *l = &a.lights.items[i], *m = &b.lights.items[i];
        expect(l->kind == m->kind && l->range == m->range && l->size == m->size && l->mode == m->mode &&
                   l->cos_inner == m->cos_inner && l->cos_outer == m->cos_outer &&
                   l->extent.x == m->extent.x && l->extent.y == m->extent.y &&
                   l->casts_no_shadow == m->casts_no_shadow && length(sub(l->color, m->color)) == 0 &&
                   length(sub(l->position, m->position)) == 0 &&
                   strcmp(a.groups.names[l->group].text, b.groups.names[m->group].text) == 0,
               "%s differs from %s", edits, equivalent);
    }
    scene_free(&a), scene_free(&b);
}

#define ADD(members) "{'add': {'name': 'New', 'position': [0, 2, 0], " members "}}"
#define SPOT_LIGHT                                                                                           \
    ADD("'type': 'spot', 'intensity': 5, 'range': 9, 'spot': {'outerConeAngle': 1.2}, 'extras': "            \
        "{'bake_radius': 0.5}")

static void lights_come_and_go_and_nodes_keep_their_numbers(void **state)
{
    (void)state;
    scene s = edited("[{'node': 1, 'remove': true}, " SPOT_LIGHT
                     ", {'add': {'type': 'disk', 'position': [1, 1, 1]}},"
                     "{'node': 'New', 'translation': [3, 4, 5]}, {'node': 4, 'intensity': 7}]");
    assert_int_equal(s.lights.count, 3);
    for (uint32_t i = 0; i < 3; i++) assert_int_equal(s.lights.items[i].node, i + 2);
    expect_at(s.lights.items[0].color, 10, 10, 10);
    expect_at(s.lights.items[1].position, 3, 4, 5);
    expect_at(s.lights.items[1].direction, 0, -1, 0);
    expect_at(s.lights.items[2].color, 7, 7, 7);
    scene_free(&s);
    s = edited("[{'node': 1, 'remove': true}, {'node': 2, 'remove': true}]");
    assert_int_equal(s.lights.count, 0);
    scene_free(&s);
}

static void a_changed_light_is_like_one_added_so(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"'spot': {'innerConeAngle': 1}, 'range': null, 'extras': {'bake_group': 'night'}",
         "'type': 'spot', 'intensity': 5, 'spot': {'innerConeAngle': 1, 'outerConeAngle': 1.2}, 'extras': "
         "{'bake_radius': 0.5, 'bake_group': 'night'}"},
        {"'type': 'point', 'extras': {'bake_mode': 'indirect', 'bake_radius': null}",
         "'type': 'point', 'intensity': 5, 'range': 9, 'extras': {'bake_mode': 'indirect'}"},
        {"'type': 'rect', 'size': 3, 'rect': {'aspect': 2}, 'color': [1, 0, 0]",
         "'type': 'rect', 'size': 3, 'rect': {'aspect': 2}, 'color': [1, 0, 0]"},
        {"'type': 'disk'}, {'node': 'New', 'type': 'spot', 'intensity': 2, 'extras': {'bake_cast_shadow': "
         "false}",
         "'type': 'spot', 'intensity': 2, 'extras': {'bake_cast_shadow': false}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_same_lights(format_text("[" SPOT_LIGHT ", {'node': 'New', %s}]", cases[i][0]).text,
                           format_text("[" ADD("%s") "]", cases[i][1]).text);
}

static void any_property_changes_on_one_node_only(void **state)
{
    (void)state;
    scene s = edited("[{'node': 1, 'type': 'directional', 'intensity': 3, 'extras': {'bake_angle': 2, "
                     "'bake_cast_shadow': 0, 'bake_group': 'day'}}]");
    const scene_light *changed = &s.lights.items[0], *other = &s.lights.items[1];
    assert_true(changed->kind == LIGHT_SUN && changed->size == 2 && changed->casts_no_shadow);
    assert_string_equal(s.groups.names[changed->group].text, "day");
    assert_true(other->kind == LIGHT_POINT && !other->casts_no_shadow && other->group != changed->group);
    scene_free(&s);

    s = edited("[{'node': 2, 'extras': {'bake_radius': 0.5}}, {'node': 1, 'type': 'rect'}]");
    assert_true(s.lights.items[0].kind == LIGHT_RECT && s.lights.items[1].size == 0.5);
    scene_free(&s);
    s = edited("[{'node': 2, 'extras': {'bake_radius': null}}]");
    assert_false(s.lights.items[1].states_size);
    scene_free(&s);
}

static void malformed_edits_are_refused_without_a_scene(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"'add': 3", "must be an object"},
        {"'add': {'type': 'point', 'intensity': 1}", "position is missing"},
        {"'add': {'type': 'rect', 'position': [0, 0, 0], 'extras': {'bake_mode': 'x'}}", "bake_mode must be"},
        {"'add': {'type': 'rect', 'position': [0, 0, 0]}, 'node': 1", "add stands alone"},
        {"'node': 1, 'remove': false", "remove must be true"},
        {"'node': 1, 'remove': true, 'intensity': 1", "only a node"},
        {"'node': 1, 'type': 'torch'", "not point, spot, directional, rect or disk"},
        {"'node': 1, 'type': null", "cannot be null"},
        {"'node': 1, 'type': 'rect', 'range': 2", "has no range"},
        {"'node': 1, 'size': 1, 'spot': {}", "has no spot"},
        {"'node': 1, 'size': 0", "more than 0"},
        {"'node': 1, 'range': 'far'", "range"},
        {"'node': 1, 'spot': {'outerConeAngle': 1.6}", "pi/2"},
        {"'node': 1, 'spot': {'outer': 1}", "may have only"},
        {"'node': 1, 'ies': 'a.ies', 'type': 'spot'", "must be point"},
        {"'node': 1, 'cookie': 4", "cookie"},
        {"'node': 1, 'bake_radius': 1", "belongs in its extras"},
        {"'node': 1, 'extras': 1", "extras"},
        {"'node': 1, 'extras': {'bake_radios': 1}", "bake_radius"},
        {"'node': 1, 'extras': {'bake_radius': -1}", "bake_radius must be"},
        {"'node': 1, 'extras': {'bake_angle': 500}", "bake_angle must be"},
        {"'node': 1, 'extras': {'bake_cookie': 'a.png'}", "bake_cookie"},
        {"'node': 1, 'extras': {'bake_group': 3}", "bake_group"},
        {"'node': 1, 'extras': {'bake_cast_shadow': 'no'}", "true, false"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        error err;
        json_t *edits = parse(format_text("[{%s}]", cases[i][0]).text);
        expect(edits_check(edits, &err) == STATUS_USAGE, "%s was taken", cases[i][0]);
        expect_text(err.message, "edit 0: ");
        expect_text(err.message, cases[i][1]);
        json_decref(edits);
    }
}

static void refusals_name_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{}", "must be a list"},
        {"[1]", "edit 0: it must be an object"},
        {"[{'intensity': 1}]", "node"},
        {"[{'node': -1}]", "node"},
        {"[{'node': 3}]", "there is no node 3"},
        {"[{'node': 'Torch'}]", "several nodes"},
        {"[{'node': 1}, {'node': 0, 'intensity': 1}]", "edit 1: node 0 has no light"},
        {"[{'node': 1, 'intensity': -1}]", "negative"},
        {"[{'node': 1, 'color': [255, 0, 0]}]", "from 0 to 1"},
        {"[{'node': 1, 'translation': [1, 2]}]", "translation"},
        {"[{'node': 1, 'rotation': [0, 0, 0, 0]}]", "quaternion"},
        {"[{'node': 1, 'matrix': [1,0,0,6, 0,1,0,0, 0,0,1,0, 0,0,0,1]}]", "column by column"},
        {"[{'node': 1, 'scale': [1, 1, 1], 'matrix': []}]", "not both"},
        {"[{'node': 2, 'matrix': [1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1]}]", "animated"},
        {"[{'node': 0, 'remove': true}]", "node 0 has no light"},
        {"[{'node': 1, 'remove': true}, {'node': 1, 'intensity': 1}]", "edit 1: node 1 has no light"},
        {"[{'node': 1, 'size': 2}]", "its type has no size"},
        {"[{'node': 1, 'type': 'directional'}]", "needs an intensity in lux"},
        {"[{'node': 1, 'type': 'spot', 'spot': {'innerConeAngle': 1}}]", "inner < outer"},
        {"[{'node': 1, 'ies': 'a.ies'}]", "a file that the settings name"},
        {"[" SPOT_LIGHT ", " SPOT_LIGHT "]", "edit 1: a node is named \"New\" already"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scene s;
        error err;
        assert_int_equal(try_edits(cases[i][0], &s, &err), STATUS_USAGE);
        expect_text(err.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shared_light_changes_on_one_node_only),
        cmocka_unit_test(a_matrix_keeps_the_parts_that_an_edit_leaves_out),
        cmocka_unit_test(lights_come_and_go_and_nodes_keep_their_numbers),
        cmocka_unit_test(a_changed_light_is_like_one_added_so),
        cmocka_unit_test(any_property_changes_on_one_node_only),
        cmocka_unit_test(malformed_edits_are_refused_without_a_scene),
        cmocka_unit_test(refusals_name_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
