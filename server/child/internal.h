/* A child and its pool, as the files of the parent's side share them.
 *
 *     pool.c     chooses a child for each bake, and closes those that are idle
 *     parent.c   holds a child to its limits, and says how its bake ended
 *     reports.c  listens to it
 *     outbox.c   takes its files */
#pragma once
#include "core/base/bytes.h"
#include "host/process_usage.h"
#include "server/child/child.h"

#include <limits.h>
#include <sys/queue.h>

/* One bake. Zeroed, there is none. */
typedef struct {
    child_observer observer;
    char folder[PATH_MAX];
    uint64_t started_ms, active_ms, cancelled_ms;
    bool is_loaded;   /* it has got past reading the scene */
    bool is_decided;  /* its ending; then the observer hears of nothing else */
    bool is_finished; /* the child has given its final status */
    child_ending ending;
} child_bake;

/* What all of a child's bakes have in common. */
typedef struct {
    char scene_path[PATH_MAX];
    json_t *settings; /* owned */
} child_subject;

struct child {
    child_pool *pool;
    TAILQ_ENTRY(child) link;
    child_subject subject;
    child_limits limits;
    bool stays_open;

    char folder[PATH_MAX], tiles[PATH_MAX];
    int config_fd;
    uv_process_t process;
    uv_pipe_t socket;
    uv_timer_t check;
    int open_handles; /* it is gone when all are closed: it has exited, and all it said has been read */
    uv_work_t tidying;
    bool is_tidying, is_last_tidying;

    bytes unread;
    process_usage usage;
    uint64_t busy_ms; /* in its earlier bakes */
    int exit_status, exit_signal;
    bool is_confined, is_killed;
    bool has_result; /* that it can build on */
    child_bake bake;
};

enum { TOO_LARGE_KNOWN = 16 };

struct child_pool {
    uv_loop_t *loop;
    child_rules rules;
    TAILQ_HEAD(, child) children; /* the one whose bake began last comes first */
    bool is_stopping;
    child_subject too_large[TOO_LARGE_KNOWN]; /* the last that could not be kept open */
    size_t too_large_count;
};

static inline bool child_is_baking(const child *c) { return c->bake.observer.end != NULL; }

/* pool.c */
void pool_make_room(child_pool *p); /* closes an idle child if there are too many, or too little memory */
void pool_note_too_large(child_pool *p, const child *c);

/* parent.c. The first adds a child to the pool, which it leaves by itself. */
status child_spawn(child_pool *p, const child_task *task, bool stays_open, child **out, error *err);
status child_begin(child *c, const child_task *task, const child_observer *observer, error *err);
void child_close(child *c);
void child_fail(child *c, status outcome, const error *cause); /* kills it, with this as its bake's ending */
void child_finish(child *c, status outcome, const char *message);
void child_on_closed(uv_handle_t *handle);

/* reports.c */
void reports_listen(child *c);

/* outbox.c. The last two may block. */
status outbox_take_file(const child *c, const char *name, int64_t size, error *err);
status outbox_take_tiles(const child *c, const char *light, error *err);
status outbox_keep_result(const child *c, error *err); /* makes it durable, and adds to the cache */
void outbox_clear(const child *c, bool is_gone);
