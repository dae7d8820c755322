/* The commands. Each prints its answer on stdout, and leaves a failure's message to its caller. */
#pragma once
#include "client/options.h"

/* These make a result folder. */
status command_bake(const options *o, error *err);
status command_fetch(const options *o, error *err);

/* These work here, whether or not a server is named. */
status command_inspect(const options *o, error *err);
status command_render(const options *o, error *err);
status command_diff(const options *o, error *err);

/* These only talk to a server. */
status command_submit(const options *o, error *err);
status command_status(const options *o, error *err);
status command_watch(const options *o, error *err);
status command_cancel(const options *o, error *err);
status command_jobs(const options *o, error *err);
