/* A farm of real processes on loopback: nats-server, the server and its workers. */
#include "core/baker.h"
#include "core/build_id.h"
#include "host/files.h"
#include "server/farm/broker.h"
#include "tests/support/api.h"
#include "tests/support/client.h"
#include "tests/support/secrets.h"
#include "tests/support/test.h"

#include <signal.h>
#include <unistd.h>

#define LEASE "400ms"
#define PASSWORD "open-sesame"

typedef struct {
    api *api;
    process nats, workers[4];
    int nats_port;
    short_text nats_url, scene;
} farm;

/* It has every kind of step: lights with and without a size, a sun, glow, bounces, and a fine object. */
static model *workshop(void)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_paint(m, XYZ(0.8, 0.6, 0.4));
    model_floor(m, XYZ(0, 0, 0), 9, 9);
    model_box(m, XYZ(-3, 0, -2), XYZ(3, 2, -1.5));
    model_box(m, XYZ(-2, 0, -1.5), XYZ(-1.7, 2, 2));
    model_place(m, model_mesh(m), (pose){.at = {1, 0.3, 0}});
    model_sphere(m, XYZ(0, 0, 0), 0.3, 48);
    model_place(m, model_mesh(m), (pose){.at = {0, 0.1, 2}});
    model_material(m, "{'emissiveFactor': [1, 0.5, 0]}");
    model_floor(m, XYZ(0, 0, 0), 0.3, 0.3);
    for (int i = 0; i < 8; i++) model_light(m, (lamp){LIGHT_POINT, 20, .at = {i - 3.5, 1.5, 1 - i % 3}});
    model_light(m, (lamp){LIGHT_SUN, 5, .direction = {1, -2, 0.5}});
    return m;
}

#define PLAIN "\"texel_size\": 0.12, \"page_size\": 64, \"indirect_quality\": \"low\""
#define ROUGH "\"texel_size\": 0.5, \"bounces\": 0"
#define FANCY PLAIN ", \"sky\": [1, 1, 2], \"bounces\": 1, \"sun_angle\": 2, \"detail_lighting\": \"vertex\""

/* Processes -------------------------------------------------------------------------------------------- */

static void end(process *p, int signal_number, int wanted_status)
{
    kill(p->pid, signal_number);
    outcome o = process_finish(p);
    expect(wanted_status < 0 || o.exit_status == wanted_status, "it exited with %d: %s", o.exit_status,
           o.err);
    outcome_free(&o);
    *p = (process){0};
}

/* The number that follows `words`, once the process has logged them. */
static int await_number(const process *p, const char *words)
{
    char *log = process_await(p, p->err, words);
    int number = (int)strtol(strstr(log, words) + strlen(words), NULL, 10);
    free(log);
    return number;
}

static void await_log(const process *p, const char *words) { free(process_await(p, p->err, words)); }

/* Debian has it in /usr/sbin, which is not on every user's path. */
static void start_nats(farm *f, const char *store, const char *const flags[])
{
    short_text port = format_text("%d", f->nats_port ? f->nats_port : -1), folder = api_file(f->api, store);
    short_text search = format_text("PATH=/usr/sbin:%s", getenv("PATH"));
    const char *argv[24] = {"env", search.text, "nats-server", "-a",  "127.0.0.1",
                            "-p",  port.text,   "-js",         "-sd", folder.text};
    for (size_t count = 10; flags && *flags; count++) argv[count] = *flags++;
    f->nats = process_start(argv);
    await_log(&f->nats, "Server is ready");
    f->nats_port = await_number(&f->nats, "client connections on 127.0.0.1:");
    f->nats_url = format_text("nats://127.0.0.1:%d", f->nats_port);
}

static void start_server(farm *f)
{
    short_text address = format_text("%s", f->api->server.url + strlen("http://"));
    api_restart(f->api, ARGS("--listen", address.text, "--nats", f->nats_url.text, "--lease", LEASE));
}

#define WORKER(f, ...)                                                                                       \
    "worker", "--threads=1", "--data", api_file((f)->api, "workers").text, "--server", (f)->api->server.url, \
        "--nats", __VA_ARGS__

