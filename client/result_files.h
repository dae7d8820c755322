/* Tells which files of a folder are as a bake wrote them. A name alone proves nothing: a user's only copy of
 * a level may well be called scene.glb.
 *
 * The manifest has the hashes of the images. Those of the other files are recorded in report.json, which is
 * the one file that differs from bake to bake anyway. */
#pragma once
#include "core/base/error.h"

#include <jansson.h>
#include <time.h>

/* Adds the record to a finished result's report.json. */
status result_files_record(const char *folder, error *err);

typedef struct {
    const char *folder;
    json_t *hashes;  /* by name, with "" where none is known; NULL if the folder holds no result */
    time_t baked_at; /* when its manifest was written */
} result_files;

/* Borrows `folder`, which need not exist. After a failure *out knows of no file. */
status result_files_read(const char *folder, result_files *out, error *err);
void result_files_free(result_files *files);

typedef enum {
    ORIGIN_BAKE,
    ORIGIN_CHANGED, /* it has the name of one of the result's files, and other content */
    ORIGIN_OTHER,
} file_origin;

file_origin result_files_origin(const result_files *files, const char *name);
