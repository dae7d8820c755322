/* A farm whose parts die, stall, or send what they should not. */
#include "host/files.h"
#include "server/farm/protocol.h"
#include "tests/support/client.h"
#include "tests/support/held.h"
#include "tests/support/test.h"
#include "tests/support/test_farm.h"

#include <netinet/in.h>
#include <signal.h>
#include <unistd.h>
#include <xxhash.h>

#define SHORT_LEASE ARGS("--lease", "1s")

static void a_worker_may_leave_or_die_in_mid_job(void **state)
{
    test_farm *f = *state;
    test_farm_start_worker(f, 0, NULL);
    short_text job = test_farm_hold_job(f, 0, NULL);
    end_process(&f->workers[0], SIGTERM);
    test_farm_await_stage(f, job.text, "waiting for a worker");
    test_farm_start_worker(f, 1, NULL);
    api_await(f->api, job.text, "done");
    end_process(&f->workers[1], SIGTERM);

    test_farm_start_server(f, SHORT_LEASE);
    test_farm_start_worker(f, 0, NULL);
    job = test_farm_hold_job(f, 0, NULL);
    end_process(&f->workers[0], SIGKILL);
    api_await_text(f->api, "/v1/workers", "[]");
    test_farm_start_worker(f, 1, NULL);
    api_await(f->api, job.text, "done");
}

static void a_stalled_bake_moves_as_soon_as_there_is_another_worker(void **state)
{
    test_farm *f = *state;
    test_farm_start_server(f, SHORT_LEASE);
    test_farm_start_worker(f, 0, NULL);
    short_text job = test_farm_hold_job(f, 0, NULL);
    test_farm_await_stage(f, job.text, "stalled");
    expect_text(f->api->body, "\"eta_seconds\":null");
    test_farm_start_worker(f, 1, NULL);
    api_await(f->api, job.text, "done"); /* long before --hang-time */
    test_farm_await_start(f, 1, job.text);
    await_logged(&f->workers[0], "no longer wanted");
}

/* It takes long enough for its memory to be measured. */
#define SLOW "\"texel_size\": 0.1, \"bounces\": 1"
#define TOO_SMALL(mb) ARGS("--max-memory-mb", #mb)

static void a_job_waits_for_a_worker_with_the_memory_for_it(void **state)
{
    test_farm *f = *state;
    test_farm_start_worker(f, 0, NULL);
    test_farm_hold_job(f, 0, NULL);
    for (int i = 1; i < 4; i++) test_farm_start_worker(f, i, TOO_SMALL(1));
    short_text job = test_farm_submit(f, SLOW, "");
    test_farm_await_stage(f, job.text, "waiting for a larger worker");
    test_farm_release_job(f, 0);
    api_await(f->api, job.text, "done");
    int tried = 0; /* what one has shown holds for all of its size */
    for (int i = 1; i < 4; i++) tried += count_logged(&f->workers[i], "bake started") > 0;
    assert_int_equal(tried, 1);
}

static void a_job_fails_if_no_worker_has_the_memory(void **state)
{
    test_farm *f = *state;
    test_farm_start_server(f, SHORT_LEASE);
    test_farm_start_worker(f, 0, TOO_SMALL(1));
    test_farm_start_worker(f, 1, TOO_SMALL(2));
    json_t *failure =
        json_object_get(api_await(f->api, test_farm_submit(f, SLOW, "").text, "failed"), "error");
    assert_string_equal(text_member(failure, "code"), "limit");
    expect_text(text_member(failure, "detail"), "no worker has enough memory");
    expect_text(text_member(failure, "detail"), "2 MiB (--max-memory-mb)");
    assert_int_equal(count_logged(&f->workers[0], "msg=joined"), 1); /* although it has been idle */
}

static void a_preview_gives_way_when_two_bakes_outgrow_a_worker(void **state)
{
    test_farm *f = *state;
    pid_t first, second;
    test_farm_start_worker(f, 0, ARGS("--max-memory-mb", "128"));
    short_text job = test_farm_hold_job(f, 0, &first), preview = test_farm_hold_preview(f, 0, &second);
    const int pipes[] = {held_swell_pipe(api_file(f->api, "held-0.pipe").text, first, 70),
                         held_swell_pipe(api_file(f->api, "held-0.preview.pipe").text, second, 70)};
    await_logged(&f->api->server.process, "another bake has the memory");
    held_await_state(f->api, preview.text, "queued");
    test_farm_start_worker(f, 1, NULL);
    api_await(f->api, preview.text, "done");
    held_await_state(f->api, job.text, "running");
    assert_int_equal(kill(first, 0), 0);
    for (size_t i = 0; i < COUNT_OF(pipes); i++) close(pipes[i]);
}

static void start_broken_worker(test_farm *f, int number)
{
    test_farm_start_worker(f, number, NULL);
    write_text(api_file(f->api, format_text("worker-%d/worker-1", number).text).text, "bakes",
               "not a folder");
}

