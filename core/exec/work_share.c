#include "core/exec/work_share.h"

#define FEW_PARTS 6 /* that even a short loop is cut into, since its items may be slow ones */

void work_share_enter(work_share *c, share_phase phase)
{
    if (c) c->step = phase, c->is_astray = false;
}

static share_phase phase_of(uint32_t step) { return (share_phase)(step - step % PHASE_STEPS); }

status work_share_await_task(work_share *c, share_phase *phase, error *err)
{
    if (!c->has_task) TRY(c->take(c, &c->task, err));
    c->has_task = true;
    *phase = phase_of(c->task.step);
    return STATUS_OK;
}

/* Succeeds once a helper has a task of this step, or of a later one that it can walk on to. */
static status await_task_from(work_share *c, uint32_t step, error *err)
{
    share_phase phase;
    TRY(work_share_await_task(c, &phase, err));
    c->is_astray = phase != phase_of(step) || c->task.step < step;
    return c->is_astray ? FAIL(err, STATUS_INTERNAL, "the task is in another phase") : STATUS_OK;
}

static status fail_on_part(shared_task t, error *err)
{
    return FAIL(err, STATUS_INTERNAL, "part %u of step %u does not fit this bake", t.part, t.step);
}

/* Parts ------------------------------------------------------------------------------------------------ */

typedef struct {
    const shared_loop *loop;
    size_t first, end;
} range;

static uint32_t count_parts(const shared_loop *loop)
{
    size_t parts = (loop->count + loop->grain - 1) / loop->grain;
    if (parts < FEW_PARTS) return loop->count < FEW_PARTS ? (uint32_t)loop->count : FEW_PARTS;
    return parts < STEP_PARTS_MAX ? (uint32_t)parts : STEP_PARTS_MAX;
}

static range range_of(const shared_loop *loop, uint32_t part)
{
    uint32_t parts = count_parts(loop);
    return (range){loop, loop->count * part / parts, loop->count * (part + 1) / parts};
}

static status make_item(void *context, size_t index, int worker, error *err)
{
    const range *items = context;
    return items->loop->make(items->loop->context, items->first + index, worker, err);
}

static status make_range(range items, pool *threads, error *err)
{
    const shared_loop *loop = items.loop;
    return loop->make ? pool_for(threads, items.end - items.first, make_item, &items, err)
                      : loop->make_range(loop->context, items.first, items.end, err);
}

static void record_range(range items, record *r)
{
    for (size_t i = items.first; i < items.end && !r->failed; i++)
        items.loop->record(items.loop->context, i, r);
}

/* Ends the record, whose content came with the status `st`. */
static status read_part(const shared_loop *loop, shared_task t, status st, record *r, error *err)
{
    r->failed = st != STATUS_OK || t.part >= count_parts(loop);
    if (!r->failed) record_range(range_of(loop, t.part), r);
    return record_end(r) || st != STATUS_OK ? st : fail_on_part(t, err);
}

/* The two roles ---------------------------------------------------------------------------------------- */

static status lead(work_share *c, uint32_t step, const shared_loop *loop, error *err)
{
    uint32_t parts = count_parts(loop);
    for (size_t done = 0; done < parts; done++) {
        shared_task t = {step, 0};
        record r = {.reading = true};
        status st = c->collect(c, step, parts, &t.part, &r.content, err);
        TRY(read_part(loop, t, st, &r, err));
        if (loop->progress)
            progress_advance(loop->progress, loop->steps * (done + 1) / parts - loop->steps * done / parts,
                             0);
    }
    return STATUS_OK;
}

static status do_task(work_share *c, const shared_loop *loop, bool is_made, pool *threads, error *err)
{
    range items = range_of(loop, c->task.part);
    if (!is_made) TRY(make_range(items, threads, err));
    record r = {0};
    record_range(items, &r);
    status st = r.failed ? FAIL_MEMORY(err) : c->deliver(c, span_of(&r.content), err);
    array_free(&r.content);
    c->has_task = false;
    return st;
}

static status help(work_share *c, uint32_t step, const shared_loop *loop, pool *threads, error *err)
{
    uint32_t parts = count_parts(loop);
    bool made[STEP_PARTS_MAX] = {0}; /* A task may come twice, and making may add to what is there. */
    for (;;) {
        TRY(await_task_from(c, step, err));
        if (c->task.step > step) break;
        if (c->task.part >= parts) return fail_on_part(c->task, err);
        TRY(do_task(c, loop, made[c->task.part] && !loop->is_fleeting, threads, err));
        made[c->task.part] = true;
    }
    for (shared_task t = {step, 0}; loop->feeds_helpers && t.part < parts; t.part++) {
        if (made[t.part]) continue;
        record r = {.reading = true};
        status st = c->fetch(c, t, &r.content, err);
        TRY(read_part(loop, t, st, &r, err));
    }
    return STATUS_OK;
}

status work_share_loop(work_share *c, const shared_loop *loop, pool *threads, error *err)
{
    if (!c) return make_range((range){loop, 0, loop->count}, threads, err);
    uint32_t step = c->step++;
    return work_share_helps(c) ? help(c, step, loop, threads, err) : lead(c, step, loop, err);
}

status work_share_give(work_share *c, void *data, size_t size, error *err)
{
    if (!c) return STATUS_OK;
    shared_task t = {c->step++, 0};
    if (!work_share_helps(c)) return c->give(c, t.step, (span){data, size}, err);
    TRY(await_task_from(c, t.step + 1, err));
    record r = {.reading = true};
    status st = c->fetch(c, t, &r.content, err);
    r.failed = st != STATUS_OK;
    record_bytes(&r, data, size);
    return record_end(&r) || st != STATUS_OK ? st : fail_on_part(t, err);
}