static void start_worker(farm *f, int number)
{
    f->workers[number] = process_start(ARGS(program_path("beambaked").text, WORKER(f, f->nats_url.text)));
    await_log(&f->workers[number], "msg=joined");
}

static int setup(void **state)
{
    void *a;
    api_setup(&a);
    farm *f = *state = allocate(farm, 1);
    assert_non_null(f);
    f->api = a;
    start_nats(f, "nats", NULL);
    start_server(f);
    f->scene = api_upload(f->api, workshop(), "workshop.glb");
    return 0;
}

static int teardown(void **state)
{
    farm *f = *state;
    for (size_t i = 0; i < COUNT_OF(f->workers); i++)
        if (f->workers[i].pid) end(&f->workers[i], SIGTERM, 0);
    if (f->api->server.process.pid) daemon_stop(&f->api->server);
    if (f->nats.pid) end(&f->nats, SIGKILL, -1);
    api_teardown(&(void *){f->api});
    free(f);
    return 0;
}

/* Jobs ------------------------------------------------------------------------------------------------- */

static short_text submit(farm *f, const char *chosen, const char *edits)
{
    short_text body =
        format_text("{\"scene\": \"%s\", \"settings\": {%s}, \"edits\": [%s]}", f->scene.text, chosen, edits);
    return format_text("/v1/jobs/%s",
                       text_member(api_call(f->api, 202, "/v1/jobs", ARGS("-d", body.text)), "id"));
}

static void await_stage(farm *f, const char *route, const char *stage)
{
    for (int tries = 0; !json_is_string(json_object_get(api_call(f->api, 200, route, NULL), "stage")) ||
                        strcmp(text_member(f->api->json, "stage"), stage) != 0;
         tries++) {
        expect(tries < 2000, "the job never said \"%s\": %s", stage, f->api->body);
        usleep(30 * 1000);
    }
}

static void expect_local_bytes(farm *f, const char *route, const char *chosen)
{
    api *a = f->api;
    short_text local = api_file(a, "local");
    write_text(a->scratch.text, "settings.json", format_text("{%s}", chosen).text);
    run_ok(CLIENT("bake", api_file(a, "workshop.glb").text, "-o", local.text, "--server=", "--quiet",
                  "--settings", api_file(a, "settings.json").text));
    api_await(a, route, "done");
    run_ok(ARGS("diff", "-r", "-x", "report.json", local.text, api_result_folder(a, route).text));
}

static json_int_t count_traced(farm *f, const char *route)
{
    json_t *report = api_call(f->api, 200, format_text("%s/files/report.json", route).text, NULL);
    return json_integer_value(json_object_get(json_object_get(report, "lights"), "traced"));
}

static short_text await_run(const farm *f)
{
    const process *server = &f->api->server.process;
    char *log = process_await(server, server->err, "msg=\"run started\" run=");
    short_text run = format_text("/v1/farm/runs/%.32s", strstr(log, " run=") + strlen(" run="));
    free(log);
    return run;
}

static void await_step(const farm *f, int step, const char *news)
{
    const process *server = &f->api->server.process;
    short_text run = await_run(f);
    await_log(server, format_text("msg=\"step %s\" run=%s step=%d ", news, basename(run.text), step).text);
}

/* Starts one worker, and stops its helper in mid-job, with the last of `steps` open. The leader and the
 * helper take turns to be stopped, so that the job cannot run past that, however late this process is. */
static pid_t bake_until(farm *f, const char *route, const int steps[])
{
    pid_t leader = api_await_child(f->api, route), helper = 0;
    for (; await_step(f, *steps, "opened"), steps[1]; steps++) {
        assert_int_equal(kill(leader, SIGSTOP), 0);
        if (!helper) start_worker(f, 0);
        helper = await_number(&f->workers[0], "msg=\"helper confined\" pid=");
        assert_int_equal(kill(helper, SIGCONT), 0);
        await_step(f, *steps, "done");
        assert_int_equal(kill(helper, SIGSTOP), 0);
        assert_int_equal(kill(leader, SIGCONT), 0);
    }
    usleep(50 * 1000); /* in which the worker most likely takes a task */
    return helper;
}

static const int shading[] = {1001, 1002, 0}, bouncing[] = {1001, 1002, 2001, 2002, 0};