static void a_broken_worker_costs_a_job_one_try_unless_there_is_no_other(void **state)
{
    test_farm *f = *state;
    test_farm_start_worker(f, 0, NULL);
    test_farm_hold_job(f, 0, NULL);
    start_broken_worker(f, 1);
    short_text job = test_farm_submit(f, ROUGH, "");
    await_logged(&f->api->server.process, "cannot make");
    test_farm_release_job(f, 0);
    api_await(f->api, job.text, "done");
    end_process(&f->workers[0], SIGTERM);

    test_farm_start_server(f, ARGS("--lease", "400ms"));
    api_await(f->api, test_farm_submit(f, SLOW, "").text, "failed");
    expect_text(f->api->body, "failed 5 times, the last time on the worker");
}

static void kill_nats_in_mid_job(test_farm *f, const char *next_store)
{
    test_farm_start_worker(f, 0, NULL);
    short_text running = test_farm_hold_job(f, 0, NULL);
    end_process(&f->nats, SIGKILL);
    test_farm_release_job(f, 0);
    api_await(f->api, running.text, "done");
    short_text next = test_farm_submit(f, ROUGH, "");
    test_farm_await_stage(f, next.text, "waiting for NATS");
    test_farm_start_nats(f, next_store, NULL);
    api_await(f->api, next.text, "done");
}

static void nats_may_be_killed(void **state) { kill_nats_in_mid_job(*state, "nats"); }
static void nats_may_lose_its_store(void **state) { kill_nats_in_mid_job(*state, "blank"); }

