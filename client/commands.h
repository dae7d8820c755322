/* The commands. Each prints its answer on stdout, and leaves a failure's message to its caller. */
#pragma once
#include "client/options.h"

/* These make a result folder. */
status command_bake(const client_options *o, error *err);
status command_fetch(const client_options *o, error *err);

/* These work here, whether or not a server is named. */
status command_inspect(const client_options *o, error *err);
status command_render(const client_options *o, error *err);
status command_diff(const client_options *o, error *err);
status command_sample(const client_options *o, error *err);

/* These only talk to a server. */
status command_submit(const client_options *o, error *err);
status command_status(const client_options *o, error *err);
status command_watch(const client_options *o, error *err);
status command_cancel(const client_options *o, error *err);
status command_jobs(const client_options *o, error *err);
