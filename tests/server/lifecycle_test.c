/* Starting, stopping and starting again. */
#include "core/base/text.h"
#include "tests/support/api.h"
#include "tests/support/test.h"

#include <signal.h>
#include <sqlite3.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void expect_no_start(int exit_status, const char *cause, const char *const argv[])
{
    outcome run = process_run(argv);
    expect_text(run.err, cause);
    assert_int_equal(run.exit_status, exit_status);
    outcome_free(&run);
}

/* A command line that would start a server, but for what is added to it. */
#define BEAMBAKED(data) program_path("beambaked").text, "--listen", "127.0.0.1:0", "--data", data

static void wrong_flags_are_refused_by_name(void **state)
{
    api *a = *state;
    short_text data = api_file(a, "unused");
    expect_no_start(2, "--nats must begin with nats://", ARGS(BEAMBAKED(data.text), "--nats", "none"));
    expect_no_start(2, "a worker needs --nats and --server", ARGS(BEAMBAKED(data.text), "worker"));
    expect_no_start(2, "--port", ARGS(BEAMBAKED(data.text), "--port", "1"));
    expect_no_start(2, "--threads must be", ARGS(BEAMBAKED(data.text), "--threads", "0"));
    expect_no_start(2, "HOST:PORT", ARGS(BEAMBAKED(data.text), "--listen", "8470"));
    expect_no_start(2, "--allow-anonymous", ARGS(BEAMBAKED(data.text), "--listen", "0.0.0.0:0"));
    expect_no_start(2, "BEAMBAKED_THREADS", ARGS("env", "BEAMBAKED_THREADS=many", BEAMBAKED(data.text)));
    expect_no_start(1, "in use", ARGS(BEAMBAKED(data.text), "--listen", a->server.url + strlen("http://")));
    assert_int_not_equal(access(data.text, F_OK), 0);

    outcome version = process_run(ARGS(program_path("beambaked").text, "--version"));
    expect_text(version.out, text_member(api_call(a, 200, "/healthz", NULL), "build"));
    outcome_free(&version);
}

static void a_second_server_on_the_same_data_is_refused(void **state)
{
    api *a = *state;
    expect_no_start(2, "another beambaked", ARGS(BEAMBAKED(a->data.text)));
    api_call(a, 200, "/healthz", NULL);
}

static void a_newer_format_is_refused_and_left_alone(void **state)
{
    api *a = *state;
    daemon_stop(&a->server);
    sqlite3 *db;
    assert_int_equal(sqlite3_open(api_file(a, "data/jobs.sqlite").text, &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, "PRAGMA user_version = 999", NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
    run_ok(ARGS("touch", api_file(a, "data/uploads/body-AbCdEf").text));
    run_ok(ARGS("cp", "-r", a->data.text, api_file(a, "before").text));
    expect_no_start(2, "format is 999", ARGS(BEAMBAKED(a->data.text)));
    run_ok(ARGS("diff", "-r", a->data.text, api_file(a, "before").text));
}

/* Returns the bake that was running. */
static pid_t interrupt_and_restart(api *a, void (*interrupt)(test_daemon *d))
{
    short_text scene_id = api_upload(a, model_floor_and_lamp(), "scene.glb");
    short_text done = api_submit_anew(a, scene_id.text, "");
    api_await(a, done.text, "done");
    api_hold_scene(a, scene_id.text);
    short_text running = api_submit_anew(a, scene_id.text, ""),
               queued = api_submit_anew(a, scene_id.text, "");
    pid_t child = api_await_child(a, running.text);
    short_text leftover = api_file(a, "data/uploads/body-AbCdEf");
    run_ok(ARGS("touch", leftover.text));

    interrupt(&a->server);
    api_release_scene(a, scene_id.text, false);
    api_restart(a, NULL);
    assert_int_not_equal(access(leftover.text, F_OK), 0);

    const char *jobs[] = {done.text, running.text, queued.text};
    short_text first = api_file(a, "first.exr"), other = api_file(a, "other.exr");
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        api_await(a, jobs[i], "done");
        api_call(a, 200, format_text("%s/files/lightmap-0.exr", jobs[i]).text,
                 ARGS("-o", i ? other.text : first.text));
        if (i) run_ok(ARGS("cmp", first.text, other.text));
    }
    return child;
}

static void jobs_survive_a_stop(void **state) { interrupt_and_restart(*state, daemon_stop); }

static void jobs_survive_a_kill_and_the_bake_does_not(void **state)
{
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0); /* so that the orphan becomes ours to wait for */
    pid_t child = interrupt_and_restart(*state, daemon_kill);
    int how;
    assert_int_equal(waitpid(child, &how, 0), child);
    /* The latter if it found its parent gone already, and so could not report. */
    assert_true(WIFSIGNALED(how) || WEXITSTATUS(how) == STATUS_INTERNAL);
}

