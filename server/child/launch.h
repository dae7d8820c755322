/* For the parent's side alone: makes the process. */
#pragma once
#include "server/child/internal.h"

/* Writes a child's config to a new file in memory. The caller closes c->config_fd, unless that is -1. */
status launch_write_config(child *c, error *err);

/* Gives libuv's code. Either way the child's process is initialised, and must be closed. */
int launch_process(child *c, uv_exit_cb on_exited);