/* Tests ------------------------------------------------------------------------------------------------ */

static short_text upload_text(farm *f, const char *name, const char *text)
{
    write_text(f->api->scratch.text, name, text);
    api_call(f->api, 201, "/v1/scenes",
             ARGS("--data-binary", format_text("@%s", api_file(f->api, name).text).text));
    return format_text("%s", text_member(f->api->json, "id"));
}

static void workers_get_the_files_that_settings_name(void **state)
{
    farm *f = *state;
#define NAMING ROUGH ", \"sky_image\": \"%s\", \"lights\": [{\"ies\": \"%s\", \"position\": [0, 1, 0]}]"
    short_text sky = upload_text(f, "sky.hdr", "#?RADIANCE\n\n-Y 1 +X 1\n\x80\x80\x80\x82");
    short_text profile = upload_text(f, "lamp.ies", "TILT=NONE\n1 -1 1 2 1 1 2 0 0 0 1 1 1 0 90 0 100 0");
    start_worker(f, 0);
    short_text route = submit(f, format_text(NAMING, sky.text, profile.text).text, "");
    expect_local_bytes(f, route.text, format_text(NAMING, "sky.hdr", "lamp.ies").text);
#undef NAMING
}

/* Edits that line up the first few lamps. */
static short_text move_lamps(int count, double height)
{
    short_text edits = {""};
    for (int i = 0; i < count; i++)
        edits = format_text("%s%s{\"node\": %d, \"translation\": [%d, %g, 2]}", edits.text, i ? "," : "",
                            3 + i, i - 4, height);
    return edits;
}

static int count_in_log(const farm *f, const char *words)
{
    const process *server = &f->api->server.process;
    char *log = process_await(server, server->err, words);
    int count = 0;
    for (const char *at = log; (at = strstr(at, words)); at++) count++;
    free(log);
    return count;
}

static void one_worker_gives_local_bytes_and_rebakes(void **state)
{
    farm *f = *state;
    api *a = f->api;
    start_worker(f, 0);
    short_text route = submit(f, PLAIN, "");
    expect_local_bytes(f, route.text, PLAIN);
    assert_int_equal(count_traced(f, route.text), 9);
    await_log(&f->workers[0], "seccomp=yes");

    /* The server traces one lamp itself, and has the worker trace eight. */
    for (int lamps = 1; lamps <= 8; lamps += 7) {
        int earlier = count_in_log(f, " step=1001 ");
        route = submit(f, PLAIN, move_lamps(lamps, lamps).text);
        api_await(a, route.text, "done");
        assert_int_equal(count_traced(f, route.text), lamps);
        assert_int_equal(count_in_log(f, " step=1001 ") > earlier, lamps == 8);
    }
    end(&f->workers[0], SIGTERM, 0);

    /* The cache has all that this needs, so it waits for no worker. */
    api_call(a, 204, route.text, ARGS("-X", "DELETE"));
    route = submit(f, PLAIN, move_lamps(8, 8).text);
    api_await(a, route.text, "done");
    assert_int_equal(count_traced(f, route.text), 0);

    /* A manifest has each page's hash. */
    json_t *rebaked =
        json_incref(api_call(a, 200, format_text("%s/files/manifest.json", route.text).text, NULL));
    api_restart(a, ARGS("--data", api_file(a, "alone").text));
    api_upload(a, workshop(), "workshop.glb");
    route = submit(f, PLAIN, move_lamps(8, 8).text);
    api_await(a, route.text, "done");
    assert_true(
        json_equal(rebaked, api_call(a, 200, format_text("%s/files/manifest.json", route.text).text, NULL)));
    json_decref(rebaked);
}

static void three_workers_give_local_bytes(void **state)
{
    farm *f = *state;
    for (int i = 0; i < 3; i++) start_worker(f, i);
    expect_local_bytes(f, submit(f, FANCY, "").text, FANCY);
    for (int i = 0; i < 3; i++) await_log(&f->workers[i], "helper confined");
    await_log(&f->api->server.process, " step=2002 ");
}

#define LAYERED                                                                                              \
    PLAIN ", \"sky\": [1, 1, 2], \"sky_group\": \"day\", \"layers\": [\"direction\", \"ao\"], \"probes\": 2"

