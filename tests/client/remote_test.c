/* beambake against a real beambaked. */
#include "host/files.h"
#include "tests/support/api.h"
#include "tests/support/client.h"
#include "tests/support/daemon.h"
#include "tests/support/model.h"
#include "tests/support/picture.h"
#include "tests/support/secrets.h"
#include "tests/support/test.h"

#include <limits.h>
#include <signal.h>

static test_daemon start_server(void)
{
    test_daemon server = daemon_start("data", ARGS("--threads", "1"));
    setenv("BEAMBAKE_SERVER", server.url, 1);
    return server;
}

static short_text submit(const char *scene_path, const char *label)
{
    outcome o = process_run(CLIENT("submit", scene_path, "--label", label, "--quiet"));
    expect(o.exit_status == 0, "%s", o.err);
    short_text id = format_text("%.*s", (int)strcspn(o.out, "\n"), o.out);
    outcome_free(&o);
    return id;
}

/* The `jobs` array of what a `jobs --json` command printed. */
static json_t *listed_jobs(const char *const argv[])
{
    outcome o = process_run(argv);
    json_t *answer = json_loads(o.out, 0, NULL), *jobs = json_incref(json_object_get(answer, "jobs"));
    expect(jobs, "%s%s", o.out, o.err);
    json_decref(answer);
    outcome_free(&o);
    return jobs;
}

static void a_server_gives_the_same_bytes(void **state)
{
    (void)state;
    test_daemon server = start_server();
    split_glb("lamp.glb", ".");
    static const char *const scenes[] = {"lamp.glb", "split.gltf"};
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        expect_exit(0, "\"job\": null",
                    CLIENT("bake", scenes[i], "-o", "here", "--texel-size=0.1", "--json", "--server="));
        expect_exit(0, "% upload", CLIENT("bake", scenes[i], "-o", "there", "--texel-size=0.1"));
        expect_same_result("here", "there");
    }
    daemon_stop(&server);
}

#define PROFILE "IESNA:LM-63-2002\r\nTILT=NONE\r\n1 -1 1 2 1 1 2 0 0 0 1 1 1 0 90 0 100 0\r\n"
#define RIG(profile, cookie)                                                                                 \
    "[{\"ies\": \"lamp.ies\", \"position\": [1, 1, 0]}, {\"ies\": \"" profile                                \
    "\", \"position\": [0, 1, 1]},"                                                                          \
    " {\"type\": \"directional\", \"intensity\": 9, \"cookie\": \"" cookie "\"}]"

static void the_files_of_lights_travel_with_their_job(void **state)
{
    (void)state;
    test_daemon server = start_server();
    error err;
    bytes cookie = picture_png((bitmap){2, 1, (rgba8[]){RGBA(200, 90, 40, 255), RGBA(0, 0, 0, 0)}});
    assert_true(folder_make("rig/more"));
    expect_ok(file_publish("rig/more", "leaves.png", span_of(&cookie), &err), &err);
    array_free(&cookie);
    write_text("rig", "lamp.ies", PROFILE);
    write_text("rig", "copy.ies", PROFILE);
    write_text("rig", "bad.ies", PROFILE "7");
    write_text("rig", "lights.json", RIG("copy.ies", "more\\\\leaves.png"));
    write_text("rig", "inline.json", "{\"lights\": " RIG("lamp.ies", "more/leaves.png") "}");
    write_text(".", "named.json", "{\"lights\": \"rig/lights.json\"}");

    expect_exit(0, "4 lights",
                CLIENT("bake", "lamp.glb", "-o", "here", "--texel-size=0.2", "--lights=rig/lights.json",
                       "--server="));
    static const char *const ways[] = {"--lights=rig/lights.json", "--settings=rig/inline.json",
                                       "--settings=named.json"};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        expect_exit(0, "", CLIENT("bake", "lamp.glb", "-o", "there", "--texel-size=0.2", ways[i]));
        expect_same_result("here", "there");
    }
    write_text("rig", "lights.json", RIG("bad.ies", "more/leaves.png"));
    expect_exit(3, "its ies, rig/bad.ies: line 4",
                CLIENT("bake", "lamp.glb", "-o", "out", ways[0], "--server="));
    expect_exit(3, ": line 4", CLIENT("bake", "lamp.glb", "-o", "out", ways[0]));
    write_text("rig", "lights.json", RIG("lamp.ies", "lamp.ies"));
    expect_exit(3, "neither PNG nor JPEG", CLIENT("bake", "lamp.glb", "-o", "out", ways[0]));
    write_text("rig", "lights.json", RIG("lamp.ies", "missing.png"));
    expect_exit(3, "rig/missing.png", CLIENT("submit", "lamp.glb", ways[0]));

    outcome o = process_run(ARGS("curl", "-s", "--noproxy", "*", "--data-binary", "@lamp.glb", "--url-query",
                                 "lights=[{\"ies\":\"rig/lamp.ies\",\"position\":[0,1,0]}]",
                                 format_text("%s/v1/bake", server.url).text));
    expect_text(o.out, "ies must be the id");
    outcome_free(&o);
    daemon_stop(&server);
}

