/* Downloads. */
#include "tests/support/api.h"
#include "tests/support/test.h"

#include <sys/stat.h>

/* All but report.json, which differs from run to run. */
static const char *const stable_files[] = {"lightmap-0.exr", "scene.glb", "manifest.json"};

static void expect_archive_like_local(api *a, const char *archive)
{
    short_text folder = api_file(a, "unpacked");
    assert_int_equal(mkdir(folder.text, 0700), 0);
    run_ok(ARGS("tar", "-xzf", archive, "-C", folder.text));
    run_ok(ARGS("diff", "-r", "-x", "report.json", folder.text, api_file(a, "local").text));
    run_ok(ARGS("test", "-s", api_file(a, "unpacked/report.json").text));
    scratch_remove(folder.text);
}

static void every_way_gives_the_bytes_of_a_local_bake(void **state)
{
    api *a = *state;
    short_text job = api_submit(a, api_upload(a, model_many_lights(2), "scene.glb").text, "");
    short_text input = api_file(a, "scene.glb"), download = api_file(a, "download");
    run_ok(ARGS("env", "-u", "BEAMBAKE_SERVER", program_path("beambake").text, "bake", input.text, "-o",
                api_file(a, "local").text, "--texel-size", "0.1", "--threads", "1", "--quiet"));
    api_await(a, job.text, "done");

    for (size_t i = 0; i < COUNT_OF(stable_files); i++) {
        api_call(a, 200, format_text("%s/files/%s", job.text, stable_files[i]).text,
                 ARGS("-o", download.text));
        run_ok(ARGS("cmp", download.text, format_text("%s/local/%s", a->scratch.text, stable_files[i]).text));
    }
    api_call(a, 200, format_text("%s/result.tar.gz", job.text).text, ARGS("-o", download.text));
    expect_archive_like_local(a, download.text);

    api_call(a, 200, "/v1/bake?texel_size=0.1&label=once",
             ARGS("--data-binary", format_text("@%s", input.text).text, "-o", download.text));
    expect_archive_like_local(a, download.text);
    assert_string_equal(text_member(api_await(a, api_header(a, "Content-Location").text, "done"), "label"),
                        "once");
}

static void an_archive_of_many_pieces_arrives_whole(void **state)
{
    api *a = *state;
    static char noise[2 << 20];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof noise; i++) noise[i] = (char)random_between(&seed, 'a', 'z');
    model *m = model_floor_and_lamp();
    json_object_set_new(model_json(m), "extras", json_pack("{ss%}", "noise", noise, sizeof noise));
    short_text job = api_submit(a, api_upload(a, m, "scene.glb").text, "");
    api_await(a, job.text, "done");

    short_text path = format_text("%s/result.tar.gz", job.text), archive = api_file(a, "result.tar.gz");
    api_call(a, 200, path.text, ARGS("-o", archive.text));
    outcome packed = process_run(ARGS("tar", "-xzOf", archive.text, "scene.glb"));
    api_call(a, 200, format_text("%s/files/scene.glb", job.text).text, NULL);
    assert_true(a->body_size > sizeof noise);
    assert_int_equal(packed.out_size, a->body_size);
    assert_memory_equal(packed.out, a->body, a->body_size);
    outcome_free(&packed);

    /* HEAD leaves nothing on the connection for the next request to trip over. */
    api_call(a, 200, path.text, ARGS("-I", format_text("%s/healthz", a->server.url).text));
    expect_text(a->headers, "application/json");
}

static void files_have_etags_and_ranges(void **state)
{
    api *a = *state;
    short_text job = api_submit(a, api_upload(a, model_floor_and_lamp(), "scene.glb").text, "");
    api_await(a, job.text, "done");
    short_text path = format_text("%s/files/scene.glb", job.text);
    api_call(a, 200, path.text, NULL);
    assert_string_equal(api_header(a, "Content-Type").text, "model/gltf-binary");
    short_text etag = api_header(a, "ETag");
    size_t size = a->body_size;
    outcome whole = a->curl;
    a->curl = (outcome){0};

    const struct {
        const char *range;
        int code;
        size_t offset, size;
    } cases[] = {
        {"bytes=1-3", 206, 1, 3},
        {"bytes=10-", 206, 10, size - 10},
        {"bytes=-7", 206, size - 7, 7},
        {"bytes=-99999999", 206, 0, size},
        {"bytes=5-99999999999999999999999", 206, 5, size - 5},
        {"bytes=0-1,5-6", 200, 0, size},
        {"bytes=9-2", 200, 0, size},
        {"bytes=-", 200, 0, size},
        {"bytes=", 200, 0, size},
        {"lines=1-2", 200, 0, size},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        api_call(a, cases[i].code, path.text, ARGS("-H", format_text("Range: %s", cases[i].range).text));
        assert_int_equal(a->body_size, cases[i].size);
        assert_memory_equal(a->body, whole.out + cases[i].offset, cases[i].size);
    }
    outcome_free(&whole);

    api_refused(a, 416, "outside", path.text, ARGS("-r", format_text("%zu-", size).text));
    assert_string_equal(api_header(a, "Content-Range").text, format_text("bytes */%zu", size).text);
    api_refused(a, 416, "outside", path.text, ARGS("-r", "-0"));
    api_call(a, 206, path.text, ARGS("-r", "0-3", "-H", format_text("If-Range: %s", etag.text).text));
    assert_string_equal(api_header(a, "Content-Range").text, format_text("bytes 0-3/%zu", size).text);
    api_call(a, 200, path.text, ARGS("-r", "0-3", "-H", "If-Range: \"other\""));
    api_call(a, 304, path.text, ARGS("-H", format_text("If-None-Match: %s", etag.text).text));
    api_call(a, 200, path.text, ARGS("-I"));
    assert_string_equal(api_header(a, "Content-Length").text, format_text("%zu", size).text);

    const char *outside[] = {"..", "../../jobs.sqlite", "..%2F..%2Fjobs.sqlite", "lightmap-1.exr"};
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        api_call(a, 404, format_text("%s/files/%s", job.text, outside[i]).text, NULL);
}

static void each_format_has_its_media_type(void **state)
{
    static const char *const types[][2] = {{"lightmap-0.rgbm.png", "image/png"},
                                           {"lightmap-0.ktx2", "image/ktx2"},
                                           {"lightmap-0.dds", "image/vnd-ms.dds"},
                                           {"lit.glb", "model/gltf-binary"}};
    api *a = *state;
    short_text body = format_text("{\"scene\": \"%s\", \"settings\": {\"texel_size\": 0.1, "
                                  "\"formats\": [\"rgbm\", \"ktx2\", \"dds\", \"glb\"]}}",
                                  api_upload(a, model_floor_and_lamp(), "scene.glb").text);
    api_call(a, 202, "/v1/jobs", ARGS("-d", body.text));
    short_text job = api_header(a, "Location");
    api_await(a, job.text, "done");
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        api_call(a, 200, format_text("%s/files/%s", job.text, types[i][0]).text, NULL);
        assert_string_equal(api_header(a, "Content-Type").text, types[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(every_way_gives_the_bytes_of_a_local_bake),
        API_TEST(an_archive_of_many_pieces_arrives_whole),
        API_TEST(files_have_etags_and_ranges),
        API_TEST(each_format_has_its_media_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
