/* The HTTP API as a user meets it: a real server in a scratch folder, and real curl. */
#pragma once
#include "tests/support/daemon.h"
#include "tests/support/model.h"

/* cmocka's state for a test of the API. */
typedef struct {
    short_text scratch, data;
    test_daemon server;

    /* The latest reply, which lasts until the next. */
    outcome curl;
    const char *headers, *body;
    size_t body_size;
    json_t *json; /* NULL unless the body is JSON */
} api;

int api_setup(void **state);
int api_teardown(void **state); /* stops the server if it runs, which must then exit cleanly */
#define API_TEST(test) cmocka_unit_test_setup_teardown(test, api_setup, api_teardown)

void api_restart(api *a, const char *const flags[]);
short_text api_file(const api *a, const char *name); /* a path in the scratch folder */

/* `options` is NULL, or curl's from ARGS. api_begin leaves curl running; api_end waits for it and reads its
 * reply, whose status must be `code`; api_call does both. The last two return a->json. */
process api_begin(const api *a, const char *path, const char *const options[]);
json_t *api_end(api *a, process *curl, int code);
json_t *api_call(api *a, int code, const char *path, const char *const options[]);

/* Expects a problem whose detail holds `cause`. */
void api_refused(api *a, int code, const char *cause, const char *path, const char *const options[]);

short_text api_header(const api *a, const char *name); /* empty if absent */
const char *text_member(const json_t *object, const char *name);

/* Saves the model under `name` in the scratch folder and uploads it. Returns the scene's id. */
short_text api_upload(api *a, model *m, const char *name);

/* `fields` is more JSON members, each after a comma. Returns the job's path. */
short_text api_submit(api *a, const char *scene_id, const char *fields);

/* The same, but never a duplicate of another job. The lightmaps of a scene without a sun stay the same. */
short_text api_submit_anew(api *a, const char *scene_id, const char *fields);

/* Waits for a job to end, and expects it to end in `state`. */
json_t *api_await(api *a, const char *job, const char *state);

/* Asks again and again, until the answer holds `part`. */
void api_await_text(api *a, const char *path, const char *part);

/* Puts a pipe in the place of a stored scene, so that a bake of it stays running for as long as a test likes.
 * api_release_scene puts the scene back for later bakes, and with `feed` also lets the waiting bake go on. */
void api_hold_scene(const api *a, const char *scene_id);
void api_release_scene(const api *a, const char *scene_id, bool feed);

/* Waits until the job's bake has started, and returns its process. */
pid_t api_await_child(const api *a, const char *job);

short_text api_result_folder(const api *a, const char *job); /* of a job whose bake has started */

/* Runs a program that must succeed. */
void run_ok(const char *const argv[]);
