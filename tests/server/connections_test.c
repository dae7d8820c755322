/* Slow, stalled and vanished clients lock no one out. */
#include "tests/support/api.h"
#include "tests/support/test.h"
#include "tests/support/wire.h"

#include <unistd.h>

#define HEAD_END " HTTP/1.1\r\nHost: localhost\r\n"
#define HEALTH "GET /healthz" HEAD_END "\r\n"
#define UPLOAD "POST /v1/scenes" HEAD_END "Content-Length: 100000000\r\nExpect: 100-continue\r\n\r\n"

enum { LONG_MS = 60000 };

static int open_upload(const api *a)
{
    int fd = wire_open(&a->server, UPLOAD);
    wire_await(fd, "100 Continue");
    return fd;
}

static int open_wait(const api *a, const char *job, const char *tail)
{
    return wire_open(&a->server, format_text("GET %s%s" HEAD_END "\r\n", job, tail).text);
}

static void await_metric(api *a, const char *line)
{
    for (int polls = 0; polls < 1000; polls++, usleep(20000)) {
        api_call(a, 200, "/metrics", NULL);
        if (strstr(a->body, line)) return;
    }
    expect_text(a->body, line);
}

static short_text submit_held_job(api *a, short_text *scene_id)
{
    *scene_id = api_upload(a, model_floor_and_lamp(), "scene.glb");
    api_hold_scene(a, scene_id->text);
    return api_submit(a, scene_id->text, "");
}

/* The file is a page's, since that can be of any size at no cost. */
static void whoever_makes_no_progress_is_dropped_and_whoever_waits_is_not(void **state)
{
    api *a = *state;
    run_ok(ARGS("truncate", "-s", "200M", api_file(a, "large.js").text));
    api_restart(a, ARGS("--idle-seconds", "1", "--web", a->scratch.text));
    short_text scene_id, job = submit_held_job(a, &scene_id);
    int stream = open_wait(a, job.text, "/events"), long_poll = open_wait(a, job.text, "?wait=100");
    int vanished = open_wait(a, job.text, "?wait=100");
    wire_vanish(vanished);
    int silent = wire_open(&a->server, ""), finished = wire_open(&a->server, HEALTH);
    int deaf = wire_open(&a->server, "GET /web/large.js" HEAD_END "\r\n");
    int slow_head = wire_open(&a->server, "GET /healthz" HEAD_END "Drip: ");
    int steady = open_upload(a), slow_body = open_upload(a);

    static const char block[32 * 1024];
    for (int drips = 0; !wire_is_dropped(slow_body, 25) || !wire_is_dropped(slow_head, 25); drips++) {
        expect(drips < 1000, "clients that drip are never dropped");
        wire_send(slow_head, "x", 1);
        wire_send(slow_body, "x", 1);
        expect(wire_send(steady, block, sizeof block), "a steady upload was dropped");
    }
    assert_false(wire_is_dropped(steady, 0));
    assert_true(wire_is_dropped(silent, LONG_MS) && wire_is_dropped(finished, LONG_MS));
    close(steady);
    /* The two that wait and this one, but neither the deaf one nor the one that vanished. */
    await_metric(a, "beambake_http_connections 3\n");

    api_release_scene(a, scene_id.text, true);
    wire_await(stream, "\"state\":\"done\"");
    wire_await(long_poll, "\"state\":\"done\"");
    int all[] = {stream, long_poll, vanished, silent, finished, deaf, slow_head, slow_body};
    for (size_t i = 0; i < COUNT_OF(all); i++) close(all[i]);
}

