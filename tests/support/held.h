/* Tiny scenes, and bakes that wait on a pipe for theirs, so that a test decides what they do next. */
#pragma once
#include "tests/support/api.h"

/* A square metre under a lamp of `number` candela: a different upload for each number. */
model *held_model(int number);

short_text held_upload(api *a, int number); /* uploads it, and holds it with api_hold_scene */

/* Feeds a waiting bake zeros until it holds so many MiB, or has gone. Returns the pipe, which keeps it
 * waiting until it is closed. SIGPIPE must be ignored. */
int held_swell(const api *a, const char *scene_id, pid_t bake, int mb);
int held_swell_pipe(const char *pipe, pid_t bake, int mb);

/* Asks until a job is in a state that `?wait` does not wait for. */
void held_await_state(api *a, const char *job, const char *state);
