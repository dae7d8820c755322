/* Uploads. */
#include "tests/support/api.h"
#include "tests/support/test.h"

#include <sys/resource.h>
#include <unistd.h>

#define GZIP "-H", "Content-Encoding: gzip"

/* Both return "@FILE", as curl wants it. */
static short_text save(const api *a, const char *name, const void *data, size_t size)
{
    short_text file = api_file(a, name);
    FILE *stream = fopen(file.text, "we");
    expect(stream && fwrite(data, 1, size, stream) == size && fclose(stream) == 0, "cannot write %s", name);
    return format_text("@%s", file.text);
}

static short_text save_zeros(const api *a, const char *name, off_t size)
{
    short_text argument = save(a, name, "", 0);
    assert_int_equal(truncate(argument.text + 1, size), 0);
    return argument;
}

static void expect_no_leftovers(const api *a)
{
    outcome listing = process_run(ARGS("ls", "-A", format_text("%s/uploads", a->data.text).text));
    assert_string_equal(listing.out, "");
    outcome_free(&listing);
}

static void a_scene_is_named_by_its_hash_and_can_be_removed(void **state)
{
    api *a = *state;
    const char *id = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    short_text path = format_text("/v1/scenes/%s", id);
    api_call(a, 404, path.text, ARGS("-I"));
    assert_string_equal(text_member(api_call(a, 201, "/v1/scenes", ARGS("-d", "abc")), "id"), id);
    assert_string_equal(api_header(a, "Location").text, path.text);
    assert_string_equal(text_member(api_call(a, 200, "/v1/scenes", ARGS("-d", "abc")), "id"), id);

    api_call(a, 200, path.text, ARGS("-I"));
    json_t *info = api_call(a, 200, path.text, NULL);
    assert_int_equal(json_integer_value(json_object_get(info, "size")), 3);
    expect_text(text_member(info, "created_at"), "Z");
    assert_true(json_is_null(json_object_get(info, "last_used_at")));

    api_call(a, 204, path.text, ARGS("-X", "DELETE"));
    api_refused(a, 404, id, path.text, NULL);
    api_refused(a, 404, id, path.text, ARGS("-X", "DELETE"));
    expect_no_leftovers(a);
}

static void gzip_and_chunks_do_not_change_the_id(void **state)
{
    api *a = *state;
    static uint8_t content[1 << 20];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof content; i++) content[i] = (uint8_t)random_between(&seed, 0, 4);
    digest id = digest_of((span){content, sizeof content});

    /* In two gzip members, which is what parallel compressors write. */
    short_text first = save(a, "first", content, 1 << 16);
    short_text rest = save(a, "rest", content + (1 << 16), sizeof content - (1 << 16));
    outcome zipped = process_run(ARGS("gzip", "-c", first.text + 1, rest.text + 1));
    short_text whole = save(a, "whole.gz", zipped.out, zipped.out_size);
    short_text cut = save(a, "cut.gz", zipped.out, zipped.out_size - 1);
    outcome_free(&zipped);

    api_call(a, 201, "/v1/scenes", ARGS(GZIP, "--data-binary", whole.text));
    assert_string_equal(text_member(a->json, "id"), id.hex);
    short_text plain = save(a, "plain", content, sizeof content);
    run_ok(ARGS("cmp", plain.text + 1, format_text("%s/scenes/%s", a->data.text, id.hex).text));
    api_call(a, 200, "/v1/scenes", ARGS("-H", "Transfer-Encoding: chunked", "--data-binary", plain.text));
    assert_string_equal(text_member(a->json, "id"), id.hex);

    api_refused(a, 400, "ends too soon", "/v1/scenes", ARGS(GZIP, "--data-binary", cut.text));
    api_refused(a, 400, "not valid gzip", "/v1/scenes", ARGS(GZIP, "-d", "plain text"));
    api_refused(a, 415, "\"br\"", "/v1/scenes", ARGS("-H", "Content-Encoding: br", "-d", "x"));
    api_refused(a, 400, "empty", "/v1/scenes", ARGS("-X", "POST"));
    expect_no_leftovers(a);
}

static void the_size_limit_holds_however_a_scene_is_sent(void **state)
{
    api *a = *state;
    api_restart(a, ARGS("--max-upload-mb", "1"));
    assert_int_equal(
        json_integer_value(json_object_get(api_call(a, 200, "/healthz", NULL), "max_upload_bytes")), 1 << 20);
    api_call(a, 201, "/v1/scenes", ARGS("--data-binary", save_zeros(a, "fits", 1 << 20).text));

    short_text large = save_zeros(a, "large", (1 << 20) + 1);
    const char *ways[] = {"Expect: 100-continue", "Expect:", "Transfer-Encoding: chunked"};
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        api_refused(a, 413, "1 MiB", "/v1/scenes", ARGS("-H", ways[i], "--data-binary", large.text));
    run_ok(ARGS("gzip", large.text + 1));
    api_refused(a, 413, "1 MiB", "/v1/bake",
                ARGS(GZIP, "--data-binary", format_text("%s.gz", large.text).text));
    expect_no_leftovers(a);
}

static void a_full_disk_is_reported_and_recovered_from(void **state)
{
    api *a = *state;
    short_text large = save_zeros(a, "large", 2 << 20);
    pid_t server = a->server.process.pid;
    struct rlimit roomy;
    assert_int_equal(prlimit(server, RLIMIT_FSIZE, NULL, &roomy), 0);
    assert_int_equal(prlimit(server, RLIMIT_FSIZE, &(struct rlimit){1 << 20, roomy.rlim_max}, NULL), 0);
    api_refused(a, 507, "cannot store the scene", "/v1/scenes", ARGS("--data-binary", large.text));
    expect_no_leftovers(a);
    assert_int_equal(prlimit(server, RLIMIT_FSIZE, &roomy, NULL), 0);
    api_call(a, 201, "/v1/scenes", ARGS("--data-binary", large.text));
}

static void a_scene_that_a_job_needs_stays(void **state)
{
    api *a = *state;
    short_text scene_id = api_upload(a, model_floor_and_lamp(), "scene.glb");
    short_text path = format_text("/v1/scenes/%s", scene_id.text);
    api_hold_scene(a, scene_id.text);
    short_text job = api_submit(a, scene_id.text, "");
    expect_text(text_member(api_call(a, 200, path.text, NULL), "last_used_at"), "Z");
    api_refused(a, 409, "need this scene", path.text, ARGS("-X", "DELETE"));
    api_call(a, 204, job.text, ARGS("-X", "DELETE"));
    api_call(a, 204, path.text, ARGS("-X", "DELETE"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(a_scene_is_named_by_its_hash_and_can_be_removed),
        API_TEST(gzip_and_chunks_do_not_change_the_id),
        API_TEST(the_size_limit_holds_however_a_scene_is_sent),
        API_TEST(a_full_disk_is_reported_and_recovered_from),
        API_TEST(a_scene_that_a_job_needs_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
