#include "core/atlas/cut_drafts.h"

#include "core/atlas/burial.h"
#include "core/atlas/cut.h"
#include "core/atlas/cut_choice.h"
#include "core/atlas/grading.h"
#include "core/base/scramble.h"

#include <stdlib.h>

#define TASK_TRIANGLES 2048
#define SMALL_MESH 128    /* triangles */
#define PLANS_COMPARED 64 /* the latest of those that look alike, so that many take linear time */

/* Some charts of one instance's draft. */
typedef struct {
    uint32_t instance, first, end;
    cut_plan found;
    walled_triangles walled;
} chart_run;

typedef struct {
    uint32_t whole; /* its draft before the cuts */
    uint64_t look;  /* the same for plans that may be alike */
    uint32_t instance;
} planned_instance;

typedef struct {
    const scene *scene;
    const sharing *shared;
    draft *whole;
    const atlas_options *options;

    draft_set *out;
    chart_contacts *scratch; /* one for each worker */
    ARRAY(chart_run) runs;
    cut_plan *plans;         /* one for each instance */
    ARRAY(uint32_t) leaders; /* for each new draft, its first instance */
    uint32_t *next_member;   /* for each instance, the next of its new draft, or 0 */
} draft_cutter;

static bool is_cut_to_fit(const draft_cutter *c, uint32_t instance)
{
    uint32_t number = c->shared->plan_of[instance];
    return c->options->rays && number != NO_PLAN && !c->whole[number].given.kept &&
           instance_may_be_cut(&c->scene->instances.items[instance]);
}

static bool add_runs(draft_cutter *c, uint32_t instance, const chart_set *set)
{
    for (uint32_t first = 0, end = 0; first < set->charts.count; first = end) {
        for (size_t triangles = 0; end < set->charts.count && triangles < TASK_TRIANGLES; end++)
            triangles += set->charts.items[end].triangle_count;
        if (!array_push(&c->runs, (chart_run){instance, first, .end = end})) return false;
    }
    return true;
}

/* Planning ----------------------------------------------------------------------------------------------- */

/* Cuts add triangles, and an instance that has its own takes a copy of its mesh. Which sides are open is not
 * known while either side of a surface may be lit. */
static cut_policy policy_for(const draft_cutter *c, uint32_t instance)
{
    if (c->options->lights_either_side || scene_mesh_of(c->scene, instance)->triangle_count <= SMALL_MESH)
        return CUT_EVERYWHERE;
    return c->shared->plans.items[c->shared->plan_of[instance]].instance_count > 1 ? CUT_WHERE_NEEDED
                                                                                   : CUT_WHERE_CHEAP;
}

static bool choose_cuts(const placed_chart *placed, chart_contacts *found, cut_policy policy, chart_run *run)
{
    size_t next = run->found.contacts.count;
    if (!cuts_choose(placed, found, policy, &run->found.contacts)) return false;
    const cut_lines *chosen = &run->found.contacts;
    for (size_t i = 0, end; i < found->lines.count; i = end) {
        uint32_t triangle = found->lines.items[i].triangle;
        for (end = i; end < found->lines.count && found->lines.items[end].triangle == triangle;) end++;
        for (; next < chosen->count && chosen->items[next].triangle == triangle; next++) i++;
        if (i < end &&
            !array_push(&run->walled,
                        (walled_triangle){run->instance, placed->set->triangles.items[triangle].triangle}))
            return false;
    }
    return true;
}

static status plan_run(void *context, size_t index, int worker, error *err)
{
    const draft_cutter *c = context;
    chart_run *run = &c->runs.items[index];
    const chart_set *set = &c->whole[c->shared->plan_of[run->instance]].set;
    chart_contacts *scratch = &c->scratch[worker];
    cut_policy policy = policy_for(c, run->instance);

    for (uint32_t i = run->first; i < run->end; i++) {
        placed_chart placed = {c->scene, c->options->rays,      run->instance,
                               set,      &set->charts.items[i], c->options->coarsest_mip};
        if (!contacts_find(&placed, c->options->lights_either_side, scratch) ||
            !choose_cuts(&placed, scratch, policy, run) ||
            (c->options->doublings &&
             !grading_find(&placed, c->options->doublings, &scratch->scratch, &run->found.cells)))
            return FAIL_MEMORY(err);
    }
    progress_advance(c->options->progress, 1, worker);
    return STATUS_OK;
}

static bool append_plan(cut_plan *to, const cut_plan *from)
{
    bool ok = true;
    for (size_t i = 0; ok && i < from->contacts.count; i++)
        ok = array_push(&to->contacts, from->contacts.items[i]);
    for (size_t i = 0; ok && i < from->cells.count; i++) ok = array_push(&to->cells, from->cells.items[i]);
    return ok;
}

