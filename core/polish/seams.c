/* The stitches are met one after another, a few times over, each by the least change to its eight texels
 * (Kaczmarz's method). Padding moves most readily, and texels that are wholly covered least.
 *
 * Stitches that share a texel, directly or through others, make a seam. Seams have no texel in common, so
 * threads may take them in any order. */
#include "core/polish/seams.h"

#include "core/base/forest.h"
#include "core/polish/centre.h"
#include "core/polish/slope.h"

#define SWEEPS 16
#define RECHECK 4      /* sweeps: how often a stitch that was met is looked at again */
#define MATCHED 1e-3   /* relative; about the step of a half float */
#define STIFFNESS 0.9f /* how much less readily a covered texel moves than padding */
#define CENTRED 0.9f   /* a texel that has been recentred is as stiff as one that is covered this much */
#define TASK_STITCHES 256

typedef struct {
    uint32_t page, texel;
    vec3 lux;
} change;

typedef ARRAY(change) change_list;

typedef struct {
    const groundwork *ground;
    page *pages;
    stitch_list stitches;
    uint32_t *first; /* for each stitch, the first of its seam */
    uint32_t *next;  /* and the next, or 0 after the last */
    size_t tasks;
    change_list *changes; /* for each task */
} matcher;

/* How readily a texel moves. In a chart's sharp tip there is no slope to follow, so the other side knows
 * better.
 */
static float softness(const page_map *m, uint32_t i)
{
    return 1 - STIFFNESS * minf(maxf(map_covered(m, i), m->marks[i] & TEXEL_CENTRED ? CENTRED : 0), 1);
}

/* No texel leaves the range that the eight had, so a sharp shadow across a seam does not ring. True if the
 * stitch was met already. */
static bool pull(const groundwork *s, const stitch *st, page *pages)
{
    blend b[2];
    dvec3 seen[2] = {0};
    for (int side = 0; side < 2; side++) {
        b[side] = blend_at(&s->maps[st->page[side]], st->at[side]);
        for (int k = 0; k < 4; k++)
            seen[side] = add(seen[side],
                             scale(widen(pages[st->page[side]].texels[b[side].texel[k]]), b[side].weight[k]));
    }
    dvec3 gap = sub(seen[1], seen[0]);
    if (dot(gap, gap) <= MATCHED * MATCHED * dot(seen[0], seen[0])) return true;

    vec3 *texel[8], low = narrow(seen[0]), high = low;
    double share[8], total = 0;
    for (int k = 0; k < 8; k++) {
        const page_map *m = &s->maps[st->page[k / 4]];
        uint32_t i = b[k / 4].texel[k % 4];
        float weight = b[k / 4].weight[k % 4];
        texel[k] = &pages[st->page[k / 4]].texels[i];
        share[k] = weight * softness(m, i);
        total += share[k] * weight;
        low = leastf(low, *texel[k]), high = mostf(high, *texel[k]);
        m->marks[i] |= TEXEL_SET | TEXEL_CHANGED;
    }
    gap = scale(gap, 1 / total);
    for (int k = 0; k < 8; k++) {
        vec3 moved = narrow(add(widen(*texel[k]), scale(gap, k < 4 ? share[k] : -share[k])));
        *texel[k] = leastf(mostf(moved, low), high);
    }
    return false;
}

/* The stitches among which a task looks for seams' first ones end before this. */
static size_t end_of(const matcher *m, size_t task)
{
    return task + 1 < m->tasks ? (task + 1) * TASK_STITCHES : m->stitches.count;
}

static bool centre_stitch(const matcher *m, const stitch *st, change_list *out)
{
    const page_map *map = &m->ground->maps[st->page[0]];
    blend b = blend_at(map, st->at[0]);
    for (int k = 0; k < 4; k++) {
        change c = {.page = st->page[0], .texel = b.texel[k]};
        if (map_covered(map, c.texel) > ALL_BUT_ROUNDING || map->marks[c.texel] & TEXEL_TRIED) continue;
        map->marks[c.texel] |= TEXEL_TRIED;
        if (light_at_centre(map, m->pages[c.page].texels, c.texel, st->chart, st->inward, &c.lux) &&
            !array_push(out, c))
            return false;
    }
    return true;
}

