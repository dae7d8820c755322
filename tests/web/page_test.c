/* The web page: its routes with curl, and then the page itself in Chromium, which visit.js drives. */
#include "tests/support/api.h"
#include "tests/support/secrets.h"
#include "tests/support/test.h"

#include <sys/stat.h>

static void serves_the_page(void **state)
{
    api *a = *state;
    api_call(a, 200, "/", NULL);
    expect_text(api_header(a, "Content-Type").text, "text/html");
    expect_text(a->body, "<title>beambake</title>");
    api_call(a, 200, "/web/three/build/three.module.js", NULL);
    expect_text(api_header(a, "Content-Type").text, "text/javascript");
    api_refused(a, 404, "no file \"absent.js\"", "/web/absent.js", NULL);
}

static void serves_only_its_own_folder(void **state)
{
    api *a = *state;
    short_text web = api_file(a, "web");
    assert_int_equal(mkdir(web.text, 0700), 0);
    assert_int_equal(mkdir(api_file(a, "web/folder.js").text, 0700), 0);
    run_ok(ARGS("touch", api_file(a, "outside.js").text, api_file(a, "web/inside.js").text,
                api_file(a, "web/notes.txt").text));
    api_restart(a, ARGS("--web", web.text));

    api_call(a, 200, "/web/inside.js", NULL);
    api_refused(a, 404, "--web", "/", NULL);
    static const char *const refused[] = {"/web/../outside.js", "/web/%2e%2e%2foutside.js", "/web/notes.txt",
                                          "/web/folder.js/../../outside.js", "/web/folder.js"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        api_refused(a, 404, "no file", refused[i], ARGS("--path-as-is"));
}

static void lists_the_settings_with_a_jobs_defaults(void **state)
{
    api *a = *state;
    short_text scene_id = api_upload(a, model_floor_and_lamp(), "floor.glb");
    api_call(a, 202, "/v1/jobs", ARGS("-d", format_text("{\"scene\": \"%s\"}", scene_id.text).text));
    json_t *defaults = json_incref(json_object_get(a->json, "settings"));
    json_t *list = json_object_get(api_call(a, 200, "/v1/settings", NULL), "settings");
    expect_text(a->body, "\"texel_size\"");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *row = json_array_get(list, i);
        const char *name = text_member(row, "name");
        expect(json_equal(json_object_get(row, "default"), json_object_get(defaults, name)), "%s", name);
        expect(*text_member(row, "help"), "%s has no help", name);
    }
    json_decref(defaults);
}

/* A lightmap holds no highlights, so the floor must have none when it is lit live. */
static void make_matte(model *m)
{
    json_t *document = model_json(m), *materials = json_object_get(document, "materials");
    for (size_t i = 0; i < json_array_size(materials); i++)
        json_object_set_new(json_array_get(materials, i), "extensions",
                            json_pack("{s{si}}", "KHR_materials_specular", "specularFactor", 0));
    json_array_append_new(json_object_get(document, "extensionsUsed"), json_string("KHR_materials_specular"));
}

/* A grey floor of 4 by 4 m, under a lamp that is off centre both ways and too bright for a half float. Its
 * four tiles share a mesh of two primitives. One hangs from the lamp's node, and two are GPU instances. */
static model *tiled_floor(void)
{
    model *m = model_new();
    int tile = model_mesh(m);
    for (int side = -1; side <= 1; side += 2) {
        model_paint(m, XYZ(0.5, 0.5, 0.5));
        model_floor(m, XYZ(0.5 * side, 0, 0), 1, 2);
    }
    const dvec3 at = {0.9, 2, -0.6};
    int light = model_light(m, (lamp){LIGHT_POINT, .intensity = 1e6, .at = at});
    json_object_del(json_array_get(json_object_get(model_json(m), "nodes"), light), "rotation");
    model_adopt(m, light, model_place(m, tile, (pose){.at = sub(XYZ(-1, 0, -1), at)}));
    model_multiply(m, model_place(m, tile, (pose){.turn = {0, PI / 2, 0}}), 2,
                   (vec3[]){{1, 0, 1}, {-1, 0, -1}});
    model_place(m, tile, (pose){.at = {1, 0, 1}, .scale = {-1, 1, 1}});
    make_matte(m);
    return m;
}

static model *unlit_floor(void)
{
    model *m = model_new();
    int floor = model_mesh(m);
    model_floor(m, XYZ(0, 0, 0), 1, 1);
    model_place(m, floor, (pose){0});
    return m;
}

/* Seen from straight above, where the plate, which faces down, shows only by its shadow. */
static model *plate_over_floor(void)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_paint(m, XYZ(0.1, 0.1, 0.1));
    model_floor(m, XYZ(0, 0, 0), 8, 8);
    model_quad(m, XYZ(-0.5, 1.5, -0.5), XYZ(0.5, 1.5, -0.5), XYZ(0.5, 1.5, 0.5), XYZ(-0.5, 1.5, 0.5));
    model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {0, 3, 0}});
    int eye = model_group(m, (pose){.at = {0, 8, 0}, .turn = {-PI / 2, 0, 0}});
    json_object_set_new(json_array_get(json_object_get(model_json(m), "nodes"), eye), "camera",
                        json_integer(0));
    json_object_set_new(
        model_json(m), "cameras",
        json_pack("[{ss s{sf sf}}]", "type", "perspective", "perspective", "yfov", 1.0, "znear", 0.1));
    return m;
}

static void works_in_a_browser(void **state)
{
    api *a = *state;
    short_text lit = api_file(a, "floor.glb"), unlit = api_file(a, "unlit.glb");
    short_text plate = api_file(a, "plate.glb");
    model_save(plate_over_floor(), plate.text);
    model_save(tiled_floor(), lit.text);
    model_save(unlit_floor(), unlit.text);
    test_daemon locked = daemon_start(api_file(a, "locked").text,
                                      ARGS("--token-file", secrets_write_tokens(a->scratch.text).text));
    outcome visit = process_run(ARGS("node", "tests/web/visit.js", locked.url, OTHER_TOKEN, a->server.url,
                                     lit.text, unlit.text, plate.text));
    daemon_stop(&locked);
    print_message("%s", visit.out);
    expect(visit.exit_status == 0, "%s", visit.err);
    outcome_free(&visit);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(serves_the_page),
        API_TEST(serves_only_its_own_folder),
        API_TEST(lists_the_settings_with_a_jobs_defaults),
        API_TEST(works_in_a_browser),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
