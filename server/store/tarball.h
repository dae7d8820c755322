/* A job's result as a .tar.gz, made a piece at a time so that its size does not matter. */
#pragma once
#include "server/store/folder.h"

typedef struct tarball tarball;

/* Borrows the folder and the job, and holds the job's result, until tarball_free. */
status tarball_open(const data_folder *folder, const job_record *j, tarball **out, error *err);
void tarball_free(tarball *t); /* Accepts NULL. */

int64_t tarball_size(const tarball *t); /* of all that tarball_read will give */

/* Appends the next few hundred kilobytes. It blocks, and may run on any thread. */
status tarball_read(tarball *t, bytes *out, bool *ended, error *err);
