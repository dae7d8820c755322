/* What an operator relies on: probes, metrics, the log, and systemd. */
#include "tests/support/api.h"
#include "tests/support/client.h"
#include "tests/support/test.h"
#include "tests/support/wire.h"

#include <fcntl.h>
#include <limits.h>
#include <regex.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static void expect_every_line(char *text, const char *pattern)
{
    regex_t form;
    assert_int_equal(regcomp(&form, pattern, REG_EXTENDED | REG_NOSUB), 0);
    for (char *line; (line = strsep(&text, "\n")) && text;)
        expect(regexec(&form, line, 0, NULL, 0) == 0, "odd: %s", line);
    regfree(&form);
}

static void probes_and_metrics_follow_the_queue(void **state)
{
    api *a = *state;
    api_restart(a, ARGS("--max-queue", "1", "--threads", "1"));
    short_text scene_id = api_upload(a, model_floor_and_lamp(), "scene.glb");
    api_hold_scene(a, scene_id.text);
    short_text job = api_submit(a, scene_id.text, ", \"label\": \"secret\\\"} 1\\n\"");
    api_await_child(a, job.text);
    api_call(a, 200, "/readyz", NULL);
    api_call(a, 202, "/v1/jobs", ARGS("-d", format_text("{\"scene\": \"%s\"}", scene_id.text).text));
    short_text queued = api_header(a, "Location");
    api_refused(a, 503, "--max-queue", "/readyz", NULL);

    api_call(a, 200, "/metrics", NULL);
    static const char *const lines[] = {
        "\nbeambake_jobs{state=\"queued\"} 1\n", "\nbeambake_running_bakes 1\n",
        "\nbeambake_http_replies_total{code=\"202\"} 2\n", "\nbeambake_http_replies_total{code=\"503\"} 1\n"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) expect_text(a->body, lines[i]);
    expect_every_line(a->curl.out, "^(# HELP [a-z_]+ .+|# TYPE [a-z_]+ (gauge|counter)|"
                                   "[a-z_]+(\\{[a-z]+=\"[a-z0-9]+\"\\})? [0-9.e+-]+)$");
    api_call(a, 204, queued.text, ARGS("-X", "DELETE"));
    api_call(a, 200, "/readyz", NULL);
}

static void the_log_is_logfmt_whatever_goes_into_it(void **state)
{
    api *a = *state;
    a->data = api_file(a, "a \"b\" \\\nlevel=forged \033[2J\xE2\x80\xAE\xE2\x80\xAC");
    api_restart(a, NULL);
    api_refused(a, 422, "", "/v1/bake?label=%22%0Alevel=forged", ARGS("-d", "not a scene"));
    short_text job = api_header(a, "Content-Location");
    char *log = process_await(&a->server.process, a->server.process.err, "failed");
    expect_text(log, format_text("job=%s ", strrchr(job.text, '/') + 1).text);
    expect_text(log, "/a \\\"b\\\" \\\\?level=forged ?[2J??????\"");
    expect_every_line(log, "^time=[-0-9T:.]+Z level=(info|warning|error)"
                           "( [a-z_]+=([^ \"=\\]+|\"([^\"\\]|\\\\[\"\\])*\"))+$");
    free(log);
}

static int open_notify_socket(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%.100s", path);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    expect(fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0, "cannot bind %s", path);
    return fd;
}

static void systemd_passes_the_socket_and_is_kept_told(void **state)
{
    api *a = *state;
    daemon_stop(&a->server);
    short_text socket_path = api_file(a, "socket"), notify_path = api_file(a, "notify");
    int notices = open_notify_socket(notify_path.text);
    a->server = (test_daemon){
        process_start(ARGS("systemd-socket-activate", "-l", socket_path.text, "-E",
                           format_text("NOTIFY_SOCKET=%s", notify_path.text).text, "-E",
                           "WATCHDOG_USEC=100000", program_path("beambaked").text, "--data", a->data.text)),
        "http://localhost"};
    free(process_await(&a->server.process, a->server.process.err, "Listening on"));
    api_call(a, 200, "/readyz", ARGS("--unix-socket", socket_path.text));
    wire_await(notices, "READY=1");
    wire_await(notices, "WATCHDOG=1WATCHDOG=1");

    outcome info =
        process_run(ARGS("grep", "flags", format_text("/proc/%d/fdinfo/3", a->server.process.pid).text));
    expect(strtol(info.out + strlen("flags:"), NULL, 8) & O_CLOEXEC, "bakes would inherit the socket");
    outcome_free(&info);

    kill(a->server.process.pid, SIGTERM);
    wire_await(notices, "STOPPING=1");
    outcome end = process_finish(&a->server.process);
    assert_int_equal(end.exit_status, 0);
    outcome_free(&end);
    close(notices);
}

/* The units are checked as `make install` writes them, but for naming the program where it was built. */
static void expect_sound_and_hardened(const api *a, const char *name)
{
    char program[PATH_MAX];
    assert_non_null(realpath(program_path("beambaked").text, program));
    outcome unit = process_run(ARGS("sed", format_text("s|@BINDIR@/beambaked|%s|", program).text,
                                    format_text("systemd/%s.in", name).text));
    write_text(a->scratch.text, name, unit.out);
    outcome_free(&unit);
    run_ok(ARGS("cp", "systemd/beambaked.socket", a->scratch.text));

    short_text service = api_file(a, name);
    run_ok(ARGS("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", service.text,
                api_file(a, "beambaked.socket").text));
    run_ok(ARGS("systemd-analyze", "security", "--offline=true", "--threshold=20", service.text));
}

static void the_units_are_sound_and_hardened(void **state)
{
    expect_sound_and_hardened(*state, "beambaked.service");
    expect_sound_and_hardened(*state, "beambaked-worker.service");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(probes_and_metrics_follow_the_queue),
        API_TEST(the_log_is_logfmt_whatever_goes_into_it),
        API_TEST(systemd_passes_the_socket_and_is_kept_told),
        API_TEST(the_units_are_sound_and_hardened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
