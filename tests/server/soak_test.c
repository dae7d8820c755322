/* kill -9, of the server or of a bake, at seeded random moments under a stream of uploads and jobs. Whatever
 * was acknowledged must be there afterwards, and every job must end with the bytes of a local bake.
 *
 *     soak_test [ROUNDS [SEED]]
 */
#include "host/files.h"
#include "tests/support/api.h"
#include "tests/support/held.h"
#include "tests/support/probe.h"
#include "tests/support/test.h"

#include <curl/curl.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum { AGENTS = 4, BAKES_KILLED_IN_A_ROW_MAX = 3 }; /* a bake that is killed five times is meant to fail */

static int rounds = 6;
static uint64_t seed = 1;

typedef struct {
    int number; /* of its held_model */
    digest scene;
    char job[32 + 1]; /* empty if only the upload was acknowledged */
} receipt;

/* Runs on a thread of its own, so it only takes notes. */
typedef struct {
    pthread_t thread;
    const char *url;
    uint64_t seed;
    atomic_bool stop;
    ARRAY(receipt) receipts;
    long refusal; /* a status that no request should have got */
} agent;

static atomic_int newest_number, jobs_acknowledged;

static size_t collect(char *data, size_t size, size_t count, void *reply)
{
    return bytes_append(reply, data, size * count) ? size * count : 0;
}

/* POSTs if there is a body. Gives the status, or 0 if no whole answer came. */
static long ask(const char *url, const char *path, span body, bytes *reply)
{
    char target[256];
    snprintf(target, sizeof target, "%s%s", url, path);
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, target);
    curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
    if (body.size) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.data);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)body.size);
    }
    long code = 0;
    reply->count = 0;
    if (curl_easy_perform(curl) == CURLE_OK) curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &code);
    curl_easy_cleanup(curl);
    return code;
}

static bool post_for_id(agent *g, const char *path, span body, char *id, size_t size)
{
    bytes reply = {0};
    long code = ask(g->url, path, body, &reply);
    json_t *answer = code ? json_loadb((const char *)reply.items, reply.count, 0, NULL) : NULL;
    const char *given = json_string_value(json_object_get(answer, "id"));
    bool acknowledged = code / 100 == 2 && given;
    if (acknowledged) snprintf(id, size, "%s", given);
    if (code && !acknowledged) g->refusal = code;
    json_decref(answer);
    array_free(&reply);
    return acknowledged;
}

/* One job in four repeats a recent one, which may be queued, running or done by then. */
static void send_one(agent *g)
{
    bool repeats = random_between(&g->seed, 0, 4) < 1;
    receipt r = {.number = repeats ? maxi(1, newest_number - (int)random_between(&g->seed, 0, 5))
                                   : ++newest_number};
    bytes glb = model_finish(held_model(r.number));
    if (post_for_id(g, "/v1/scenes", span_of(&glb), r.scene.hex, sizeof r.scene.hex)) {
        char order[256];
        int size = snprintf(order, sizeof order,
                            "{\"scene\": \"%s\", \"settings\": {\"quality\": \"exact\", \"texel_size\": 0.05,"
                            " \"bounces\": 0, \"polish\": false}}",
                            r.scene.hex);
        jobs_acknowledged +=
            post_for_id(g, "/v1/jobs", (span){(const uint8_t *)order, (size_t)size}, r.job, sizeof r.job);
        if (!array_push(&g->receipts, r)) abort();
    }
    array_free(&glb);
}

static void *send_until_stopped(void *context)
{
    for (agent *g = context; !g->stop; usleep((useconds_t)random_between(&g->seed, 0, 50000))) send_one(g);
    return NULL;
}

/* Counts jobs before it counts time, so that every kill has something to lose on a slow machine too. */
static void pause_up_to(int ms)
{
    int wanted = jobs_acknowledged + (int)random_between(&seed, 1, 4);
    for (int tries = 0; jobs_acknowledged < wanted; tries++, usleep(1000))
        expect(tries < 60000, "no job is acknowledged");
    usleep((useconds_t)random_between(&seed, 0, 1000 * ms));
}