static void a_profile_beside_its_scene_is_packed(void **state)
{
    (void)state;
    test_daemon server = start_server();
    model *m = model_floor_and_lamp();
    json_object_set_new(json_object_get(model_json(m), "extensions"), "EXT_lights_ies",
                        json_pack("{s[{ss}]}", "lights", "uri", "my%20lamp.ies"));
    model_set(m, model_group(m, (pose){.at = {0, 1, 1}}), "extensions", "{'EXT_lights_ies': {'light': 0}}");
    model_save(m, "profiled.glb");
    write_text(".", "my lamp.ies", PROFILE);
    expect_exit(0, "2 lights", CLIENT("bake", "profiled.glb", "-o", "here", "--texel-size=0.2", "--server="));
    expect_exit(0, "", CLIENT("bake", "profiled.glb", "-o", "there", "--texel-size=0.2"));
    expect_same_result("here", "there");
    daemon_stop(&server);
}

static void every_layer_comes_from_a_server(void **state)
{
    (void)state;
    test_daemon server = start_server();
    write_text(
        ".", "layers.json",
        "{\"layers\": [\"direction\", \"ao\"], \"formats\": [\"png\", \"rgbm\", \"ktx2\", \"dds\", \"glb\"], "
        "\"texel_size\": 0.2, "
        "\"probes\": 2, \"lights\": "
        "[{\"type\": \"directional\", \"intensity\": 9, \"extras\": {\"bake_group\": \"a/b \u00e9\", "
        "\"bake_mode\": \"shadowmask\"}}]}");
    for (int again = 0; again < 2; again++) {
        expect_exit(0, "", CLIENT("bake", "lamp.glb", "-o", "here", "--settings=layers.json", "--server="));
        expect_exit(0, "", CLIENT("bake", "lamp.glb", "-o", "there", "--settings=layers.json"));
        run_ok(ARGS("diff", "-r", "-x", "report.json", "here", "there"));
    }
    daemon_stop(&server);
}

static char exr_sky[PATH_MAX]; /* absolute, since each test has its own current folder */

static void a_sky_image_travels_with_its_job(void **state)
{
    (void)state;
    test_daemon server = start_server();
    FILE *file = fopen("sky.hdr", "we");
    assert_non_null(file);
    fputs("#?RADIANCE\n\n-Y 1 +X 1\n\x80\x80\x80\x82", file);
    fclose(file);
    expect_exit(
        0, "",
        CLIENT("bake", "lamp.glb", "-o", "here", "--texel-size=0.2", "--sky-image=sky.hdr", "--server="));
    expect_exit(0, "", CLIENT("bake", "lamp.glb", "-o", "there", "--texel-size=0.2", "--sky-image=sky.hdr"));
    expect_same_result("here", "there");
    short_text exr = format_text("--sky-image=%s", exr_sky);
    expect_exit(0, "",
                CLIENT("bake", "lamp.glb", "-o", "here", "--texel-size=0.2", exr.text, "--sky-rotation=-40",
                       "--scale=2", "--server="));
    expect_exit(0, "",
                CLIENT("bake", "lamp.glb", "-o", "there", "--texel-size=0.2", exr.text, "--sky-rotation=-40",
                       "--scale=2"));
    expect_same_result("here", "there");
    expect_exit(3, "missing.hdr", CLIENT("bake", "lamp.glb", "-o", "out", "--sky-image=missing.hdr"));
    expect_exit(3, "not a Radiance", CLIENT("bake", "lamp.glb", "-o", "out", "--sky-image=lamp.glb"));

    outcome o = process_run(ARGS("curl", "-s", "--noproxy", "*", "--data-binary", "@lamp.glb",
                                 format_text("%s/v1/bake?sky_image=sky.hdr", server.url).text));
    expect_text(o.out, "sky_image must be the id");
    outcome_free(&o);
    daemon_stop(&server);
}

