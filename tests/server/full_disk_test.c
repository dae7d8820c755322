/* The disk fills with eight jobs queued. Each test enters a namespace. */
#include "tests/support/held.h"
#include "tests/support/small_disk.h"
#include "tests/support/test.h"
#include "tests/support/test_farm.h"

#include <sys/stat.h>
#include <unistd.h>

enum { JOBS = 8, DISK_MIB = 48 };
enum { RESULT_KIB = 3000, SPARED_KIB = 2500 }; /* the server can work in what is spared, but no result fits */

typedef struct {
    short_text jobs[JOBS], filler;
} backlog;

/* Its result is heavy because scene.glb keeps the copyright notice. */
static short_text upload_heavy_scene(api *a)
{
    model *m = held_model(1);
    json_object_set_new(json_object_get(model_json(m), "asset"), "copyright",
                        json_sprintf("%*s", RESULT_KIB << 10, "nobody"));
    return api_upload(a, m, "heavy.glb");
}

static backlog queue_and_fill(api *a, const char *disk)
{
    backlog b = {.filler = format_text("%s/filler", disk)};
    short_text scene_id = upload_heavy_scene(a);
    for (int i = 0; i < JOBS; i++) b.jobs[i] = api_submit_anew(a, scene_id.text, "");
    small_disk_fill(b.filler.text, SPARED_KIB);
    return b;
}

static void await_attempts(const api *a, int count)
{
    await_logged(&a->server.process, format_text(" attempt=%d\n", count).text);
}

static void expect_to_go_on(api *a, const backlog *b)
{
    assert_int_equal(unlink(b->filler.text), 0);
    for (int i = 0; i < JOBS; i++) api_await(a, b->jobs[i].text, "done");
    api_call(a, 200, "/readyz", NULL);
}

static void expect_to_wait_and_go_on(api *a, const backlog *b)
{
    await_attempts(a, 2);
    api_await_text(a, b->jobs[0].text, "waiting for disk space");
    small_disk_fill(b->filler.text, 0);
    api_refused(a, 503, "disk full", "/readyz", NULL);
    short_text second_runs = format_text("%s state=running", strrchr(b->jobs[1].text, '/') + 1);
    assert_int_equal(count_logged(&a->server.process, second_runs.text), 0);
    expect_to_go_on(a, b);
    daemon_stop(&a->server);
    small_disk_unmount(a->data.text);
}

static void move_server_to_small_disk(api *a)
{
    daemon_stop(&a->server);
    if (!small_disk_mount(a->data.text, DISK_MIB)) skip();
}

static void a_server_alone_waits_for_room(void **state)
{
    api *a = *state;
    move_server_to_small_disk(a);
    api_restart(a, NULL);
    short_text scene_id = api_upload(a, held_model(2), "small.glb");
    short_text stored = format_text("%s/scenes/%s", a->data.text, scene_id.text);
    assert_true(unlink(stored.text) == 0 && mkfifo(stored.text, 0600) == 0); /* on which its bake waits */
    short_text in_the_way = api_submit(a, scene_id.text, "");
    backlog b = queue_and_fill(a, a->data.text);
    api_call(a, 200, format_text("%s/cancel", in_the_way.text).text, ARGS("-X", "POST"));
    expect_to_wait_and_go_on(a, &b);
}

static void a_farms_server_waits_for_room(void **state)
{
    test_farm *f = *state;
    move_server_to_small_disk(f->api);
    test_farm_start_server(f, NULL);
    backlog b = queue_and_fill(f->api, f->api->data.text);
    test_farm_start_worker(f, 0, NULL);
    expect_to_wait_and_go_on(f->api, &b);
}

static void a_workers_full_disk_uses_up_no_tries(void **state)
{
    test_farm *f = *state;
    short_text disk = api_file(f->api, "worker-0");
    assert_int_equal(mkdir(disk.text, 0700), 0);
    if (!small_disk_mount(disk.text, DISK_MIB)) skip();
    test_farm_start_server(f, ARGS("--lease", "400ms"));
    backlog b = queue_and_fill(f->api, disk.text);
    test_farm_start_worker(f, 0, NULL);
    await_attempts(f->api, 6); /* one more than a fault would get */
    expect_to_go_on(f->api, &b);
    small_disk_unmount(disk.text);
}

int main(int argc, char **argv)
{
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        API_TEST(a_server_alone_waits_for_room),
        FARM_TEST(a_farms_server_waits_for_room),
        FARM_TEST(a_workers_full_disk_uses_up_no_tries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
