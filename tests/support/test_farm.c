#include "tests/support/test_farm.h"

#include "tests/support/client.h"
#include "tests/support/held.h"
#include "tests/support/test.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* Lights with and without a size, a sun, glow and a fine object. The lamps are nodes 3 to 10. */
static model *workshop_model(void)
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

/* Processes */

void await_logged(const process *p, const char *words) { free(process_await(p, p->err, words)); }

int count_logged(const process *p, const char *words)
{
    char *log = process_await(p, p->err, "");
    int count = 0;
    for (const char *at = log; (at = strstr(at, words)); at++) count++;
    free(log);
    return count;
}

/* The number that follows `words`, once the process has logged them. */
static int await_number(const process *p, const char *words)
{
    char *log = process_await(p, p->err, words);
    int number = (int)strtol(strstr(log, words) + strlen(words), NULL, 10);
    free(log);
    return number;
}

void end_process(process *p, int signal_number)
{
    expect(p->pid > 0, "it is not running");
    kill(p->pid, signal_number);
    outcome o = process_finish(p);
    expect(o.exit_status == (signal_number == SIGTERM ? 0 : 128 + signal_number), "it exited with %d: %s",
           o.exit_status, o.err);
    outcome_free(&o);
}

enum { ARGS_MAX = 32 };

static const char *const *join_args(const char *out[ARGS_MAX], const char *const first[],
                                    const char *const more[])
{
    size_t count = 0;
    while (*first) out[count++] = *first++;
    while (more && *more && count + 1 < ARGS_MAX) out[count++] = *more++;
    out[count] = NULL;
    return out;
}

/* Debian has it in /usr/sbin, which is not on every user's path. */
void test_farm_start_nats(test_farm *f, const char *store, const char *const flags[])
{
    const char *argv[ARGS_MAX];
    f->nats = process_start(
        join_args(argv,
                  ARGS("env", format_text("PATH=/usr/sbin:%s", getenv("PATH")).text, "nats-server", "-a",
                       "127.0.0.1", "-p", format_text("%d", f->nats_port ? f->nats_port : -1).text, "-js",
                       "-sd", api_file(f->api, store).text),
                  flags));
    await_logged(&f->nats, "Server is ready");
    f->nats_port = await_number(&f->nats, "client connections on 127.0.0.1:");
    f->nats_url = format_text("nats://127.0.0.1:%d", f->nats_port);
}

void test_farm_start_server(test_farm *f, const char *const flags[])
{
    api *a = f->api;
    const char *argv[ARGS_MAX];
    if (a->server.process.pid) daemon_stop(&a->server);
    a->server = daemon_adopt(process_start(
        join_args(argv,
                  ARGS(program_path("beambaked").text, "--data", a->data.text, "--listen",
                       a->server.url + strlen("http://"), "--nats", f->nats_url.text, "--lease", "5m"),
                  flags)));
}

void test_farm_launch_worker(test_farm *f, int number, const char *const flags[])
{
    const char *argv[ARGS_MAX];
    f->workers[number] = process_start(
        join_args(argv, ARGS(program_path("beambaked").text, WORKER(f, number, f->nats_url.text)), flags));
}

void test_farm_start_worker(test_farm *f, int number, const char *const flags[])
{
    test_farm_launch_worker(f, number, flags);
    await_logged(&f->workers[number], "msg=joined");
}

int test_farm_setup(void **state)
{
    void *a;
    api_setup(&a);
    test_farm *f = *state = allocate(test_farm, 1);
    expect(f, "out of memory");
    f->api = a;
    test_farm_start_nats(f, "nats", NULL);
    test_farm_start_server(f, NULL);
    f->scene = api_upload(f->api, workshop_model(), "workshop.glb");
    return 0;
}

int test_farm_teardown(void **state)
{
    test_farm *f = *state;
    for (size_t i = 0; i < COUNT_OF(f->workers); i++)
        if (f->workers[i].pid) end_process(&f->workers[i], SIGTERM);
    if (f->api->server.process.pid) daemon_stop(&f->api->server);
    if (f->nats.pid) end_process(&f->nats, SIGKILL);
    api_teardown(&(void *){f->api});
    free(f);
    return 0;
}

/* Jobs */

static short_text submit(test_farm *f, const char *scene_id, const char *settings, const char *fields)
{
    short_text body = format_text("{\"scene\": \"%s\", \"settings\": {%s}%s}", scene_id, settings, fields);
    api_call(f->api, 202, "/v1/jobs", ARGS("-d", body.text));
    return api_header(f->api, "Location");
}

short_text test_farm_submit(test_farm *f, const char *settings, const char *fields)
{
    return submit(f, f->scene.text, settings, fields);
}

static short_text start_mark(const char *job) { return format_text("job=%s pid=", strrchr(job, '/') + 1); }

void test_farm_await_start(test_farm *f, int worker, const char *job)
{
    await_logged(&f->workers[worker], start_mark(job).text);
}

static void feed_pipe(const test_farm *f, const char *stem)
{
    run_ok(ARGS("cp", api_file(f->api, format_text("%s.glb", stem).text).text,
                api_file(f->api, format_text("%s.pipe", stem).text).text));
}

void test_farm_release_job(test_farm *f, int worker) { feed_pipe(f, format_text("held-%d", worker).text); }

/* The worker reads the pipe once itself, to check the scene. */
static short_text hold(test_farm *f, int worker, const char *stem, const char *settings, pid_t *child)
{
    static int number;
    short_text id = api_upload(f->api, held_model(++number), format_text("%s.glb", stem).text);
    short_text scenes = api_file(f->api, format_text("worker-%d/worker-1/scenes", worker).text);
    short_text pipe = api_file(f->api, format_text("%s.pipe", stem).text);
    run_ok(ARGS("mkdir", "-p", scenes.text));
    unlink(pipe.text);
    assert_int_equal(mkfifo(pipe.text, 0600), 0);
    assert_int_equal(link(pipe.text, format_text("%s/%s", scenes.text, id.text).text), 0);
    short_text job = submit(f, id.text, settings, "");
    feed_pipe(f, stem);
    pid_t pid = await_number(&f->workers[worker], start_mark(job.text).text);
    if (child) *child = pid;
    return job;
}

short_text test_farm_hold_job(test_farm *f, int worker, pid_t *child)
{
    return hold(f, worker, format_text("held-%d", worker).text, "\"texel_size\": 0.1", child);
}

short_text test_farm_hold_preview(test_farm *f, int worker, pid_t *child)
{
    return hold(f, worker, format_text("held-%d.preview", worker).text, "\"quality\": \"preview\"", child);
}

void test_farm_await_stage(test_farm *f, const char *job, const char *stage)
{
    api_await_text(f->api, job, format_text("\"stage\":\"%s\"", stage).text);
}

void test_farm_expect_local_bytes(test_farm *f, const char *job, const char *settings)
{
    api *a = f->api;
    short_text local = api_file(a, "local"), archive = api_file(a, "result.tar.gz"), got = api_file(a, "got");
    write_text(a->scratch.text, "settings.json", format_text("{%s}", settings).text);
    run_ok(CLIENT("bake", api_file(a, "workshop.glb").text, "-o", local.text, "--server=", "--quiet",
                  "--settings", api_file(a, "settings.json").text));
    api_await(a, job, "done");
    api_call(a, 200, format_text("%s/result.tar.gz", job).text, ARGS("-o", archive.text));
    run_ok(ARGS("mkdir", "-p", got.text));
    run_ok(ARGS("tar", "-xf", archive.text, "-C", got.text));
    run_ok(ARGS("diff", "-r", "-x", "report.json", local.text, got.text));
}