static void a_known_scene_is_not_sent_again(void **state)
{
    (void)state;
    test_daemon server = start_server();
    expect_exit(0, "% upload", CLIENT("submit", "lamp.glb"));
    outcome o = process_run(CLIENT("submit", "lamp.glb", "--server", format_text("%s/", server.url).text));
    assert_int_equal(o.exit_status, 0);
    assert_string_equal(o.err, "");
    outcome_free(&o);
    daemon_stop(&server);
}

static void a_job_from_submit_to_fetch(void **state)
{
    (void)state;
    test_daemon server = start_server();
    short_text id = submit("lamp.glb", "first try");
    expect_exit(0, format_text("%s done", id.text).text, CLIENT("watch", id.text));
    expect_exit(0, "file      lightmap-0.exr", CLIENT("status", id.text));
    expect_exit(0, "\"state\": \"done\"", CLIENT("status", id.text, "--json"));
    expect_exit(0, "first try", CLIENT("jobs"));
    expect_exit(0, "", CLIENT("fetch", id.text, "-o", "out"));
    expect_listing("out", RESULT_LISTING);
    daemon_stop(&server);
}

static void jobs_are_cancelled_and_listed(void **state)
{
    (void)state;
    test_daemon server = start_server();
    model_save(model_many_lights(24), "hall.glb");
    short_text slow = submit("hall.glb", "slow"), quick = submit("lamp.glb", "quick");
    expect_exit(0, slow.text, CLIENT("cancel", slow.text));
    expect_exit(6, "was cancelled", CLIENT("watch", slow.text));
    expect_exit(6, "was cancelled", CLIENT("fetch", slow.text, "-o", "out"));
    expect_exit(0, "", CLIENT("fetch", quick.text, "-o", "out"));

    json_t *newest = listed_jobs(CLIENT("jobs", "--json", "--limit", "1"));
    json_t *cancelled = listed_jobs(CLIENT("jobs", "--json", "--state", "cancelled"));
    const char *newest_id = "", *cancelled_id = "";
    assert_int_equal(json_unpack(newest, "[{ss}!]", "id", &newest_id), 0);
    assert_int_equal(json_unpack(cancelled, "[{ss}!]", "id", &cancelled_id), 0);
    assert_string_equal(newest_id, quick.text);
    assert_string_equal(cancelled_id, slow.text);
    json_decref(newest);
    json_decref(cancelled);
    daemon_stop(&server);
}

static void failures_have_their_exit_statuses(void **state)
{
    (void)state;
    test_daemon server = start_server();
    model *m = model_floor_and_lamp();
    json_object_set_new(json_array_get(json_object_get(model_json(m), "nodes"), 0), "mesh", json_integer(99));
    model_save(m, "bad.glb");
    expect_exit(3, "mesh", CLIENT("bake", "bad.glb", "-o", "out"));
    expect_exit(6, "HTTP 404", CLIENT("status", "0123456789abcdef"));
    expect_exit(2, "not a job's id", CLIENT("status", "../scenes"));
    expect_exit(2, "not the URL of an HTTP server", CLIENT("jobs", "--server", "file:///"));
    daemon_stop(&server);
    expect_exit(6, "cannot reach", CLIENT("bake", "lamp.glb", "-o", "out"));
    expect_listing(".", "bad.glb data lamp.glb");
}

static void ctrl_c_cancels_the_job_of_a_bake(void **state)
{
    (void)state;
    test_daemon server = start_server();
    model_save(model_many_lights(24), "hall.glb");
    process p = process_start(CLIENT("bake", "hall.glb", "-o", "out"));
    free(process_await(&p, p.err, "direct"));
    expect_stopped_by(&p, SIGINT);
    expect_listing(".", "data hall.glb lamp.glb");

    json_t *jobs = listed_jobs(CLIENT("jobs", "--json"));
    const char *id = "";
    assert_int_equal(json_unpack(jobs, "[{ss}!]", "id", &id), 0);
    expect_exit(6, "was cancelled", CLIENT("watch", id));
    json_decref(jobs);
    daemon_stop(&server);
}

