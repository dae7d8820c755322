/* The core's interface: a scene and settings go in, files and progress come out.
 *
 *     baker_open;  then baker_bake and baker_load, as often as need be;  baker_close
 *
 * A baker keeps all that it has built from the scene's objects for as long as only the lights change, unless
 * that makes or unmakes a bulb or a back. It opens no file or socket, starts no thread and shares no state,
 * so bakers can share a process. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/pool.h"
#include "core/exec/cache.h"
#include "core/io/gltf/gltf.h"
#include "core/settings.h"

/* All that it points to is borrowed until baker_close. */
typedef struct {
    gltf_source scene;   /* with its limits, which hold for the whole bake */
    const json_t *edits; /* that it opens with: see io/gltf/edits.h; or NULL */
    settings settings;
    named_files files; /* all that the settings name */
    pool *threads;
    const char *isa;    /* "portable" or "avx2" to force a code path; NULL for the fastest that runs here */
    cache *cache;       /* of earlier bakes' work, which changes no byte of the result; or NULL */
    bool is_repeat;     /* the process has done other work, which the report's times are to leave out */
    bool keeps_nothing; /* a bake frees what it has built as early as it can, for a lower peak of memory */
} bake_request;

/* Where a bake's output goes. It is called only on the thread that called baker_bake. */
typedef struct {
    void *context;
    /* `fraction` rises from call to call, up to 1. Opening counts as the start of the stage "load", at 0. */
    void (*progress)(void *context, const char *stage, double fraction);
    /* An object with "code", "message" and perhaps "node", as in the manifest. Borrowed. */
    void (*warning)(void *context, const json_t *warning);
    /* One finished file of the result folder. Pages come first, and "manifest.json" and "report.json" last,
     * in that order. */
    status (*file)(void *context, const char *name, span content, error *err);
    /* Unless NULL, gets the tiles that differ from the baker's last result, if that had the same objects:
     * perhaps with "direct" light, and then with "all". See stages/stream.h. All is borrowed. */
    status (*tiles)(void *context, const char *light, const json_t *base, span content, error *err);
} bake_sink;

typedef struct baker baker;

/* Reads the scene. *out is NULL on failure. */
status baker_open(const bake_request *request, baker **out, error *err);
void baker_close(baker *b); /* Accepts NULL. */

/* Reads a scene in place of the one that it has, and borrows that instead. The edits may be NULL. If it
 * fails, nothing has changed. */
status baker_load(baker *b, const gltf_source *source, const json_t *edits, error *err);

/* Gives the bytes that a new baker would, opened with the scene and the edits that it last read. */
status baker_bake(baker *b, const bake_sink *sink, error *err);

/* What baker_bake would do and warn of, and what it would cost. It refuses what that would, but for
 * `strict`. The caller owns *out, which docs/command-line.md describes, and which is NULL on failure. */
status baker_inspect(baker *b, json_t **out, error *err);