static void workers_make_every_layer(void **state)
{
    farm *f = *state;
    model *m = workshop();
    model_extras(m, 2, "{'bake_group': 'glow'}");
    model_extras(m, 4, "{'bake_group': 'night'}");
    model_extras(m, 5, "{'bake_group': 'night', 'bake_mode': 'shadowmask'}");
    f->scene = api_upload(f->api, m, "workshop.glb");
    for (int i = 0; i < 2; i++) start_worker(f, i);
    expect_local_bytes(f, submit(f, LAYERED, "").text, LAYERED);
    await_log(&f->api->server.process, " step=1008 "); /* the tiles of the third pass */
}

static void workers_may_die_leave_and_join_late(void **state)
{
    farm *f = *state;
    short_text route = submit(f, PLAIN, "");
    bake_until(f, route.text, bouncing);
    end(&f->workers[0], SIGKILL, 128 + SIGKILL);
    await_stage(f, route.text, "waiting for a worker");
    double done = json_number_value(json_object_get(f->api->json, "progress"));
    expect(done >= 0.3 && done < 0.9, "the job is %g done as its bounces begin", done);
    assert_true(json_is_null(json_object_get(f->api->json, "eta_seconds")));
    for (int i = 1; i < 4; i++) start_worker(f, i);
    end(&f->workers[1], SIGTERM, 0);
    expect_local_bytes(f, route.text, PLAIN);
}

static void kill_nats_in_mid_job(farm *f, const char *next_store)
{
    short_text route = submit(f, PLAIN, "");
    pid_t helper = bake_until(f, route.text, shading);
    end(&f->nats, SIGKILL, 128 + SIGKILL);
    kill(helper, SIGCONT);
    await_stage(f, route.text, "waiting for NATS");
    start_nats(f, next_store, NULL);
    for (int i = 1; i < 3; i++) start_worker(f, i);
    expect_local_bytes(f, route.text, PLAIN);
}

static void nats_may_be_killed(void **state) { kill_nats_in_mid_job(*state, "nats"); }
static void nats_may_lose_its_store(void **state) { kill_nats_in_mid_job(*state, "blank"); }

static void the_server_may_be_killed(void **state)
{
    farm *f = *state;
    short_text route = submit(f, PLAIN, "");
    bake_until(f, route.text, bouncing);
    daemon_kill(&f->api->server);
    start_server(f);
    for (int i = 1; i < 3; i++) start_worker(f, i);
    expect_local_bytes(f, route.text, PLAIN);
}

static void a_cancel_reaches_the_worker(void **state)
{
    farm *f = *state;
    short_text route = submit(f, PLAIN, "");
    pid_t helper = bake_until(f, route.text, shading);
    api_call(f->api, 200, format_text("%s/cancel", route.text).text, ARGS("-X", "POST"));
    api_await(f->api, route.text, "cancelled");
    for (int tries = 0; kill(helper, 0) == 0; tries++) {
        expect(tries < 3000, "the helper is still there");
        usleep(10 * 1000);
    }
}

static void a_task_that_keeps_failing_fails_its_job(void **state)
{
    farm *f = *state;
    f->workers[0] = process_start(
        ARGS("env", "BEAMBAKE_ISA=abacus", program_path("beambaked").text, WORKER(f, f->nats_url.text)));
    json_t *failed = api_await(f->api, submit(f, PLAIN, "").text, "failed");
    const char *detail = text_member(json_object_get(failed, "error"), "detail");
    expect_text(detail, "failed 5 times");
    expect_text(detail, "abacus");
}

static void data_that_arrives_damaged_is_not_used(void **state)
{
    farm *f = *state;
    short_text route = submit(f, ROUGH, ""), scenes = format_text("%s/scenes", f->api->data.text);
    await_step(f, 1001, "opened");
    write_text(scenes.text, f->scene.text, "another scene");
    start_worker(f, 0);
    await_log(&f->api->server.process, "arrived damaged");
    run_ok(ARGS("cp", api_file(f->api, "workshop.glb").text,
                format_text("%s/%s", scenes.text, f->scene.text).text));
    expect_local_bytes(f, route.text, ROUGH);
}