static void a_bake_goes_through_tls_with_a_token(void **state)
{
    (void)state;
    certificate own = secrets_write_certificate(".", "own"), other = secrets_write_certificate(".", "other");
    test_daemon server = daemon_start("data", ARGS("--tls-cert", own.cert.text, "--tls-key", own.key.text,
                                                   "--token-file", secrets_write_tokens(".").text));
    setenv("BEAMBAKE_SERVER", server.url, 1);
    expect_exit(6, "cannot trust", CLIENT("jobs", "--ca-file", other.cert.text, "--retry-seconds", "1000"));
    expect_exit(2, "cannot use --ca-file", CLIENT("jobs", "--ca-file", "absent"));
    setenv("BEAMBAKE_CA_FILE", own.cert.text, 1);
    expect_exit(6, "needs a token", CLIENT("bake", "lamp.glb", "-o", "out"));
    setenv("BEAMBAKE_TOKEN", "two\r\nHeader: lines of it", 1);
    expect_exit(2, "BEAMBAKE_TOKEN: a token is", CLIENT("jobs"));
    setenv("BEAMBAKE_TOKEN", "wrong-token-0123456789", 1);
    expect_exit(6, "not one of this server's", CLIENT("jobs"));
    expect_exit(0, "",
                CLIENT("bake", "lamp.glb", "-o", "out", "--texel-size", "0.2", "--token-file", "tokens"));
    expect_listing("out", RESULT_LISTING);
    setenv("BEAMBAKE_TOKEN", OTHER_TOKEN "\n", 1);
    expect_exit(0, "done", CLIENT("jobs"));
    daemon_stop(&server);
}

/* The system's certificates are hidden from the client alone, in a mount namespace of its own. */
static void a_system_without_certificates_is_named_as_the_cause(void **state)
{
    (void)state;
    outcome allowed = process_run(ARGS("unshare", "-rm", "mount", "-t", "tmpfs", "none", "/etc/ssl/certs"));
    bool can_hide = allowed.exit_status == 0;
    outcome_free(&allowed);
    if (!can_hide) skip();
    certificate own = secrets_write_certificate(".", "own");
    test_daemon server = daemon_start("data", ARGS("--tls-cert", own.cert.text, "--tls-key", own.key.text));
    expect_exit(2, "this system has no CA certificates",
                ARGS("unshare", "-rm", "sh", "-ec",
                     "mount -t tmpfs none /etc/ssl/certs; exec \"$0\" jobs --server \"$1\"",
                     program_path("beambake").text, server.url));
    daemon_stop(&server);
}

static void a_bake_outlasts_its_server_being_killed(void **state)
{
    (void)state;
    api a = {.scratch = {"."}, .data = {"data"}, .server = start_server()};
    short_text address = format_text("%s", a.server.url + strlen("http://"));
    run_ok(ARGS("curl", "-sf", "--data-binary", "@lamp.glb", format_text("%s/v1/scenes", a.server.url).text));
    outcome sum = process_run(ARGS("sha256sum", "lamp.glb"));
    short_text scene_id = format_text("%.64s", sum.out);
    outcome_free(&sum);

    api_hold_scene(&a, scene_id.text);
    process p = process_start(
        CLIENT("bake", "lamp.glb", "-o", "out", "--texel-size", "0.2", "--retry-seconds", "100"));
    free(process_await(&a.server.process, a.server.process.err, "pid="));
    daemon_kill(&a.server);
    free(process_await(&p, p.err, "trying again"));
    api_release_scene(&a, scene_id.text, false);
    a.server = daemon_start("data", ARGS("--listen", address.text));
    outcome o = process_finish(&p);
    expect(o.exit_status == 0, "%s", o.err);
    outcome_free(&o);
    daemon_stop(&a.server);
    expect_exit(0, "", CLIENT("bake", "lamp.glb", "-o", "here", "--texel-size", "0.2", "--server", ""));
    expect_same_result("out", "here");
}

int main(void)
{
    if (!realpath("tests/fixtures/sky-dwaa.exr", exr_sky)) return 1;
    const struct CMUnitTest tests[] = {
        client_test(the_files_of_lights_travel_with_their_job),
        client_test(a_profile_beside_its_scene_is_packed),
        client_test(every_layer_comes_from_a_server),
        client_test(a_sky_image_travels_with_its_job),
        client_test(a_server_gives_the_same_bytes),
        client_test(a_known_scene_is_not_sent_again),
        client_test(a_job_from_submit_to_fetch),
        client_test(jobs_are_cancelled_and_listed),
        client_test(failures_have_their_exit_statuses),
        client_test(a_bake_goes_through_tls_with_a_token),
        client_test(a_system_without_certificates_is_named_as_the_cause),
        client_test(a_bake_outlasts_its_server_being_killed),
        client_test(ctrl_c_cancels_the_job_of_a_bake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