/* It reads texels that other seams will change, so it only lists its own changes. */
static status centre_seams(void *context, size_t task, int worker, error *err)
{
    (void)worker;
    const matcher *m = context;
    for (size_t first = task * TASK_STITCHES; first < end_of(m, task); first++) {
        if (m->first[first] != first) continue;
        size_t i = first;
        do {
            if (!centre_stitch(m, &m->stitches.items[i], &m->changes[task])) return FAIL_MEMORY(err);
        } while ((i = m->next[i]));
    }
    return STATUS_OK;
}

static void pull_seam(const matcher *m, size_t first)
{
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        bool recheck = sweep % RECHECK == 2, all_met = true;
        size_t i = first;
        do {
            stitch *st = &m->stitches.items[i];
            if (recheck || !st->met) st->met = pull(m->ground, st, m->pages);
            all_met &= st->met;
        } while ((i = m->next[i]));
        if (all_met && (recheck || sweep == 0)) return;
    }
}

static status pull_seams(void *context, size_t task, int worker, error *err)
{
    (void)worker, (void)err;
    const matcher *m = context;
    for (size_t i = 0; i < m->changes[task].count; i++) {
        const change *c = &m->changes[task].items[i];
        m->pages[c->page].texels[c->texel] = c->lux;
        m->ground->maps[c->page].marks[c->texel] |= TEXEL_SET | TEXEL_CHANGED | TEXEL_CENTRED;
    }
    for (size_t first = task * TASK_STITCHES; first < end_of(m, task); first++)
        if (m->first[first] == first) pull_seam(m, first);
    return STATUS_OK;
}

/* `readers` has, for each texel of each page, one more than the last stitch that read it. */
static void link_seams(matcher *m, uint32_t **readers)
{
    for (uint32_t i = 0; i < m->stitches.count; i++) {
        const stitch *st = &m->stitches.items[i];
        m->first[i] = i;
        for (int side = 0; side < 2; side++) {
            blend b = blend_at(&m->ground->maps[st->page[side]], st->at[side]);
            for (int k = 0; k < 4; k++) {
                uint32_t *reader = &readers[st->page[side]][b.texel[k]];
                if (*reader) forest_join(m->first, i, *reader - 1);
                *reader = i + 1;
            }
        }
    }
    for (uint32_t i = (uint32_t)m->stitches.count; i-- > 0;) {
        uint32_t first = forest_root(m->first, i);
        if (first != i) m->next[i] = m->next[first], m->next[first] = i;
    }
}

static bool find_seams(matcher *m)
{
    size_t page_count = m->ground->receivers->atlas->pages.count;
    uint32_t **readers = allocate(uint32_t *, page_count);
    m->first = allocate(uint32_t, m->stitches.count);
    m->next = allocate(uint32_t, m->stitches.count);
    bool ok = readers && m->first && m->next && m->stitches.count < UINT32_MAX;
    for (size_t i = 0; ok && i < page_count; i++) {
        readers[i] = allocate(uint32_t, (size_t)m->pages[i].width * (size_t)m->pages[i].height);
        ok = readers[i] != NULL;
    }
    if (ok) link_seams(m, readers);
    for (size_t i = 0; readers && i < page_count; i++) free(readers[i]);
    free(readers);
    return ok;
}

static status match(matcher *m, pool *threads, error *err)
{
    m->tasks = (m->stitches.count + TASK_STITCHES - 1) / TASK_STITCHES;
    m->changes = allocate(change_list, m->tasks);
    if (!m->changes || !find_seams(m)) return FAIL_MEMORY(err);
    TRY(pool_for(threads, m->tasks, centre_seams, m, err));
    return pool_for(threads, m->tasks, pull_seams, m, err);
}

status seams_match(const groundwork *s, stitch_list stitches, pool *threads, page *pages, error *err)
{
    matcher m = {.ground = s, .pages = pages, .stitches = stitches};
    status st = match(&m, threads, err);
    for (size_t i = 0; m.changes && i < m.tasks; i++) array_free(&m.changes[i]);
    free(m.changes);
    free(m.first);
    free(m.next);
    return st;
}