static void a_worker_keeps_sound_scenes_within_a_limit(void **state)
{
    farm *f = *state;
    short_text scenes = api_file(f->api, "workers/worker-1/scenes"), old = format_text("%s/old", scenes.text);
    assert_true(folder_make(scenes.text));
    write_text(scenes.text, f->scene.text, "another scene");
    run_ok(ARGS("truncate", "-s", "1M", old.text));
    run_ok(ARGS("touch", "-d", "yesterday", old.text));
    f->workers[0] =
        process_start(ARGS(program_path("beambaked").text, WORKER(f, f->nats_url.text, "--max-cache-mb=1")));
    api_await(f->api, submit(f, ROUGH, "").text, "done");
    await_log(&f->workers[0], "msg=\"run left\"");
    expect_listing(scenes.text, f->scene.text);
    expect_listing(api_file(f->api, "workers/worker-1/runs").text, "");
    run_ok(ARGS("cmp", format_text("%s/%s", scenes.text, f->scene.text).text,
                api_file(f->api, "workshop.glb").text));
}

static void a_workers_folder_may_be_emptied(void **state)
{
    farm *f = *state;
    start_worker(f, 0);
    run_ok(ARGS("rm", "-r", api_file(f->api, "workers/worker-1").text));
    expect_local_bytes(f, submit(f, ROUGH, "").text, ROUGH);
}

/* A copy of the program, in which the build's id is another. */
static short_text make_other_build(const farm *f)
{
    error err;
    bytes program = {0};
    const char *id = bake_build_id();
    expect_ok(file_read(program_path("beambaked").text, &program, &err), &err);
    for (uint8_t *at; (at = memmem(program.items, program.count, id, strlen(id)));)
        memset(at, 'x', strlen(id));
    expect_ok(file_publish(f->api->scratch.text, "other", span_of(&program), &err), &err);
    array_free(&program);
    short_text other = api_file(f->api, "other");
    run_ok(ARGS("chmod", "+x", other.text));
    return other;
}

static void another_build_takes_no_task_and_results_are_checked(void **state)
{
    farm *f = *state;
    api *a = f->api;
    f->workers[0] = process_start(ARGS(make_other_build(f).text, WORKER(f, f->nats_url.text)));
    short_text route = submit(f, PLAIN, "");
    await_log(&f->workers[0], "so it takes no task");
    await_stage(f, route.text, "waiting for a worker");

    short_text run = await_run(f);
    assert_string_equal(text_member(api_call(a, 200, run.text, NULL), "scene"), f->scene.text);
    const char *const *result =
        ARGS("-X", "PUT", "-d", "x", "-H", "Beambake-Blob: 00000000000000000000000000000000");
    api_refused(a, 400, "damaged", format_text("%s/tasks/1001.0", run.text).text, result);
    api_refused(a, 409, "does not want", format_text("%s/tasks/1001.999", run.text).text, result);
    api_refused(a, 409, "has no data", format_text("%s/data/jobs.sqlite", run.text).text, NULL);
}

