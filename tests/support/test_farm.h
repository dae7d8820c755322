/* A farm of real processes on loopback: nats-server, the server and one-thread workers. */
#pragma once
#include "tests/support/api.h"

/* cmocka's state for a test of a farm. */
typedef struct {
    api *api;
    process nats, workers[4];
    int nats_port;
    short_text nats_url, scene; /* the second is the id of "workshop.glb" */
} test_farm;

/* It starts with no worker, and with a lease so long that only a test that shortens it meets its end. */
int test_farm_setup(void **state);
int test_farm_teardown(void **state);
#define FARM_TEST(test) cmocka_unit_test_setup_teardown(test, test_farm_setup, test_farm_teardown)

#define ROUGH "\"texel_size\": 0.5, \"bounces\": 0"

/* Each starts on the port that it last had. `flags` is NULL, or more of them from ARGS. */
void test_farm_start_nats(test_farm *f, const char *store, const char *const flags[]);
void test_farm_start_server(test_farm *f, const char *const flags[]);

/* A worker's arguments, up to the value of --nats. Its folder is "worker-NUMBER" in the scratch folder. */
#define WORKER(f, number, ...)                                                                               \
    "worker", "--threads=1", "--data", api_file((f)->api, format_text("worker-%d", number).text).text,       \
        "--server", (f)->api->server.url, "--nats", __VA_ARGS__

void test_farm_launch_worker(test_farm *f, int number, const char *const flags[]);
void test_farm_start_worker(test_farm *f, int number,
                            const char *const flags[]); /* and waits until it joins */

/* Returns the job's path. `fields` is more JSON members, each after a comma. */
short_text test_farm_submit(test_farm *f, const char *settings, const char *fields);

/* Starts a job of its own on a worker that must be the only idle one, and returns its path once its child,
 * whose pid goes to *child unless that is NULL, waits on a pipe for the scene. The second lets it go on. */
short_text test_farm_hold_job(test_farm *f, int worker, pid_t *child);
void test_farm_release_job(test_farm *f, int worker);
short_text test_farm_hold_preview(test_farm *f, int worker, pid_t *child); /* beside such a job */

void test_farm_await_stage(test_farm *f, const char *job, const char *stage);
void test_farm_await_start(test_farm *f, int worker, const char *job);
void test_farm_expect_local_bytes(test_farm *f, const char *job, const char *settings); /* of workshop.glb */

void await_logged(const process *p, const char *words);
int count_logged(const process *p, const char *words);
void end_process(process *p, int signal_number); /* SIGTERM must make it exit with 0 */
