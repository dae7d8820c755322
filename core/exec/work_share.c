#include "core/exec/work_share.h"

#define FEW_PARTS 6 /* that even a short step is cut into, since its items may be slow ones */

static status fail_on_part(shared_task t, error *err)
{
    return FAIL(err, STATUS_INTERNAL, "part %u of step %u does not fit this bake", t.part, t.step);
}

/* Parts ------------------------------------------------------------------------------------------------ */

typedef struct {
    const plan_step *step;
    size_t first, end;
    progress *progress; /* or NULL */
} item_range;

static size_t count_items(const plan_step *s) { return s->kind == STEP_TASKS ? s->count(s) : 1; }

static uint32_t count_parts(const plan_step *s)
{
    size_t count = count_items(s);
    size_t parts = count > 1 ? (count + s->items_per_part - 1) / s->items_per_part : count;
    if (parts < FEW_PARTS) return count < FEW_PARTS ? (uint32_t)count : FEW_PARTS;
    return parts < STEP_PARTS_MAX ? (uint32_t)parts : STEP_PARTS_MAX;
}

static item_range items_of(const plan_step *s, uint32_t part)
{
    size_t count = count_items(s), parts = count_parts(s);
    return part < parts ? (item_range){s, count * part / parts, count * (part + 1) / parts, NULL}
                        : (item_range){0};
}

static status make_item(void *context, size_t index, int worker, error *err)
{
    const item_range *items = context;
    TRY(items->step->make(items->step, items->first + index, worker, err));
    if (items->progress) progress_advance(items->progress, items->step->progress_steps, worker);
    return STATUS_OK;
}

static status make_items(item_range items, pool *threads, error *err)
{
    const plan_step *s = items.step;
    if (items.first == items.end) return STATUS_OK;
    return s->make ? pool_for(threads, items.end - items.first, make_item, &items, err)
                   : s->make_range(s, items.first, items.end, err);
}

static void record_part(const plan_step *s, uint32_t part, record *r)
{
    item_range items = items_of(s, part);
    r->failed |= !items.step;
    for (size_t i = items.first; i < items.end && !r->failed; i++) s->record(s, i, r);
}

/* Ends the record, whose content came with the status `st`. */
static status read_part(const plan_step *s, uint32_t part, status st, record *r, error *err)
{
    r->failed = st != STATUS_OK;
    record_part(s, part, r);
    return record_end(r) || st != STATUS_OK ? st : fail_on_part((shared_task){s->id, part}, err);
}

/* Leading ---------------------------------------------------------------------------------------------- */

static status collect_parts(const plan_step *s, work_share *helpers, progress *p, error *err)
{
    for (uint32_t done = 0, parts = count_parts(s); done < parts; done++) {
        uint32_t part = 0;
        record r = {.reading = true};
        status st = helpers->collect(helpers, s->id, parts, &part, &r.content, err);
        TRY(read_part(s, part, st, &r, err));
        item_range items = items_of(s, part);
        progress_advance(p, s->progress_steps * (items.end - items.first), 0);
    }
    return STATUS_OK;
}

static status give_record(const plan_step *s, work_share *helpers, error *err)
{
    record r = {0};
    record_part(s, 0, &r);
    status st = r.failed ? FAIL_MEMORY(err) : helpers->give(helpers, s->id, span_of(&r.content), err);
    array_free(&r.content);
    return st;
}

status plan_run(const work_plan *steps, work_share *helpers, pool *threads, progress *p, error *err)
{
    for (const plan_step *s = steps->items; s < steps->items + steps->count; s++) {
        if (s->kind == STEP_TASKS) {
            TRY(helpers ? collect_parts(s, helpers, p, err)
                        : make_items((item_range){s, 0, s->count(s), p}, threads, err));
            continue;
        }
        TRY(s->run(s, err));
        if (helpers && s->record) TRY(give_record(s, helpers, err));
    }
    return STATUS_OK;
}

/* Helping ---------------------------------------------------------------------------------------------- */

static bool is_step_of(const plan_step *s, shared_task task)
{
    return s->kind == STEP_TASKS && s->id == task.step;
}

bool plan_has_ahead(const work_plan *steps, const plan_position *at, shared_task task)
{
    for (size_t i = at->next; i < steps->count; i++)
        if (is_step_of(&steps->items[i], task)) return true;
    return false;
}

/* Gets what later tasks need of a step. */
static status pass_step(const plan_step *s, const bool *made, work_share *leader, error *err)
{
    if (s->kind == STEP_SETUP) return s->run(s, err);
    bool is_needed = s->kind == STEP_LEADER ? s->record != NULL : s->feeds_tasks;
    for (shared_task t = {s->id, 0}; is_needed && t.part < count_parts(s); t.part++) {
        if (made[t.part]) continue;
        record r = {.reading = true};
        status st = leader->fetch(leader, t, &r.content, err);
        TRY(read_part(s, t.part, st, &r, err));
    }
    return STATUS_OK;
}

status plan_help(const work_plan *steps, plan_position *at, work_share *leader, shared_task task,
                 pool *threads, error *err)
{
    if (!plan_has_ahead(steps, at, task)) return fail_on_part(task, err);
    for (; !is_step_of(&steps->items[at->next], task); *at = (plan_position){.next = at->next + 1})
        TRY(pass_step(&steps->items[at->next], at->made, leader, err));

    const plan_step *s = &steps->items[at->next];
    if (task.part >= count_parts(s)) return fail_on_part(task, err);
    /* A task may come twice, and `make` may add to what is there. */
    if (!at->made[task.part] || s->make_range) TRY(make_items(items_of(s, task.part), threads, err));
    at->made[task.part] = true;

    record r = {0};
    record_part(s, task.part, &r);
    status st = r.failed ? FAIL_MEMORY(err) : leader->deliver(leader, span_of(&r.content), err);
    array_free(&r.content);
    return st;
}
