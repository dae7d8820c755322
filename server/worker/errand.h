/* All that a worker does for one assignment. It goes in steps, one at a time and each on the pool, while its
 * child bakes beside them:
 *
 *     FETCH -> REPORT, TILES and FILE, as there is news -> SETTLE -> END -> CLEAR
 *
 * A step that the server does not take is tried again. Only the worker decides that an errand is unwanted. */
#pragma once
#include "server/worker/baking.h"
#include "server/worker/courier.h"

/* What all errands share. */
typedef struct {
    bakery bakery;
    http_client server; /* a pattern, which is never used itself */
    int64_t lease_ms;
    json_t *kept_scenes;            /* the ids of the latest on the shelf, or NULL */
    void (*changed)(void *context); /* some errand may be able to advance */
    void *context;
} errand_env;

typedef enum {
    STEP_NONE,
    STEP_FETCH,
    STEP_REPORT,
    STEP_TILES,
    STEP_FILE,
    STEP_SETTLE,
    STEP_END,
    STEP_CLEAR
} errand_step;

typedef struct {
    errand_env *env;
    baking baking;
    time_t began;
    bool has_started, is_settled, is_dropped, is_over;
    size_t warnings_sent, tiles_sent, files_sent;
    char stage_sent[32];
    double progress_sent;
    uint64_t reported_ms, retry_ms, failing_ms;

    /* The pool's while there is a step. */
    errand_step step;
    uv_work_t work;
    courier courier;
    json_t *task, *kept_scenes;
    char *text;        /* a report, or a file's name */
    const char *light; /* of the tiles */
    size_t warnings_in_report;
    time_t spared_since;
    status outcome;
    error cause;
} errand;

errand *errand_create(errand_env *env, const job_id *assignment); /* NULL without memory */
void errand_free(errand *e);                                      /* once it is over */

/* Does what can be done now. Call it when anything has changed, and every so often. Its child starts only if
 * `may_bake`, and it leaves on the shelf the scenes that others have used since `spared_since`. */
void errand_advance(errand *e, bool may_bake, time_t spared_since);

void errand_drop(errand *e); /* It will soon be over, and tells the server nothing more. */
