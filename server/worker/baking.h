/* The child that bakes an assignment, and what it has said so far. */
#pragma once
#include "server/attempt.h"
#include "server/worker/shelf.h"

/* What a worker gives all its bakes. */
typedef struct {
    uv_loop_t *loop;
    shelf shelf;
    int threads;
    child_limits limits;
    child_pool *children;
} bakery;

/* Set the first three fields and zero the rest. It must not move. */
typedef struct {
    job_id assignment;
    void (*changed)(void *context); /* there is news, or it has ended */
    void *context;

    child *child; /* while it runs */
    char stage[32];
    double progress;
    json_t *warnings, *files; /* the second has their names */
    json_t *tiles;            /* the "light" and "base" of each */
    bool has_ended;
    attempt_ending ending;
} baking;

/* Bakes a task whose uploads are on the shelf. If it cannot start, it has ended. */
void baking_start(baking *b, const bakery *place, const json_t *task);

/* Gives it this ending, unless it has one, and stops its child, which stays open if the bake is only
 * returned. */
void baking_stop(baking *b, attempt_ending ending);
void baking_free(baking *b); /* once it has no child */

uint64_t baking_stall_ms(const baking *b); /* for how long its child has used no CPU */
int64_t baking_memory_bytes(const baking *b);
void baking_use_threads(baking *b, int threads);
