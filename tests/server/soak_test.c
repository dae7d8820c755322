/* Mishaps at seeded random moments, under a stream of uploads and jobs: kill -9 of the server, a bake, a
 * worker or NATS, and a full disk. Whatever was acknowledged must be there afterwards, and every job must end
 * with the bytes of a local bake. It plays so many rounds on a farm, and half as many on a server alone.
 *
 *     soak_test [ROUNDS [SEED]]
 */
#include "host/files.h"
#include "tests/support/held.h"
#include "tests/support/probe.h"
#include "tests/support/small_disk.h"
#include "tests/support/test.h"
#include "tests/support/test_farm.h"

#include <curl/curl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum { AGENTS = 4, WORKERS = 2 };
enum { MISHAPS_PER_LIFE_MAX = 3 }; /* of a server: a bake that it sees fail five times is meant to fail */
enum { TOO_MANY_REQUESTS = 429, INSUFFICIENT_STORAGE = 507 };

static int rounds = 8;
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
    long code;    /* of the last answer */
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
    long code = g->code = ask(g->url, path, body, &reply);
    json_t *answer = code ? json_loadb((const char *)reply.items, reply.count, 0, NULL) : NULL;
    const char *given = json_string_value(json_object_get(answer, "id"));
    bool acknowledged = code / 100 == 2 && given;
    if (acknowledged) snprintf(id, size, "%s", given);
    if (code && !acknowledged && code != TOO_MANY_REQUESTS && code != INSUFFICIENT_STORAGE) g->refusal = code;
    json_decref(answer);
    array_free(&reply);
    return acknowledged;
}

static void rest(agent *g) { usleep((useconds_t)random_between(&g->seed, 0, 100000)); }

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
        span body = {(const uint8_t *)order, (size_t)size};
        while (!post_for_id(g, "/v1/jobs", body, r.job, sizeof r.job) && g->code == TOO_MANY_REQUESTS &&
               !g->stop)
            rest(g);
        jobs_acknowledged += *r.job != 0;
        if (!array_push(&g->receipts, r)) abort();
    }
    array_free(&glb);
}

static void *send_until_stopped(void *context)
{
    for (agent *g = context; !g->stop; rest(g)) send_one(g);
    return NULL;
}

/* Mishaps ---------------------------------------------------------------------------------------------- */

typedef enum { KILL_SERVER, KILL_BAKE, FILL_DISK, KILL_WORKER, KILL_NATS, MISHAP_COUNT } mishap;

typedef struct {
    api *api;
    test_farm *farm; /* or NULL */
    short_text disk; /* holds the server's data and the workers' */
    bool can_fill;
    agent agents[AGENTS];
    int played[MISHAP_COUNT];
} soak;

static void await_another(const process *p, const char *words)
{
    for (int before = count_logged(p, words), tries = 0; count_logged(p, words) == before;
         tries++, usleep(2000))
        expect(tries < 50000, "\"%s\" is not logged again", words);
}

/* It waits for events before it counts time, so that every mishap has something to lose on a slow machine. */
static void await_moment(const soak *s)
{
    for (int before = jobs_acknowledged, tries = 0; jobs_acknowledged == before; tries++, usleep(1000))
        expect(tries < 100000, "no job is acknowledged");
    await_another(&s->api->server.process, "state=running");
    usleep((useconds_t)random_between(&seed, 0, 40000));
}

static bool kill_child_of(pid_t parent)
{
    bytes list = {0};
    error err;
    expect_ok(file_read(format_text("/proc/%d/task/%d/children", parent, parent).text, &list, &err), &err);
    pid_t bake = array_push(&list, 0) ? (pid_t)strtol((const char *)list.items, NULL, 10) : 0;
    array_free(&list);
    return bake > 1 && kill(bake, SIGKILL) == 0;
}

/* There is always one soon, as the agents keep sending. */
static void kill_a_bake(const soak *s)
{
    for (int tries = 0;; tries++, usleep(1000)) {
        expect(tries < 100000, "no bake starts");
        if (kill_child_of(s->farm ? s->farm->workers[tries % WORKERS].pid : s->api->server.process.pid))
            return;
    }
}

static void fill_the_disk(const soak *s)
{
    short_text filler = format_text("%s/filler", s->disk.text);
    for (int steps = 1 + random_below(&seed, 20); steps > 0; steps--, usleep(10000))
        small_disk_fill(filler.text, 0); /* again and again, as the server frees what it can */
    assert_int_equal(unlink(filler.text), 0);
}

static void launch_worker(const soak *s, int number)
{
    test_farm_launch_worker(s->farm, number,
                            ARGS("--data", format_text("%s/workers", s->disk.text).text, "--max-cache-mb=1"));
}