static status plan_instances(draft_cutter *c, pool *threads, error *err)
{
    walled_triangles *walled = &c->out->walled;
    for (uint32_t i = 0; i < c->scene->instances.count; i++)
        if (!(is_cut_to_fit(c, i) ? add_runs(c, i, &c->whole[c->shared->plan_of[i]].set)
                                  : array_push(walled, (walled_triangle){i, ALL_TRIANGLES})))
            return FAIL_MEMORY(err);
    progress_expect_part(c->options->progress, c->runs.count, 0.2);
    TRY(pool_for(threads, c->runs.count, plan_run, c, err));
    for (chart_run *run = c->runs.items; run < c->runs.items + c->runs.count; run++) {
        if (!append_plan(&c->plans[run->instance], &run->found)) return FAIL_MEMORY(err);
        for (size_t i = 0; i < run->walled.count; i++)
            if (!array_push(walled, run->walled.items[i])) return FAIL_MEMORY(err);
        cut_plan_free(&run->found);
        array_free(&run->walled);
    }
    if (walled->count) qsort(walled->items, walled->count, sizeof *walled->items, walled_triangle_compare);

    c->runs.count = 0;
    return STATUS_OK;
}

/* Sharing ------------------------------------------------------------------------------------------------ */

static uint64_t look_of(const cut_plan *p)
{
    uint64_t look = 0;
    for (size_t i = 0; i < p->contacts.count; i++) look = scramble(look + 1 + p->contacts.items[i].triangle);
    for (size_t i = 0; i < p->cells.count; i++)
        look =
            scramble(look + 1 + ((uint64_t)p->cells.items[i].chart << 8) + (uint64_t)p->cells.items[i].level);
    return look;
}

static bool are_near(dvec2 a, dvec2 b) { return length2(sub2(a, b)) < CUT_TOLERANCE; }

static bool plans_are_alike(const cut_plan *a, const cut_plan *b)
{
    bool alike = a->contacts.count == b->contacts.count && a->cells.count == b->cells.count;
    for (size_t i = 0; alike && i < a->contacts.count; i++) {
        const cut_line *p = &a->contacts.items[i], *q = &b->contacts.items[i];
        alike = p->triangle == q->triangle && ((are_near(p->from, q->from) && are_near(p->to, q->to)) ||
                                               (are_near(p->from, q->to) && are_near(p->to, q->from)));
    }
    for (size_t i = 0; alike && i < a->cells.count; i++) {
        const graded_cell *p = &a->cells.items[i], *q = &b->cells.items[i];
        alike = p->chart == q->chart && p->level == q->level && are_near(p->square.low, q->square.low) &&
                are_near(p->square.high, q->square.high);
    }
    return alike;
}

static int by_look(const void *left, const void *right)
{
    const planned_instance *a = left, *b = right;
    if (a->whole != b->whole) return a->whole < b->whole ? -1 : 1;
    if (a->look != b->look) return a->look < b->look ? -1 : 1;
    return (a->instance > b->instance) - (a->instance < b->instance);
}

/* Among the new drafts from `first` on, or else a new one. There is room for that. */
static void join_draft(draft_cutter *c, const planned_instance *p, size_t first)
{
    sharing *to = &c->out->sharing;
    size_t count = to->plans.count, number = count - first > PLANS_COMPARED ? count - PLANS_COMPARED : first;
    while (number < count && !plans_are_alike(&c->plans[c->leaders.items[number]], &c->plans[p->instance]))
        number++;
    if (number == count) {
        to->plans.items[to->plans.count++] = c->shared->plans.items[p->whole];
        to->plans.items[number].instance_count = 0;
        c->leaders.items[c->leaders.count++] = p->instance;
    } else {
        c->next_member[p->instance] = c->next_member[c->leaders.items[number]];
        c->next_member[c->leaders.items[number]] = p->instance;
    }
    to->plans.items[number].instance_count++;
    to->plan_of[p->instance] = (uint32_t)number;
}

static bool share_drafts(draft_cutter *c)
{
    size_t count = 0, instances = c->scene->instances.count;
    planned_instance *all = allocate(planned_instance, instances);
    sharing *to = &c->out->sharing;
    to->plan_of = allocate(uint32_t, instances);
    bool ok =
        all && to->plan_of && array_reserve(&to->plans, instances) && array_reserve(&c->leaders, instances);
    for (uint32_t i = 0; ok && i < instances; i++) {
        to->plan_of[i] = NO_PLAN;
        if (c->shared->plan_of[i] != NO_PLAN)
            all[count++] = (planned_instance){c->shared->plan_of[i], look_of(&c->plans[i]), i};
    }
    if (count) qsort(all, count, sizeof *all, by_look);
    for (size_t i = 0, first = 0; i < count; i++) {
        if (i > 0 && (all[i].whole != all[i - 1].whole || all[i].look != all[i - 1].look))
            first = to->plans.count;
        join_draft(c, &all[i], first);
    }
    free(all);
    return ok && (c->out->drafts = allocate(draft, to->plans.count));
}

