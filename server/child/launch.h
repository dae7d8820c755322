/* For the parent's side alone: makes the process. */
#pragma once
#include "server/child/child.h"

/* Writes the task's child_config to a new file in memory. The caller closes *fd. */
status launch_write_config(const child_task *task, int *fd, error *err);

/* Gives libuv's code. Either way `process` is initialised, and must be closed. */
int launch_process(const child_task *task, int config_fd, uv_pipe_t *reports, uv_process_t *process,
                   uv_exit_cb on_exited);
