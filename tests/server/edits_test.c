/* Jobs that edit an uploaded scene, and the cache that the server keeps between them. */
#include "host/files.h"
#include "host/process_usage.h"
#include "tests/support/api.h"
#include "tests/support/test.h"

#include <sys/stat.h>
#include <unistd.h>

/* Nodes 0 to 3: a floor, a crate, and two lamps. */
static model *yard(dvec3 crate_at, dvec3 lamp_at, double intensity)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0, 0), 4, 4);
    model_place(m, model_mesh(m), (pose){.at = crate_at});
    model_box(m, XYZ(0, 0, 0), XYZ(0.5, 0.5, 0.5));
    model_light(m, (lamp){LIGHT_POINT, intensity, .at = lamp_at});
    model_light(m, (lamp){LIGHT_POINT, 50, .at = {1, 2, 1}});
    return m;
}

static short_text bake(api *a, const char *scene_id, const char *edits)
{
    short_text job = api_submit(a, scene_id, format_text(", \"edits\": %s", edits).text);
    api_await(a, job.text, "done");
    return job;
}

static json_int_t traced(api *a, const char *job)
{
    json_t *report = api_call(a, 200, format_text("%s/files/report.json", job).text, NULL);
    return json_integer_value(json_object_get(json_object_get(report, "lights"), "traced"));
}

static void expect_page_as_if_baked_from(api *a, const char *job, const char *scene_path)
{
    short_text local = api_file(a, "local"), page = api_file(a, "page.exr");
    run_ok(ARGS(program_path("beambake").text, "bake", scene_path, "-o", local.text,
                "--server=", "--texel-size=0.1", "--uv=unwrap", "--quiet"));
    api_call(a, 200, format_text("%s/files/lightmap-0.exr", job).text, ARGS("-o", page.text));
    run_ok(ARGS("cmp", page.text, api_file(a, "local/lightmap-0.exr").text));
}

static void edits_are_rebaked_like_a_saved_file(void **state)
{
    api *a = *state;
    short_text id = api_upload(a, yard(XYZ(0, 0, 0), XYZ(-1, 2, 0), 100), "yard.glb");
    assert_int_equal(traced(a, bake(a, id.text, "[]").text), 2);
    assert_int_equal(traced(a, bake(a, id.text, "[{\"node\": 2, \"intensity\": 20}]").text), 0);

    api_restart(a, NULL);
    short_text job = bake(a, id.text, "[{\"node\": 2, \"intensity\": 20, \"translation\": [0, 1, -1]}]");
    assert_int_equal(json_array_size(json_object_get(a->json, "edits")), 1);
    assert_int_equal(traced(a, job.text), 1);
    short_text saved = api_file(a, "saved.glb");
    model_save(yard(XYZ(0, 0, 0), XYZ(0, 1, -1), 20), saved.text);
    expect_page_as_if_baked_from(a, job.text, saved.text);

    job = bake(a, id.text, "[{\"node\": 1, \"translation\": [1, 0, 0]}]");
    model_save(yard(XYZ(1, 0, 0), XYZ(-1, 2, 0), 100), saved.text);
    expect_page_as_if_baked_from(a, job.text, saved.text);
    api_call(a, 200, format_text("%s/files/scene.glb", job.text).text, ARGS("-o", saved.text));
    bytes glb = {0};
    error err;
    expect_ok(file_read(saved.text, &glb, &err), &err);
    json_t *document = json_loadb((char *)glb.items + 20, glb.count - 20, JSON_DISABLE_EOF_CHECK, NULL);
    const json_t *moved =
        json_object_get(json_array_get(json_object_get(document, "nodes"), 1), "translation");
    expect_near(json_number_value(json_array_get(moved, 0)), 1, 0);
    json_decref(document);
    array_free(&glb);
}

