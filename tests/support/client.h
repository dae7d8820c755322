/* Runs the real beambake in a folder of the test's own. */
#pragma once
#include "tests/support/process.h"

#include <jansson.h>

/* cmocka fixtures. The test starts in a new current folder that holds only "lamp.glb", with none of the
 * variables set that would change what beambake does, but that it does not try a request again. */
int client_setup(void **state);
int client_teardown(void **state);
#define client_test(name) cmocka_unit_test_setup_teardown(name, client_setup, client_teardown)

#define CLIENT(...) ARGS(program_path("beambake").text, __VA_ARGS__)

/* Runs a program, and checks its exit status and that `part` is in its stdout or stderr. */
void expect_exit(int exit_status, const char *part, const char *const argv[]);

/* Checks its exit status, and returns the JSON that it printed, which the caller owns. */
json_t *expect_answer(int exit_status, const char *const argv[]);

/* Sends the signal, and checks that the program ends of it. */
void expect_stopped_by(process *p, int signal_number);

/* `names` is all that the folder holds, hidden or not, sorted and separated by spaces. */
void expect_listing(const char *folder, const char *names);

#define RESULT_LISTING "lightmap-0.exr manifest.json report.json scene.glb"

/* Two one-page results are the same bytes, but for their reports. */
void expect_same_result(const char *folder, const char *other);

void write_text(const char *folder, const char *name, const char *text);

/* Splits a GLB into "folder/split.gltf" and the buffer that it names. */
void split_glb(const char *glb_path, const char *folder);
