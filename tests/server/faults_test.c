/* Bakes that go wrong, disks that fill, and the walls around a bake. */
#include "host/files.h"
#include "tests/support/api.h"
#include "tests/support/held.h"
#include "tests/support/small_disk.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void expect_failure(api *a, const char *job, const char *code, const char *cause)
{
    json_t *failure = json_object_get(api_await(a, job, "failed"), "error");
    expect_text(text_member(failure, "detail"), cause);
    assert_string_equal(text_member(failure, "code"), code);
}

static void expect_to_bake(api *a, int number)
{
    api_await(a, api_submit(a, api_upload(a, held_model(number), "next.glb").text, "").text, "done");
}

static void await_log(const api *a, const char *text)
{
    free(process_await(&a->server.process, a->server.process.err, text));
}

static void a_bake_that_hangs_or_runs_long_is_told_apart(void **state)
{
    api *a = *state;
    short_text scene_id = held_upload(a, 1);
    api_restart(a, ARGS("--hang-time", "100ms"));
    expect_failure(a, api_submit(a, scene_id.text, "").text, "internal", "hung: it did nothing for 100ms");
    api_restart(a, ARGS("--max-bake-time", "100ms"));
    expect_failure(a, api_submit(a, scene_id.text, "").text, "limit",
                   "time limit of 100ms (--max-bake-time)");
}

static void a_bake_that_outgrows_its_memory_fails_alone(void **state)
{
    api *a = *state;
    api_restart(a, ARGS("--max-memory-mb", "96"));
    short_text scene_id = held_upload(a, 1), job = api_submit(a, scene_id.text, "");
    int pipe = held_swell(a, scene_id.text, api_await_child(a, job.text), 100);
    expect_failure(a, job.text, "limit", "memory limit of 96 MiB (--max-memory-mb)");
    close(pipe);
    expect_to_bake(a, 2);
}

/* Its one buffer view decompresses to 3 GB, which the reader asks for in one allocation. */
static short_text save_huge_scene(const api *a)
{
    static char zeros_in_base64[4000000 + 1];
    memset(zeros_in_base64, 'A', sizeof zeros_in_base64 - 1);
    short_text file = api_file(a, "huge.gltf");
    FILE *out = fopen(file.text, "we");
    expect(out, "cannot write the scene");
    fprintf(out,
            "{\"asset\": {\"version\": \"2.0\"}, \"extensionsUsed\": [\"EXT_meshopt_compression\"],"
            " \"buffers\": [{\"byteLength\": 3000000, \"uri\": \"data:;base64,%s\"},"
            "  {\"byteLength\": 3072000000}],"
            " \"bufferViews\": [{\"buffer\": 1, \"byteLength\": 3072000000, \"extensions\": {"
            "  \"EXT_meshopt_compression\": {\"buffer\": 0, \"byteLength\": 3000000,"
            "   \"mode\": \"ATTRIBUTES\", \"count\": 12000000, \"byteStride\": 256}}}]}",
            zeros_in_base64);
    assert_int_equal(fclose(out), 0);
    return file;
}

/* The bake holds little, so the parent's measurements never end it: it is the rlimit that refuses. */
static void a_refused_allocation_is_told_as_the_memory_limit(void **state)
{
    api *a = *state;
    short_text body = format_text("@%s", save_huge_scene(a).text);
    api_restart(a, ARGS("--max-memory-mb", "256", "--threads", "1"));
    api_refused(a, 422, "memory limit of 256 MiB (--max-memory-mb)", "/v1/bake",
                ARGS("--data-binary", body.text));
    expect_failure(a, api_header(a, "Content-Location").text, "limit", "memory limit of 256 MiB");
    expect_to_bake(a, 2);
}

static void a_local_bake_without_memory_exits_with_1(void **state)
{
    api *a = *state;
#ifdef __SANITIZE_ADDRESS__
    skip(); /* the sanitizer cannot start in so little address space */
#endif
    outcome local =
        process_run(ARGS("prlimit", "--as=2000000000", program_path("beambake").text, "bake",
                         save_huge_scene(a).text, "-o", api_file(a, "out").text, "--server=", "--threads=1"));
    expect_text(local.err, "beambake: out of memory");
    assert_int_equal(local.exit_status, 1);
    outcome_free(&local);
}

static pid_t await_attempt(const api *a, const char *job, int attempt)
{
    short_text mark = format_text("%s attempt=%d", strrchr(api_result_folder(a, job).text, '/') + 1, attempt);
    char *log = process_await(&a->server.process, a->server.process.err, mark.text);
    char *line = strstr(log, mark.text);
    while (line[-1] != '\n') line--;
    pid_t pid = (pid_t)strtol(strstr(line, " pid=") + strlen(" pid="), NULL, 10);
    free(log);
    expect(pid > 1, "the log names no process");
    return pid;
}

static void a_killed_bake_runs_again_but_not_for_ever(void **state)
{
    api *a = *state;
    short_text scene_id = held_upload(a, 1), doomed = api_submit(a, scene_id.text, "");
    for (int attempt = 1; attempt <= 5; attempt++) kill(await_attempt(a, doomed.text, attempt), SIGKILL);
    expect_failure(a, doomed.text, "internal", "killed by signal 9");

    short_text lucky = api_submit_anew(a, scene_id.text, "");
    kill(await_attempt(a, lucky.text, 1), SIGKILL);
    await_attempt(a, lucky.text, 2);
    api_release_scene(a, scene_id.text, true);
    api_await(a, lucky.text, "done");
}

