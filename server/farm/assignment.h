/* A bake that a worker has been given, as the server sees it. It stands where a child does without a farm.
 * What a worker says is checked like any other input. */
#pragma once
#include "server/attempt.h"
#include "server/farm/farm.h"

/* As a child's. If one fails, the assignment ends with that failure. */
typedef struct {
    void *context;
    status (*progress)(void *context, const char *stage, double fraction, error *err);
    status (*warning)(void *context, json_t *warning, error *err);
    status (*file)(void *context, const char *name, size_t size, error *err);
    status (*tiles)(void *context, const char *light, json_t *base, error *err);
    void (*end)(void *context, const attempt_ending *ending); /* then the assignment is freed */
} assignment_observer;

/* Any function that takes one may end it. */
struct assignment {
    job_id id;
    job_id job; /* one that wants it, which its observer keeps up to date */
    bake_id bake;
    json_t *task; /* all that the worker needs to know */

    farm *farm;
    crew_member *worker;
    worker_needs *needs;
    assignment_observer observer;
    uint64_t heard_ms;
    bool is_taken, is_stalled;
    size_t warnings; /* so far */
    json_t *files;   /* the size of each so far, by its name */
};

/* What a worker is to do, as in a child_task. */
typedef struct {
    const job_record *job;
    child_limits limits;
    bool expects_edits;
} assignment_task;

/* Orders the worker to do it. Borrows `needs`, in which a failure is noted. On failure the observer is never
 * called. */
status assignment_start(farm *f, crew_member *w, const assignment_task *task, worker_needs *needs,
                        const assignment_observer *observer, assignment **out, error *err);

/* Ends it, and tells the worker to stop. `why` is said of the worker. */
void assignment_take_back(assignment *a, setback kind, const char *why);

/* Ends it for a failure on the server's side, which may pass, and tells the worker to stop. */
void assignment_fail(assignment *a, status outcome, const error *cause);

/* What the worker sends. Whatever is repeated is ignored. */
void assignment_renew(assignment *a, bool is_stalled);
status assignment_report(assignment *a, const json_t *report, error *err); /* or STATUS_USAGE */
void assignment_add_file(assignment *a, const char *name, size_t size);    /* it is in the result's folder */

bool assignment_names_upload(const assignment *a, const digest *id);
