/* The core's public face: a scene and settings go in, files and progress come out.
 * It opens no file or socket, starts no thread and keeps no state, so bakes can share a process. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/pool.h"
#include "core/build_id.h"
#include "core/exec/cache.h"
#include "core/exec/work_share.h"
#include "core/io/gltf/gltf.h"
#include "core/settings.h"

#define MANIFEST_FORMAT 1 /* of the result folder */

/* Where a bake's output goes. It is called only on the thread that called bake_run. */
typedef struct {
    void *context;
    /* `fraction` runs from 0 to 1 over the whole bake, and rises from call to call. */
    void (*progress)(void *context, const char *stage, double fraction);
    /* An object with "code", "message" and perhaps "node", as in the manifest. Borrowed. */
    void (*warning)(void *context, const json_t *warning);
    /* One finished file of the result folder. Pages come first; "manifest.json" and then "report.json" last.
     */
    status (*file)(void *context, const char *name, span content, error *err);
} bake_sink;

typedef struct {
    gltf_source scene; /* with its limits, which hold for the whole bake */
    settings settings;
    span sky_image; /* the content of the file that the settings name, if they name one */
    pool *threads;
    const char *isa; /* "portable" or "avx2" to force a code path; NULL for the fastest that runs here */
    cache *cache;    /* of earlier bakes' work, which changes no byte of the result; or NULL */
    work_share *work_share; /* that does most of the work, which changes no byte either; or NULL */
    const json_t *edits;    /* see gltf/edits.h; or NULL */
    bool is_repeat;         /* the process has done other work, which the report's times are to leave out */
} bake_request;

status bake_run(const bake_request *request, const bake_sink *sink, error *err);

/* Does the tasks that its farm hands it, of a bake that another process leads with the same scene, settings
 * and edits. It needs a cache, and returns only when something fails. */
status bake_help(const bake_request *request, error *err);

/* What bake_run would do and warn of, found without lighting anything. It refuses what that would, but for
 * `strict`. The caller owns *out, which docs/command-line.md describes, and which is NULL on failure. */
status bake_inspect(const bake_request *request, json_t **out, error *err);
