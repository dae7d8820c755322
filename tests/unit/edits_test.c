/* What edits do to a document's nodes and lights. */
#include "core/io/gltf/edits.h"
#include "tests/support/model.h"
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
        cmocka_unit_test(refusals_name_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