/* Makes a request of JetStream about the farm's stream. Returns whether the answer has these words. */
static bool ask_nats(const test_farm *f, const char *verb, const char *members, const char *words)
{
    char *log = process_await(&f->workers[0], f->workers[0].err, " farm=");
    short_text stream = format_text("beambake-%.32s", strstr(log, " farm=") + strlen(" farm="));
    free(log);
    short_text body =
        members ? format_text("{\"name\": \"%s\", %s}", stream.text, members) : (short_text){""};
    struct sockaddr_in address = {AF_INET, htons((uint16_t)f->nats_port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    dprintf(fd, "CONNECT {}\r\nSUB answer 1\r\nPUB $JS.API.STREAM.%s.%s answer %zu\r\n%s\r\n", verb,
            stream.text, strlen(body.text), body.text);
    FILE *answers = fdopen(fd, "r");
    char line[4096] = "";
    while (!strstr(line, "_response")) assert_non_null(fgets(line, sizeof line, answers));
    fclose(answers);
    return strstr(line, words);
}

/* The workers' consumers go with a stream that is deleted, while their connections stay. */
static void the_queue_may_be_deleted_or_changed(void **state)
{
    test_farm *f = *state;
    test_farm_start_server(f, SHORT_LEASE);
    test_farm_start_worker(f, 0, NULL);
    assert_true(ask_nats(f, "DELETE", NULL, "\"success\":true"));
    api_await(f->api, test_farm_submit(f, ROUGH, "").text, "done");

    /* NATS tells only a worker that is asking for an order just then, and a request lasts a second. */
    kill(f->workers[0].pid, SIGSTOP);
    usleep(1200 * 1000);
    bool is_deleted = ask_nats(f, "DELETE", NULL, "\"success\":true");
    kill(f->workers[0].pid, SIGCONT);
    assert_true(is_deleted);
    api_await(f->api, test_farm_submit(f, ROUGH ", \"padding\": 3", "").text, "done");

    assert_true(ask_nats(f, "UPDATE", "\"subjects\": [\"beambake.>\"], \"retention\": \"workqueue\"",
                         "\"max_age\":0,"));
    test_farm_start_server(f, SHORT_LEASE);
    assert_true(ask_nats(f, "INFO", NULL, "\"max_age\":600000000000,"));
}

static void the_server_may_be_killed(void **state)
{
    test_farm *f = *state;
    test_farm_start_worker(f, 0, NULL);
    short_text job = test_farm_hold_job(f, 0, NULL);
    FILE *pipe = fopen(api_file(f->api, "held-0.pipe").text, "we"); /* which waits for the child to open it */
    daemon_kill(&f->api->server);
    run_ok(ARGS("rm", "-r", api_file(f->api, "worker-0/worker-1/scenes").text)); /* with the pipe */
    test_farm_start_server(f, NULL);
    api_await(f->api, job.text, "done");
    await_logged(&f->workers[0], "no longer wanted");
    fclose(pipe);
}

static void a_scene_that_arrives_damaged_is_not_used(void **state)
{
    test_farm *f = *state;
    short_text job = test_farm_submit(f, ROUGH, ""), scenes = format_text("%s/scenes", f->api->data.text);
    write_text(scenes.text, f->scene.text, "another scene");
    test_farm_start_worker(f, 0, NULL);
    await_logged(&f->api->server.process, "arrived damaged");
    run_ok(ARGS("cp", api_file(f->api, "workshop.glb").text,
                format_text("%s/%s", scenes.text, f->scene.text).text));
    test_farm_expect_local_bytes(f, job.text, ROUGH);
}

static short_text await_assignment(const test_farm *f)
{
    const process *server = &f->api->server.process;
    char *log = process_await(server, server->err, " assignment=");
    short_text path =
        format_text("/v1/farm/assignments/%.32s", strstr(log, " assignment=") + strlen(" assignment="));
    free(log);
    return path;
}

static void a_result_is_checked_as_it_arrives(void **state)
{
    test_farm *f = *state;
    api *a = f->api;
    test_farm_start_worker(f, 0, NULL);
    short_text job = test_farm_hold_job(f, 0, NULL), assignment = await_assignment(f);
    short_text reports = format_text("%s/reports", assignment.text);
    api_refused(a, 400, "damaged", format_text("%s/files/scene.glb", assignment.text).text,
                ARGS("-X", "PUT", "-d", "x", "-H", "Beambake-Checksum: 0000000000000000"));
    api_refused(a, 400, "can have no file", format_text("%s/files/.x", assignment.text).text,
                ARGS("-X", "PUT", "-d", "x"));
    api_refused(a, 404, "needs no upload", format_text("%s/uploads/%s", assignment.text, f->scene.text).text,
                NULL);
    api_refused(a, 400, "not a report", reports.text, ARGS("-d", "{\"ending\": {\"status\": 99}}"));
    for (int repeat = 0; repeat < 2; repeat++)
        api_call(a, 204, reports.text,
                 ARGS("-d", "{\"first_warning\": 0, \"warnings\": [{\"code\": \"x\"}]}"));
    api_call(a, 204, reports.text, ARGS("-d", "{\"stage\": \"atlas\", \"progress\": 0.5}"));
    assert_int_equal(json_array_size(json_object_get(api_call(a, 200, job.text, NULL), "warnings")), 1);

    api_call(a, 204, reports.text, ARGS("-d", "{\"ending\": {\"status\": 0}, \"files\": 4}"));
    await_logged(&a->server.process, "some of the result did not arrive");
    api_refused(a, 404, "no assignment", reports.text, ARGS("-d", "{}"));
    expect_listing(format_text("%s/uploads", a->data.text).text, "");
}

/* It has several blocks, and a proxy may pass it on in chunks. */
static void a_file_that_the_server_cannot_store_costs_only_a_try(void **state)
{
    test_farm *f = *state;
    api *a = f->api;
    static uint32_t words[400000];
    for (uint32_t i = 0; i < COUNT_OF(words); i++) words[i] = i;
    error err;
    expect_ok(file_write(a->scratch.text, "page", (span){(uint8_t *)words, sizeof words}, &err), &err);
    short_text checksum =
        format_text(CHECKSUM_HEADER ": %s", checksum_text(XXH3_64bits(words, sizeof words)).hex);
    short_text sent = api_file(a, "page"), got = api_file(a, "got");
    const char *const *put = ARGS("-T", sent.text, "-H", checksum.text, "-H", "Transfer-Encoding: chunked");

    test_farm_start_worker(f, 0, NULL);
    short_text job = test_farm_hold_job(f, 0, NULL), assignment = await_assignment(f);
    api_call(a, 204, format_text("%s/files/first.exr", assignment.text).text, put);
    api_call(a, 200, format_text("%s/files/first.exr", job.text).text, ARGS("-o", got.text));
    run_ok(ARGS("cmp", sent.text, got.text));

    run_ok(ARGS("rmdir", format_text("%s/uploads", a->data.text).text));
    api_refused(a, 500, "cannot store", format_text("%s/files/second.exr", assignment.text).text, put);
    run_ok(ARGS("mkdir", format_text("%s/uploads", a->data.text).text));
    await_logged(&a->server.process, " attempt=2\n");
    end_process(&f->workers[0], SIGTERM); /* whose scene is a pipe */
    test_farm_start_worker(f, 1, NULL);
    api_await(a, job.text, "done");
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        FARM_TEST(a_worker_may_leave_or_die_in_mid_job),
        FARM_TEST(a_stalled_bake_moves_as_soon_as_there_is_another_worker),
        FARM_TEST(a_job_waits_for_a_worker_with_the_memory_for_it),
        FARM_TEST(a_job_fails_if_no_worker_has_the_memory),
        FARM_TEST(a_preview_gives_way_when_two_bakes_outgrow_a_worker),
        FARM_TEST(a_broken_worker_costs_a_job_one_try_unless_there_is_no_other),
        FARM_TEST(nats_may_be_killed),
        FARM_TEST(nats_may_lose_its_store),
        FARM_TEST(the_queue_may_be_deleted_or_changed),
        FARM_TEST(the_server_may_be_killed),
        FARM_TEST(a_scene_that_arrives_damaged_is_not_used),
        FARM_TEST(a_result_is_checked_as_it_arrives),
        FARM_TEST(a_file_that_the_server_cannot_store_costs_only_a_try),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