static void a_full_server_refuses_by_name_and_then_drops_the_stalled(void **state)
{
    api *a = *state;
    api_restart(a, ARGS("--max-connections", "4"));
    int stalled[4];
    for (size_t i = 0; i < COUNT_OF(stalled); i++) stalled[i] = open_upload(a);
    int early = wire_open(&a->server, HEALTH);
    short_text reply = wire_await(early, "}\n");
    if (!wire_is_dropped(stalled[0], 0)) { /* as it is if this machine took a second to get here */
        expect_text(reply.text, "429 Too Many Requests");
        expect_text(reply.text, "Retry-After: 1");
        expect_text(reply.text, "limit of 4 connections (--max-connections)");
    }
    close(early);

    int silent[12]; /* more than the server will even accept */
    for (size_t i = 0; i < COUNT_OF(silent); i++) silent[i] = wire_open(&a->server, "");
    api_call(a, 200, "/healthz", ARGS("--max-time", "30"));
    assert_true(wire_is_dropped(stalled[0], 0));
    for (size_t i = 0; i < COUNT_OF(stalled); i++) close(stalled[i]);
    for (size_t i = 0; i < COUNT_OF(silent); i++) close(silent[i]);
}

/* A loop that spins is never found asleep. */
static void await_sleep(pid_t pid)
{
    for (int polls = 0;; polls++, usleep(2000)) {
        char line[128] = "";
        FILE *file = fopen(format_text("/proc/%d/stat", pid).text, "re");
        expect(file && fgets(line, sizeof line, file) && fclose(file) == 0, "the server has gone");
        if (strstr(line, ") S ")) return;
        expect(polls < 10000, "the server spins");
    }
}

static void those_who_wait_leave_room_and_are_missed_when_they_go(void **state)
{
    api *a = *state;
    api_restart(a, ARGS("--max-connections", "4"));
    short_text scene_id, job = submit_held_job(a, &scene_id);
    int waiting[] = {open_wait(a, job.text, "/events"), open_wait(a, job.text, "/events"),
                     open_wait(a, job.text, "?wait=100")};
    await_metric(a, "beambake_http_waiting 3\n");
    await_sleep(a->server.process.pid);
    api_refused(a, 429, "3 clients that wait", format_text("%s/events", job.text).text, NULL);
    api_refused(a, 429, "--max-connections", format_text("%s?wait=100", job.text).text, NULL);
    api_refused(a, 429, "--max-connections", "/v1/bake", ARGS("-d", "a scene"));
    api_call(a, 200, job.text, NULL);

    for (size_t i = 0; i < COUNT_OF(waiting); i++) close(waiting[i]);
    await_metric(a, "beambake_http_waiting 0\n");
    api_release_scene(a, scene_id.text, true);
    api_await(a, job.text, "done");
}

static void a_connection_is_kept_through_refusals(void **state)
{
    api *a = *state;
    int fd = wire_open(&a->server, "POST /nowhere" HEAD_END "Content-Length: 5\r\n\r\nhello" HEALTH);
    wire_await(fd, "\"status\":\"ok\"");
    static char long_header[100000];
    memset(long_header, 'x', sizeof long_header);
    const char *start = "GET /healthz" HEAD_END "Long: ";
    assert_true(wire_send(fd, start, strlen(start)));
    wire_send(fd, long_header, sizeof long_header);
    wire_await(fd, "HTTP/1.1 431 ");
    close(fd);
}

static void a_refusal_reaches_those_who_ask_first_and_those_who_never_listen(void **state)
{
    api *a = *state;
    int polite = wire_open(&a->server, "POST /v1/scenes" HEAD_END
                                       "Content-Length: 5368709120\r\nExpect: 100-continue\r\n\r\n");
    assert_memory_equal(wire_await(polite, "\r\n").text, "HTTP/1.1 413 ", strlen("HTTP/1.1 413 "));
    close(polite);

    static char block[1 << 20]; /* 32 of them are more than the sockets hold */
    int blunt = wire_open(&a->server, "POST /v1/jobs" HEAD_END "Content-Length: 33554432\r\n\r\n");
    for (int i = 0; i < 32; i++) expect(wire_send(blunt, block, sizeof block), "the server hung up");
    wire_await(blunt, "HTTP/1.1 413 ");
    close(blunt);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(whoever_makes_no_progress_is_dropped_and_whoever_waits_is_not),
        API_TEST(a_full_server_refuses_by_name_and_then_drops_the_stalled),
        API_TEST(those_who_wait_leave_room_and_are_missed_when_they_go),
        API_TEST(a_connection_is_kept_through_refusals),
        API_TEST(a_refusal_reaches_those_who_ask_first_and_those_who_never_listen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