static void expect_in_proc(pid_t pid, const char *name, const char *part, bool wanted)
{
    bytes text = {0};
    error err;
    expect_ok(file_read(format_text("/proc/%d/%s", pid, name).text, &text, &err), &err);
    expect((memmem(text.items, text.count, part, strlen(part)) != NULL) == wanted, "\"%s\" in %s: %.*s", part,
           name, (int)text.count, text.items);
    array_free(&text);
}

static int count_threads(pid_t pid)
{
    struct stat info;
    assert_int_equal(stat(format_text("/proc/%d/task", pid).text, &info), 0);
    return (int)info.st_nlink - 2;
}

static void a_bake_is_confined_before_it_reads_and_inherits_nothing(void **state)
{
    api *a = *state;
    enum { LEAKED = 99 };
    assert_int_equal(dup2(STDERR_FILENO, LEAKED), LEAKED);
    setenv("SOME_SECRET", "1", 1);
    api_restart(a, NULL);
    unsetenv("SOME_SECRET");
    close(LEAKED);

    short_text job = api_submit(a, held_upload(a, 1).text, "");
    pid_t bake = api_await_child(a, job.text);
    char *log = process_await(&a->server.process, a->server.process.err, " seccomp=");
    expect_text(log, format_text("job=%s rlimits=yes landlock=", strrchr(job.text, '/') + 1).text);
    if (strstr(log, " seccomp=yes")) expect_in_proc(bake, "status", "Seccomp:\t2", true);
    free(log);
    assert_true(count_threads(a->server.process.pid) > 16); /* spare ones, since its upload */
    expect_in_proc(bake, "status", "NoNewPrivs:\t1", true);
    expect_in_proc(bake, "limits", "Max address space         unlimited", false);
    expect_in_proc(bake, "limits", "Max cpu time              unlimited", false);
    expect_in_proc(bake, "environ", "SOME_SECRET", false);
    assert_int_not_equal(faccessat(AT_FDCWD, format_text("/proc/%d/fd/%d", bake, LEAKED).text, F_OK, 0), 0);
}

static void the_rlimits_end_a_bake_with_a_reason(void **state)
{
    api *a = *state;
    short_text scene_id = held_upload(a, 1), job = api_submit(a, scene_id.text, "");
    pid_t bake = api_await_child(a, job.text);
    await_log(a, "bake confined");
    kill(bake, SIGXCPU);
    expect_failure(a, job.text, "limit", "time limit");

    job = api_submit(a, scene_id.text, "");
    bake = api_await_child(a, job.text);
    await_log(a, format_text("job=%s rlimits=yes", strrchr(job.text, '/') + 1).text);
    assert_int_equal(prlimit(bake, RLIMIT_FSIZE, &(struct rlimit){10, 10}, NULL), 0);
    api_release_scene(a, scene_id.text, true);
    expect_failure(a, job.text, "internal", "File too large");
}

static void a_full_disk_refuses_and_then_is_forgotten(void **state)
{
    api *a = *state;
    daemon_stop(&a->server);
    if (!small_disk_mount(a->data.text, 8)) skip();
    api_restart(a, NULL);
    short_text scene_id = api_upload(a, held_model(1), "scene.glb"), old = api_submit(a, scene_id.text, "");
    api_await(a, old.text, "done");
    short_text stored = format_text("%s/scenes/%s", a->data.text, scene_id.text);
    /* Not unlinked: Landlock lets go of a file some time after its bake, which would then make room. */
    assert_int_equal(rename(stored.text, format_text("%s/aside", a->data.text).text), 0);
    run_ok(ARGS("mkfifo", stored.text));
    short_text running = api_submit_anew(a, scene_id.text, "");
    api_await_child(a, running.text);

    short_text filler = format_text("%s/filler", a->data.text);
    small_disk_fill(filler.text, 0);
    api_refused(a, 503, "disk full", "/readyz", NULL);
    api_refused(a, 507, "No space", "/v1/scenes", ARGS("-d", "a scene"));
    api_refused(a, 507, "disk is full", "/v1/jobs",
                ARGS("-d", format_text("{\"scene\": \"%s\"}", scene_id.text).text));
    run_ok(ARGS("cp", api_file(a, "scene.glb").text, stored.text));
    held_await_state(a, running.text, "queued");
    api_call(a, 200, format_text("%s/files/lightmap-0.exr", old.text).text, NULL);
    api_call(a, 204, old.text, ARGS("-X", "DELETE"));
    api_call(a, 200, format_text("%s/cancel", running.text).text, ARGS("-X", "POST"));

    assert_int_equal(unlink(filler.text), 0);
    expect_to_bake(a, 2);
    api_call(a, 200, "/readyz", NULL);

    api_restart(a, NULL); /* which has set room aside again by the time that it listens */
    daemon_stop(&a->server);
    small_disk_fill(filler.text, 0);
    api_restart(a, NULL);
    api_call(a, 204, running.text, ARGS("-X", "DELETE"));
    daemon_stop(&a->server);
    small_disk_unmount(a->data.text);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    setenv("ASAN_OPTIONS", "allocator_may_return_null=1", false); /* for the bakes, which would abort */
    const struct CMUnitTest tests[] = {
        API_TEST(a_bake_that_hangs_or_runs_long_is_told_apart),
        API_TEST(a_bake_that_outgrows_its_memory_fails_alone),
        API_TEST(a_refused_allocation_is_told_as_the_memory_limit),
        API_TEST(a_local_bake_without_memory_exits_with_1),
        API_TEST(a_killed_bake_runs_again_but_not_for_ever),
        API_TEST(a_bake_is_confined_before_it_reads_and_inherits_nothing),
        API_TEST(the_rlimits_end_a_bake_with_a_reason),
        API_TEST(a_full_disk_refuses_and_then_is_forgotten), /* last: it enters a namespace */
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