static void tokens_passwords_and_tls_are_honoured(void **state)
{
    farm *f = *state;
    api *a = f->api;
    certificate c = secrets_write_certificate(a->scratch.text, "own");
    certificate stranger = secrets_write_certificate(a->scratch.text, "stranger");
    short_text tokens = secrets_write_tokens(a->scratch.text), program = program_path("beambaked");
    end(&f->nats, SIGKILL, -1);
    start_nats(f, "nats",
               ARGS("--user", "farm", "--pass", PASSWORD, "--tlsverify", "--tlscert", c.cert.text, "--tlskey",
                    c.key.text, "--tlscacert", c.cert.text));
    short_text url = format_text("tls://farm:" PASSWORD "@127.0.0.1:%d", f->nats_port);
    short_text wrong = format_text("tls://farm:guess@127.0.0.1:%d", f->nats_port);
    short_text misnamed = format_text("tls://farm:" PASSWORD "@localhost:%d", f->nats_port);
#define IDENTITY "--nats-cert", c.cert.text, "--nats-key", c.key.text, "--nats-ca"
    api_restart(a, ARGS("--nats", url.text, IDENTITY, c.cert.text, "--token-file", tokens.text));

    expect_exit(2, "uthorization", ARGS(program.text, WORKER(f, wrong.text, IDENTITY, c.cert.text)));
    expect_exit(2, "cannot connect to NATS",
                ARGS(program.text, WORKER(f, url.text, IDENTITY, stranger.cert.text)));
    expect_exit(2, "cannot connect to NATS",
                ARGS(program.text, WORKER(f, misnamed.text, IDENTITY, c.cert.text)));
    expect_exit(
        2, "cannot connect to NATS",
        ARGS(program.text, WORKER(f, url.text, "--nats-cert", c.cert.text, "--nats-key", c.key.text)));
    expect_exit(2, "needs a token", ARGS(program.text, WORKER(f, url.text, IDENTITY, c.cert.text)));
    f->workers[0] = process_start(
        ARGS(program.text, WORKER(f, url.text, IDENTITY, c.cert.text, "--token-file", tokens.text)));
    run_ok(CLIENT("bake", api_file(a, "workshop.glb").text, "-o", api_file(a, "out").text, "--texel-size=0.5",
                  "--bounces=0", "--server", a->server.url, "--token-file", tokens.text));
    char *log = process_await(&a->server.process, a->server.process.err, "step done");
    assert_null(strstr(log, PASSWORD));
    free(log);
}

static void start_nats_with_accounts(farm *f)
{
    run_ok(ARGS("tests/server/make-nats-credentials", f->api->scratch.text));
    end(&f->nats, SIGKILL, -1);
    start_nats(f, "accounts", ARGS("--config", api_file(f->api, "nats.conf").text));
}

static void a_credentials_file_is_honoured(void **state)
{
    farm *f = *state;
    api *a = f->api;
    short_text own = api_file(a, "farm.creds"), program = program_path("beambaked");
    start_nats_with_accounts(f);
    api_restart(a, ARGS("--nats", f->nats_url.text, "--nats-creds", own.text));

    expect_exit(2, "uthorization", ARGS(program.text, WORKER(f, f->nats_url.text)));
    expect_exit(
        2, "uthorization",
        ARGS(program.text, WORKER(f, f->nats_url.text, "--nats-creds", api_file(a, "stranger.creds").text)));
    expect_exit(2, "--nats-creds",
                ARGS(program.text, WORKER(f, f->nats_url.text, "--nats-creds", api_file(a, "claims").text)));
    f->workers[0] = process_start(ARGS(program.text, WORKER(f, f->nats_url.text, "--nats-creds", own.text)));
    api_await(a, submit(f, ROUGH, "").text, "done");
}

static void good_credentials_are_never_refused(void **state)
{
    farm *f = *state;
    short_text own = api_file(f->api, "farm.creds");
    start_nats_with_accounts(f);
    for (int i = 0; i < 1000; i++) {
        broker *b;
        error err;
        if (broker_connect(&(broker_access){.url = f->nats_url.text, .credentials = own.text}, &b, &err))
            fail_msg("connection %d: %s", i, err.message);
        broker_free(b);
    }
}

#define FARM_TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(int argc, char **argv)
{
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        FARM_TEST(one_worker_gives_local_bytes_and_rebakes),
        FARM_TEST(workers_get_the_files_that_settings_name),
        FARM_TEST(three_workers_give_local_bytes),
        FARM_TEST(workers_make_every_layer),
        FARM_TEST(workers_may_die_leave_and_join_late),
        FARM_TEST(nats_may_be_killed),
        FARM_TEST(nats_may_lose_its_store),
        FARM_TEST(the_server_may_be_killed),
        FARM_TEST(a_cancel_reaches_the_worker),
        FARM_TEST(a_task_that_keeps_failing_fails_its_job),
        FARM_TEST(data_that_arrives_damaged_is_not_used),
        FARM_TEST(a_worker_keeps_sound_scenes_within_a_limit),
        FARM_TEST(a_workers_folder_may_be_emptied),
        FARM_TEST(another_build_takes_no_task_and_results_are_checked),
        FARM_TEST(tokens_passwords_and_tls_are_honoured),
        FARM_TEST(a_credentials_file_is_honoured),
        FARM_TEST(good_credentials_are_never_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