/* The added lamp, node 2, has the name of the scene's own. Returns the page's path. */
static short_text bake_with_added_lamp(api *a, const char *scene_id, int height, const char *edits)
{
    short_text body = format_text(
        "{\"scene\": \"%s\", \"settings\": {\"texel_size\": 0.2, \"lights\": [{\"type\": \"point\", "
        "\"intensity\": 9, \"position\": [1, %d, 0]}]}, \"edits\": [{\"node\": \"Light\", \"intensity\": "
        "5}%s]}",
        scene_id, height, edits);
    api_call(a, 202, "/v1/jobs", ARGS("-d", body.text));
    short_text job = api_header(a, "Location");
    api_await(a, job.text, "done");
    return format_text("%s/lightmap-0.exr", api_result_folder(a, job.text).text);
}

static void a_light_that_a_setting_adds_can_be_edited(void **state)
{
    api *a = *state;
    model *m = model_floor_and_lamp();
    json_object_set_new(json_array_get(json_object_get(model_json(m), "nodes"), 1), "name",
                        json_string("Light"));
    short_text id = api_upload(a, m, "floor.glb");
    short_text moved = bake_with_added_lamp(a, id.text, 1, ", {\"node\": 2, \"translation\": [1, 3, 0]}");
    short_text placed = bake_with_added_lamp(a, id.text, 3, "");
    run_ok(ARGS("cmp", placed.text, moved.text));
}

static void bad_edits_are_named(void **state)
{
    api *a = *state;
    short_text id = api_upload(a, model_floor_and_lamp(), "floor.glb");
    short_text body =
        format_text("{\"scene\": \"%s\", \"edits\": [{\"node\": 1, \"colour\": [1, 0, 0]}]}", id.text);
    api_refused(a, 400, "the nearest is \"color\"", "/v1/jobs", ARGS("-d", body.text));
    short_text job = api_submit(a, id.text, ", \"edits\": [{\"node\": \"Torch\", \"intensity\": 1}]");
    expect_text(text_member(json_object_get(api_await(a, job.text, "failed"), "error"), "detail"),
                "no node named \"Torch\"");
}

static void the_cache_keeps_to_its_limit(void **state)
{
    api *a = *state;
    api_restart(a, ARGS("--max-cache-mb", "1"));
    short_text id = api_upload(a, model_floor_and_lamp(), "floor.glb");
    for (int i = 0; i < 3; i++) {
        short_text body = format_text(
            "{\"scene\": \"%s\", \"settings\": {\"texel_size\": 0.03%d, \"bounces\": 0}}", id.text, i);
        api_call(a, 202, "/v1/jobs", ARGS("-d", body.text));
        api_await(a, api_header(a, "Location").text, "done");
    }
    outcome used =
        process_run(ARGS("du", "-sk", "--apparent-size", format_text("%s/cache", a->data.text).text));
    assert_in_range(strtol(used.out, NULL, 10), 256, 1024);
    outcome_free(&used);
}

/* Without its tally the cache is listed, as when it is full, and each time by another of libuv's threads. */
static void listing_a_large_cache_leaves_no_memory_behind(void **state)
{
#ifdef __SANITIZE_ADDRESS__
    skip(); /* which holds on to what is freed */
#endif
    enum { ENTRIES = 30000, LISTING_BYTES = ENTRIES * 64 };
    api *a = *state;
    short_text id = api_upload(a, model_floor_and_lamp(), "floor.glb");
    api_await(a, api_submit_anew(a, id.text, "").text, "done");
    for (int i = 0; i < ENTRIES; i++)
        assert_int_equal(mknod(format_text("%s/cache/%032x.beambake", a->data.text, i).text, S_IFREG, 0), 0);

    int64_t before = process_usage_of(a->server.process.pid).held_bytes;
    for (int i = 0; i < 8; i++) {
        assert_int_equal(unlink(format_text("%s/cache/beambake.tally", a->data.text).text), 0);
        api_await(a, api_submit_anew(a, id.text, "").text, "done");
    }
    assert_in_range(process_usage_of(a->server.process.pid).held_bytes, 1, before + 2L * LISTING_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(edits_are_rebaked_like_a_saved_file),
        API_TEST(a_light_that_a_setting_adds_can_be_edited),
        API_TEST(bad_edits_are_named),
        API_TEST(the_cache_keeps_to_its_limit),
        API_TEST(listing_a_large_cache_leaves_no_memory_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