/* Half of the time, the server lives to see the lease run out. */
static void kill_a_worker(const soak *s)
{
    int number = random_below(&seed, WORKERS);
    process *worker = &s->farm->workers[number], *server = &s->api->server.process;
    short_text name = format_text(":%d ", worker->pid);
    await_logged(server, name.text);
    short_text gone = format_text("%sreason=", name.text);
    end_process(worker, SIGKILL);
    launch_worker(s, number);
    if (random_below(&seed, 2)) await_logged(server, gone.text);
}

/* Half of the time, it loses its store. */
static void kill_nats(const soak *s)
{
    end_process(&s->farm->nats, SIGKILL);
    if (random_below(&seed, 2)) scratch_remove(api_file(s->api, "nats").text);
    test_farm_start_nats(s->farm, "nats", NULL);
}

/* The kinds take turns, so that a short run has them all. */
static mishap choose_mishap(const soak *s)
{
    mishap least = KILL_BAKE;
    for (mishap m = KILL_BAKE; m < (s->farm ? MISHAP_COUNT : KILL_WORKER); m++)
        if (s->played[m] < s->played[least] && (m != FILL_DISK || s->can_fill)) least = m;
    return least;
}

/* The queue is short, so that the agents keep pace with the bakes; and nothing is removed for the quota. */
static void start_server(const soak *s)
{
    const char *const *flags = ARGS("--max-bakes=2", "--max-queue=8", "--max-disk-mb=1000000", "--lease=1s");
    if (s->farm)
        test_farm_start_server(s->farm, flags);
    else
        api_restart(s->api, flags);
}

/* Plays rounds until one kills the server, and returns how many those were. */
static int live_and_die(soak *s, int rounds_left)
{
    static void (*const play[])(const soak *) = {[KILL_BAKE] = kill_a_bake,
                                                 [FILL_DISK] = fill_the_disk,
                                                 [KILL_WORKER] = kill_a_worker,
                                                 [KILL_NATS] = kill_nats};
    start_server(s);
    for (agent *g = s->agents; g < s->agents + AGENTS; g++) {
        g->url = s->api->server.url;
        g->stop = false;
        assert_int_equal(pthread_create(&g->thread, NULL, send_until_stopped, g), 0);
    }
    int mishaps = mini(rounds_left - 1, MISHAPS_PER_LIFE_MAX - random_below(&seed, 2));
    for (int i = 0; i < mishaps; i++) {
        await_moment(s);
        mishap m = choose_mishap(s);
        play[m](s);
        s->played[m]++;
    }
    await_moment(s);
    for (agent *g = s->agents; g < s->agents + AGENTS; g++) g->stop = true;
    daemon_kill(&s->api->server);
    s->played[KILL_SERVER]++;
    for (agent *g = s->agents; g < s->agents + AGENTS; g++) pthread_join(g->thread, NULL);
    return mishaps + 1;
}

/* The reckoning ---------------------------------------------------------------------------------------- */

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

static void check_receipts(soak *s)
{
    size_t uploads = 0, jobs = 0;
    for (agent *g = s->agents; g < s->agents + AGENTS; g++) {
        assert_int_equal(g->refusal, 0);
        for (size_t i = 0; i < g->receipts.count; i++, uploads++) {
            check_receipt(s->api, &g->receipts.items[i]);
            jobs += *g->receipts.items[i].job != 0;
        }
        array_free(&g->receipts);
    }
    assert_true(jobs > 0);
    print_message(
        "%d kills of the server, %d of a bake, %d of a worker and %d of NATS, and %d full disks, lost none "
        "of %zu uploads and %zu jobs\n",
        s->played[KILL_SERVER], s->played[KILL_BAKE], s->played[KILL_WORKER], s->played[KILL_NATS],
        s->played[FILL_DISK], uploads, jobs);
}

static void soak_for(api *a, test_farm *f, int count)
{
    soak s = {a, f, .disk = api_file(a, "disk")};
    daemon_stop(&a->server);
    assert_int_equal(mkdir(s.disk.text, 0700), 0);
    s.can_fill = small_disk_mount(s.disk.text, 64 + 3 * count);
    a->data = format_text("%s/data", s.disk.text);
    for (int i = 0; i < AGENTS; i++) s.agents[i].seed = seed + 1 + i;
    for (int i = 0; f && i < WORKERS; i++) launch_worker(&s, i);
    for (int played = 0; played < count;) played += live_and_die(&s, count - played);

    start_server(&s);
    check_receipts(&s);
    if (s.can_fill) small_disk_unmount(s.disk.text);
}

static void a_server_alone_loses_nothing(void **state) { soak_for(*state, NULL, (rounds + 1) / 2); }
static void a_farm_loses_nothing(void **state) { soak_for(((test_farm *)*state)->api, *state, rounds); }

int main(int argc, char **argv)
{
    if (argc > 1) rounds = (int)strtol(argv[1], NULL, 10);
    if (argc > 2) seed = strtoull(argv[2], NULL, 10);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    const struct CMUnitTest tests[] = {API_TEST(a_server_alone_loses_nothing),
                                       FARM_TEST(a_farm_loses_nothing)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    curl_global_cleanup();
    return failures;
}