/* Cutting ------------------------------------------------------------------------------------------------ */

static status cut_draft(const draft_cutter *c, size_t index, pool *threads, error *err)
{
    uint32_t leader = c->leaders.items[index];
    draft *from = &c->whole[c->shared->plan_of[leader]], *to = &c->out->drafts[index];
    const layout_plan *plan = &c->out->sharing.plans.items[index];
    int limit = atlas_chart_limit(c->options);
    bool is_whole =
        plan->instance_count == from->plan->instance_count && cut_plan_is_empty(&c->plans[leader]);
    for (size_t i = 0; is_whole && !from->given.kept && i < from->set.charts.count; i++)
        is_whole = maxd(from->set.charts.items[i].size.x, from->set.charts.items[i].size.y) <= limit;
    if (is_whole) *to = *from, *from = (draft){0};
    to->plan = plan;
    if (is_whole) return STATUS_OK;
    to->given = from->given;
    return charts_cut(&from->set, &c->scene->meshes.items[plan->mesh], &c->plans[leader], c->options, threads,
                      &to->set)
               ? STATUS_OK
               : FAIL_MEMORY(err);
}

static bool wants_pool(const draft_cutter *c, size_t index)
{
    return mesh_wants_pool(scene_mesh_of(c->scene, c->leaders.items[index]));
}

static status cut_small_draft(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    return wants_pool(context, index) ? STATUS_OK : cut_draft(context, index, &(pool){.threads = 1}, err);
}

/* A shared chart is buried only if it is so on all its instances. */
static status bury_run(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    const draft_cutter *c = context;
    const chart_run *run = &c->runs.items[index];
    chart_set *set = &c->out->drafts[c->out->sharing.plan_of[run->instance]].set;
    for (chart *k = set->charts.items + run->first; k < set->charts.items + run->end; k++) {
        placed_chart placed = {c->scene, c->options->rays, run->instance, set, k, c->options->coarsest_mip};
        bool is_buried = k->size.x * k->size.y > 4;
        do {
            is_buried = is_buried && instance_may_be_cut(&c->scene->instances.items[placed.instance]) &&
                        chart_is_buried(&placed);
        } while (is_buried && (placed.instance = c->next_member[placed.instance]));
        if (is_buried) chart_bury(set, k);
    }
    return STATUS_OK;
}

static status cut_all(draft_cutter *c, pool *threads, error *err)
{
    TRY(plan_instances(c, threads, err));
    if (!share_drafts(c)) return FAIL_MEMORY(err);
    for (size_t i = 0; i < c->leaders.count; i++)
        if (wants_pool(c, i)) TRY(cut_draft(c, i, threads, err));
    TRY(pool_for(threads, c->leaders.count, cut_small_draft, c, err));
    for (size_t i = 0; c->options->rays && !c->options->lights_either_side && i < c->leaders.count; i++)
        if (!c->out->drafts[i].given.kept && !add_runs(c, c->leaders.items[i], &c->out->drafts[i].set))
            return FAIL_MEMORY(err);
    return pool_for(threads, c->runs.count, bury_run, c, err);
}

void draft_set_free(draft_set *set)
{
    for (size_t i = 0; set->drafts && i < set->sharing.plans.count; i++) draft_free(&set->drafts[i]);
    free(set->drafts);
    sharing_free(&set->sharing);
    array_free(&set->walled);
    *set = (draft_set){0};
}

status drafts_cut(const scene *s, draft_set *whole, const atlas_options *options, pool *threads,
                  draft_set *out, error *err)
{
    *out = (draft_set){0};
    draft_cutter c = {s,
                      &whole->sharing,
                      whole->drafts,

                      options,

                      out,
                      allocate(chart_contacts, threads->threads),
                      .plans = allocate(cut_plan, s->instances.count),
                      .next_member = allocate(uint32_t, s->instances.count)};
    status st = c.scratch && c.plans && c.next_member ? cut_all(&c, threads, err) : FAIL_MEMORY(err);
    for (int i = 0; c.scratch && i < threads->threads; i++) contacts_free(&c.scratch[i]);
    for (size_t i = 0; i < c.runs.count; i++)
        cut_plan_free(&c.runs.items[i].found), array_free(&c.runs.items[i].walled);
    for (size_t i = 0; c.plans && i < s->instances.count; i++) cut_plan_free(&c.plans[i]);
    free(c.scratch);
    array_free(&c.runs);
    free(c.plans);
    array_free(&c.leaders);
    free(c.next_member);
    return st;
}