/* Finds the next line that has both parts. */
static void expect_next_call(char **trace, const char *call, const char *detail)
{
    for (const char *line; (line = strsep(trace, "\n"));)
        if (strstr(line, call) && strstr(line, detail)) return;
    fail_msg("no %s with %s where it should be", call, detail);
}

static process trace_syncs(api *a)
{
    short_text pid = format_text("%d", a->server.process.pid);
    process strace =
        process_start(ARGS("strace", "-fy", "-s4096", "-e", "/sync$|^rename|^send|^unlink", "-p", pid.text));
    char *greeting = process_await(&strace, strace.err, "attach");
    bool attached = strstr(greeting, "attached");
    free(greeting);
    if (!attached) {
        outcome refused = process_finish(&strace);
        outcome_free(&refused);
        skip(); /* this user may not trace */
    }
    return strace;
}

static void expect_calls(process *strace, const char *const calls[][2], size_t count)
{
    kill(strace->pid, SIGTERM);
    outcome traced = process_finish(strace);
    char *trace = traced.err;
    for (size_t i = 0; i < count; i++) expect_next_call(&trace, calls[i][0], calls[i][1]);
    outcome_free(&traced);
}

/* A power cut takes whatever has not been synced, which a kill does not. */
static void nothing_is_acknowledged_before_it_is_synced(void **state)
{
    api *a = *state;
    process strace = trace_syncs(a);
    short_text scene_id = api_upload(a, model_floor_and_lamp(), "scene.glb");
    api_hold_scene(a, scene_id.text);
    short_text job = api_submit(a, scene_id.text, "");
    api_release_scene(a, scene_id.text, true);
    api_await(a, job.text, "done");

    static const char *const calls[][2] = {
        {"sync(", "/uploads/body-"}, {"rename", "/scenes/"},  {"sync(", "/scenes>"},
        {"send", "HTTP/1.1 201"},    {"sync(", "-wal>"},      {"send", "HTTP/1.1 202"},
        {"sync(", ".exr.part>"},     {"rename", ".exr.part"}, {"rename", "report.json"},
        {"sync(", "/results/"},      {"sync(", "-wal>"},      {"send", "HTTP/1.1 200"},
    };
    expect_calls(&strace, calls, COUNT_OF(calls));
}

/* Asking the server would make it sync. */
static void await_done_in_log(const api *a, const char *job)
{
    short_text logged = format_text("job=%s state=done", strrchr(job, '/') + 1);
    free(process_await(&a->server.process, a->server.process.err, logged.text));
}

typedef struct {
    const char *method, *path; /* the job's own path comes first, unless this begins with /v1/ */
    const char *call, *detail; /* what must not come before the sync */
    int code;
    bool waits; /* it is asked while the job runs */
} question;

static void expect_sync_before(api *a, const char *scene_id, const question *q)
{
    api_hold_scene(a, scene_id);
    short_text job = api_submit_anew(a, scene_id, "");
    short_text path = format_text("%s%s", text_starts_with(q->path, "/v1/") ? "" : job.text, q->path);
    process strace = trace_syncs(a), curl;
    if (q->waits) {
        curl = api_begin(a, path.text, ARGS("-X", q->method));
        api_await_text(a, "/metrics", "beambake_http_waiting 1");
    }
    api_release_scene(a, scene_id, true);
    await_done_in_log(a, job.text);
    if (!q->waits) curl = api_begin(a, path.text, ARGS("-X", q->method));
    api_end(a, &curl, q->code);
    const char *const calls[][2] = {{"sync(", "/results/"}, {"sync(", "-wal>"}, {q->call, q->detail}};
    expect_calls(&strace, calls, COUNT_OF(calls));
}

