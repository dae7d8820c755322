/* The workers that a server knows of, and which of them a bake should go to. It reads no clock. */
#pragma once
#include "server/farm/protocol.h"

typedef struct assignment assignment;

/* A worker has one bake, and may have a preview beside it. */
typedef enum { SEAT_MAIN, SEAT_PREVIEW, SEAT_COUNT } worker_seat;

typedef struct {
    digest scene;
    uint64_t used_ms;
} scene_memory;

typedef struct {
    job_id id;
    char name[80];
    int threads;
    int64_t memory_mb;
    timestamp seen_at;
    uint64_t seen_ms;
    bool is_ready;   /* it hears NATS, and has room on its disk */
    bool is_overdue; /* it has missed check-ins, though its lease has not run out */

    assignment *seats[SEAT_COUNT]; /* or NULL */
    uint64_t free_ms;              /* when it last ended a bake, or will have rested after a failure */
    int failures;                  /* in a row */
    scene_memory scenes[SCENES_REMEMBERED];
} crew_member;

typedef ARRAY(crew_member *) crew_list;

enum { ATTEMPTS_MAX = 5 }; /* a bake that has met so many faults is taken to be their cause */

/* What a bake asks of a worker. Set the first two fields and zero the rest, which failed attempts fill. */
typedef struct {
    digest scene;
    worker_seat seat;
    int64_t outgrown_mb;
    job_id failed_on[ATTEMPTS_MAX];
    int failures;
} worker_needs;

crew_member *crew_find(const crew_list *crew, const job_id *id); /* or NULL */
bool crew_has_free_seat(const crew_list *crew, worker_seat seat, uint64_t now_ms);
bool crew_has_memory_for(const crew_list *crew, const worker_needs *needs); /* busy or not */

/* Whether a worker, busy or not, has the memory for it and has not failed at it. `other_than` may be NULL. */
bool crew_has_untried(const crew_list *crew, const worker_needs *needs, const crew_member *other_than);

/* The best worker that can take the bake now, or NULL. It passes over those that have failed at it while any
 * has not. It prefers, in this order: after a lack of memory, the largest; the last to have had the scene;
 * one with no other bake; the one that has been free for longest. */
crew_member *crew_choose(const crew_list *crew, const worker_needs *needs, uint64_t now_ms);

/* When the worker last had this scene, or 0. To note a time of 0 is to forget the scene. */
uint64_t crew_member_used(const crew_member *w, const digest *scene);
void crew_member_note_scene(crew_member *w, const digest *scene, uint64_t used_ms);

static inline bool crew_member_is_idle(const crew_member *w)
{
    return !w->seats[SEAT_MAIN] && !w->seats[SEAT_PREVIEW];
}
