/* Removes ended jobs with their results, and uploads, once they are old or the quota needs their room.
 * Whatever has gone unused for longest goes first. Nothing that a queued or running job needs ever goes.
 *
 * It holds up the loop no longer for much that is stored than for little: uploads are listed on the pool, and
 * removals come a few at a time. A listing may be out of date, but what it lacks is too new to go. */
#pragma once
#include "server/queue/job_writer.h"
#include "server/queue/rules.h"

#include <uv.h>

typedef struct {
    scene_list scenes; /* least recently used first */
    size_t next;       /* those before it have been dealt with */
    int64_t size;
    status outcome;
    error cause;
} upload_listing;

/* It must not move. */
typedef struct {
    job_writer *writer;
    const queue_rules *rules;
    uv_timer_t timer;
    uv_work_t listing;
    upload_listing known, fresh; /* the pool has the second while `is_listing` */
    uint64_t listed_ms;
    bool is_listing, has_backlog;
    bool is_stuck; /* over the quota, with nothing that may go */
} retention;

void retention_start(retention *r, uv_loop_t *loop, job_writer *w, const queue_rules *rules);
void retention_stop(retention *r);
void retention_free(retention *r); /* after the loop has ended */

/* Says that more is stored, or less: by so many bytes of uploads, or with 0, by a result. */
void retention_note_change(retention *r, int64_t upload_bytes);

typedef struct {
    int64_t used_bytes, quota_bytes; /* of results and uploads */
    bool is_overfull;                /* and will be until jobs end, or time passes */
} storage;

status retention_measure(const retention *r, storage *out, error *err);