/* Or a power cut would put the job back in the queue, perhaps without its scene. */
static void a_jobs_end_is_synced_before_anything_follows_from_it(void **state)
{
    api *a = *state;
    short_text scene_id = api_upload(a, model_floor_and_lamp(), "scene.glb");
    short_text upload = format_text("/v1/scenes/%s", scene_id.text);
    const char *done = "\\\"state\\\":\\\"done"; /* as strace quotes it */
    const question questions[] = {
        {"GET", "", "send", done, 200, false},
        {"GET", "?wait=100", "send", done, 200, true},
        {"GET", "/events", "send", done, 200, false},
        {"GET", "/events", "send", done, 200, true},
        {"GET", "/result.tar.gz", "send", "HTTP/1.1 200", 200, false},
        {"POST", "/cancel", "send", "ended as done", 409, false},
        {"GET", "/v1/jobs", "send", done, 200, false},
        {"DELETE", upload.text, "unlink", "/scenes/", 204, false},
    };
    for (size_t i = 0; i < COUNT_OF(questions); i++) expect_sync_before(a, scene_id.text, &questions[i]);
}

static void a_jobs_end_is_synced_before_its_upload_expires(void **state)
{
    api *a = *state;
    api_restart(a, ARGS("--max-disk-mb", "1", "--keep-at-least", "1ms"));
    short_text scene_id = api_upload(a, model_floor_and_lamp(), "scene.glb"), filler = api_file(a, "filler");
    process strace = trace_syncs(a);
    await_done_in_log(a, api_submit(a, scene_id.text, "").text);
    run_ok(ARGS("truncate", "-s", "1M", filler.text));
    api_call(a, 201, "/v1/scenes", ARGS("--data-binary", format_text("@%s", filler.text).text));
    short_text expired = format_text("expired\" scene=%s", scene_id.text);
    free(process_await(&a->server.process, a->server.process.err, expired.text));
    const char *const calls[][2] = {{"sync(", "/results/"}, {"sync(", "-wal>"}, {"unlink", scene_id.text}};
    expect_calls(&strace, calls, COUNT_OF(calls));
}

static void a_stop_answers_a_one_call_bake_with_its_job(void **state)
{
    api *a = *state;
    short_text scene_id = api_upload(a, model_floor_and_lamp(), "scene.glb");
    api_hold_scene(a, scene_id.text);
    process curl = api_begin(a, "/v1/bake?texel_size=0.1",
                             ARGS("--data-binary", format_text("@%s/scene.glb", a->scratch.text).text));
    free(process_await(&a->server.process, a->server.process.err, "state=running"));
    daemon_stop(&a->server);
    api_end(a, &curl, 503);
    api_release_scene(a, scene_id.text, false);
    api_restart(a, NULL);
    api_await(a, api_header(a, "Content-Location").text, "done");
}

static void a_stalled_upload_does_not_hold_up_a_stop(void **state)
{
    api *a = *state;
    process curl = api_begin(a, "/v1/scenes",
                             ARGS("-H", "Content-Length: 100", "-H", "Expect: 100-continue", "-d", "short"));
    free(process_await(&curl, curl.err, "100 Continue"));
    api_call(a, 200, "/healthz", NULL);
    daemon_stop(&a->server);
    outcome dropped = process_finish(&curl);
    assert_int_not_equal(dropped.exit_status, 0);
    outcome_free(&dropped);
    assert_int_equal(rmdir(api_file(a, "data/uploads").text), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(wrong_flags_are_refused_by_name),
        API_TEST(a_second_server_on_the_same_data_is_refused),
        API_TEST(a_newer_format_is_refused_and_left_alone),
        API_TEST(jobs_survive_a_stop),
        API_TEST(jobs_survive_a_kill_and_the_bake_does_not),
        API_TEST(nothing_is_acknowledged_before_it_is_synced),
        API_TEST(a_jobs_end_is_synced_before_anything_follows_from_it),
        API_TEST(a_jobs_end_is_synced_before_its_upload_expires),
        API_TEST(a_stop_answers_a_one_call_bake_with_its_job),
        API_TEST(a_stalled_upload_does_not_hold_up_a_stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