/* Waits until the server has a child. There is always one soon, as the agents keep sending. */
static void kill_a_bake(pid_t server)
{
    for (int tries = 0;; tries++, usleep(1000)) {
        expect(tries < 60000, "no bake starts");
        bytes list = {0};
        error err;
        expect_ok(file_read(format_text("/proc/%d/task/%d/children", server, server).text, &list, &err),
                  &err);
        pid_t bake = array_push(&list, 0) ? (pid_t)strtol((const char *)list.items, NULL, 10) : 0;
        array_free(&list);
        if (bake > 1 && kill(bake, SIGKILL) == 0) return;
    }
}

/* Plays rounds until one kills the server, and returns how many those were. */
static int live_and_die(api *a, agent *agents, int rounds_left)
{
    api_restart(a, ARGS("--max-bakes", "2"));
    for (agent *g = agents; g < agents + AGENTS; g++) {
        g->url = a->server.url;
        g->stop = false;
        assert_int_equal(pthread_create(&g->thread, NULL, send_until_stopped, g), 0);
    }
    int bakes = 0;
    for (; bakes < mini(rounds_left - 1, BAKES_KILLED_IN_A_ROW_MAX) && random_between(&seed, 0, 2) < 1;
         bakes++) {
        pause_up_to(40);
        kill_a_bake(a->server.process.pid);
    }
    pause_up_to(60);
    for (agent *g = agents; g < agents + AGENTS; g++) g->stop = true;
    daemon_kill(&a->server);
    for (agent *g = agents; g < agents + AGENTS; g++) pthread_join(g->thread, NULL);
    return bakes + 1;
}

static void check_receipt(const api *a, const receipt *r)
{
    bytes reply = {0};
    const char *url = a->server.url;
    assert_int_equal(ask(url, format_text("/v1/scenes/%s", r->scene.hex).text, (span){0}, &reply), 200);
    if (*r->job) {
        assert_int_equal(ask(url, format_text("/v1/jobs/%s?wait=200", r->job).text, (span){0}, &reply), 200);
        assert_true(array_push(&reply, 0));
        expect_text((const char *)reply.items, "\"state\":\"done\"");
        probe local = probe_bake(held_model(r->number), (probe_options){.texel_size = 0.05,
                                                                        .quality = GIVEN(QUALITY_EXACT),
                                                                        .bounces = GIVEN(0),
                                                                        .no_polish = true});
        for (const probe_file *f = local.files.items; f < local.files.items + local.files.count; f++) {
            short_text path = format_text("/v1/jobs/%s/files/%s", r->job, f->name);
            assert_int_equal(ask(url, path.text, (span){0}, &reply), 200);
            if (strcmp(f->name, "report.json") == 0) continue;
            expect(reply.count == f->content.count && memcmp(reply.items, f->content.items, reply.count) == 0,
                   "%s differs from a local bake's", path.text);
        }
        probe_free(&local);
    }
    array_free(&reply);
}

static void nothing_acknowledged_is_lost(void **state)
{
    api *a = *state;
    agent agents[AGENTS] = {0};
    for (int i = 0; i < AGENTS; i++) agents[i].seed = seed + 1 + i;
    int lives = 0;
    for (int played = 0; played < rounds; lives++) played += live_and_die(a, agents, rounds - played);

    api_restart(a, ARGS("--max-bakes", "2"));
    size_t uploads = 0, jobs = 0;
    for (agent *g = agents; g < agents + AGENTS; g++) {
        assert_int_equal(g->refusal, 0);
        for (size_t i = 0; i < g->receipts.count; i++, uploads++) {
            check_receipt(a, &g->receipts.items[i]);
            jobs += *g->receipts.items[i].job != 0;
        }
        array_free(&g->receipts);
    }
    assert_true(jobs > 0);
    print_message("%d kills of the server and %d of a bake lost none of %zu uploads and %zu jobs\n", lives,
                  rounds - lives, uploads, jobs);
}

int main(int argc, char **argv)
{
    if (argc > 1) rounds = (int)strtol(argv[1], NULL, 10);
    if (argc > 2) seed = strtoull(argv[2], NULL, 10);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    const struct CMUnitTest tests[] = {API_TEST(nothing_acknowledged_is_lost)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    curl_global_cleanup();
    return failures;
}
