#include "server/child/internal.h"

#include "host/files.h"

#include <errno.h>
#include <string.h>

enum { IDLE_MAX = 4 };

status child_pool_create(uv_loop_t *loop, const child_rules *rules, child_pool **out, error *err)
{
    *out = NULL;
    TRY(tree_remove(rules->folder, err));
    child_pool *p = allocate(child_pool, 1);
    if (!p) return FAIL_MEMORY(err);
    *p = (child_pool){loop, *rules, .children = TAILQ_HEAD_INITIALIZER(p->children)};
    p->rules.folder = strdup(rules->folder), p->rules.cache = strdup(rules->cache);
    if (!p->rules.folder || !p->rules.cache) {
        child_pool_free(p);
        return FAIL_MEMORY(err);
    }
    *out = p;
    return STATUS_OK;
}

void child_pool_free(child_pool *p)
{
    if (!p) return;
    for (size_t i = 0; i < TOO_LARGE_KNOWN; i++) json_decref(p->too_large[i].settings);
    free((char *)p->rules.folder);
    free((char *)p->rules.cache);
    free(p);
}

static bool is_idle(const child *c)
{
    return !child_is_baking(c) && !c->is_killed && !uv_is_closing((const uv_handle_t *)&c->process) &&
           !uv_is_closing((const uv_handle_t *)&c->socket);
}

void child_pool_stop(child_pool *p)
{
    p->is_stopping = true;
    for (child *c = TAILQ_FIRST(&p->children); c; c = TAILQ_NEXT(c, link))
        if (!child_is_baking(c)) child_close(c);
}

void pool_make_room(child_pool *p)
{
    child *oldest = NULL;
    int64_t held = 0, idle = 0;
    for (child *c = TAILQ_FIRST(&p->children); c; c = TAILQ_NEXT(c, link)) {
        held += c->is_killed ? 0 : c->usage.held_bytes;
        if (is_idle(c)) oldest = c, idle++;
    }
    if (oldest && (idle > IDLE_MAX || held > p->rules.memory_mb << 20)) child_close(oldest);
}

static bool is_for(const child_subject *s, const child_task *task)
{
    return s->settings && strcmp(s->scene_path, task->scene_path) == 0 &&
           json_equal(s->settings, task->settings);
}

void pool_note_too_large(child_pool *p, const child *c)
{
    child_subject *oldest = &p->too_large[p->too_large_count++ % TOO_LARGE_KNOWN];
    json_decref(oldest->settings);
    *oldest = c->subject;
    json_incref(oldest->settings);
}

static bool may_stay_open(const child_pool *p, const child_task *task)
{
    for (size_t i = 0; i < TOO_LARGE_KNOWN; i++)
        if (is_for(&p->too_large[i], task)) return false;
    return task->expects_edits;
}

static child *find_open(const child_pool *p, const child_task *task)
{
    for (child *c = TAILQ_FIRST(&p->children); c; c = TAILQ_NEXT(c, link))
        if (is_idle(c) && is_for(&c->subject, task) &&
            memcmp(&c->limits, &task->limits, sizeof c->limits) == 0)
            return c;
    return NULL;
}

status child_start(child_pool *p, const child_task *task, const child_observer *observer, child **out,
                   error *err)
{
    *out = NULL;
    folder_make(p->rules.cache); /* a sandbox lets in only what exists, and a bake can do without it */
    if (!folder_make(p->rules.folder))
        return FAIL(err, STATUS_INTERNAL, "cannot make %s: %s", p->rules.folder, strerror(errno));
    child *c = find_open(p, task);
    if (!c) TRY(child_spawn(p, task, may_stay_open(p, task), &c, err));
    TAILQ_REMOVE(&p->children, c, link);
    TAILQ_INSERT_HEAD(&p->children, c, link);
    status st = child_begin(c, task, observer, err);
    if (st == STATUS_OK)
        *out = c;
    else
        child_close(c);
    return st;
}
