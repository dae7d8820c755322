/* The stitches are met one after another, a few times over, each by the least change to its eight texels
 * (Kaczmarz's method). Padding moves most readily, and texels that are wholly covered least.
 *
 * Stitches that share a texel, directly or through others, make a seam. Seams have no texel in common, so
 * threads may take them in any order. */
#include "core/post/seams.h"

#include "core/base/forest.h"
#include "core/post/centre.h"

#define SWEEPS 16
#define RECHECK 4      /* sweeps: how often a stitch that was met is looked at again */
#define MATCHED 1e-3f  /* relative; about the step of a half float */
#define STIFFNESS 0.9f /* how much less readily a covered texel moves than padding */
#define CENTRED 0.9f   /* a texel that has been recentred is as stiff as one that is covered this much */
#define TASK_STITCHES 256

typedef struct {
    uint32_t page, texel;
    vec3 lux;
} change;

typedef ARRAY(change) change_list;

typedef struct {
    const texel_map *map;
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

/* A stitch, with all that every sweep would work out again. The first side's four texels come first. */
typedef struct {
    vec3 *texel[8];
    float weight[8];
    float share[8]; /* of the gap, by which each moves to close it */
    bool met;       /* when it was last looked at */
    bool pulled;
} tie;

typedef ARRAY(tie) tie_list;

static tie tie_of(const matcher *m, const stitch *st)
{
    tie t = {0};
    float total = 0;
    for (int side = 0; side < 2; side++) {
        const page_map *map = &m->map->maps[st->page[side]];
        bilinear_taps b = bilinear_taps_at(map, st->at[side]);
        for (int k = 0, n = 4 * side; k < 4; k++, n++) {
            t.texel[n] = &m->pages[st->page[side]].texels[b.texel[k]];
            t.weight[n] = b.weight[k];
            t.share[n] = b.weight[k] * softness(map, b.texel[k]);
            total += t.share[n] * t.weight[n];
        }
    }
    for (int k = 0; k < 8; k++) t.share[k] *= (k < 4 ? 1 : -1) / total;
    return t;
}

static void mark_set(const texel_map *s, const stitch *st)
{
    for (int side = 0; side < 2; side++) {
        const page_map *map = &s->maps[st->page[side]];
        bilinear_taps b = bilinear_taps_at(map, st->at[side]);
        for (int k = 0; k < 4; k++) map->marks[b.texel[k]] |= TEXEL_SET | TEXEL_CHANGED;
    }
}

/* A colour in one register. The fourth lane is 0. */
typedef float rgb __attribute__((vector_size(4 * sizeof(float))));

static inline rgb rgb_least(rgb a, rgb b)
{
    for (int i = 0; i < 4; i++) a[i] = minf(a[i], b[i]);
    return a;
}

static inline rgb rgb_most(rgb a, rgb b)
{
    for (int i = 0; i < 4; i++) a[i] = maxf(a[i], b[i]);
    return a;
}

static inline float rgb_size(rgb a) { return fabsf(a[0]) + fabsf(a[1]) + fabsf(a[2]); }

/* No texel leaves the range that the eight had, so a sharp shadow across a seam does not ring. */
static void pull(tie *t)
{
    rgb lux[8], seen[2] = {0};
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++) {
        lux[k] = (rgb){t->texel[k]->x, t->texel[k]->y, t->texel[k]->z};
        seen[k / 4] += lux[k] * t->weight[k];
    }
    rgb gap = seen[1] - seen[0], low = lux[0], high = low;
    t->met = rgb_size(gap) <= MATCHED * rgb_size(seen[0]);
    if (t->met) return;

    t->pulled = true;
#pragma GCC unroll 8
    for (int k = 1; k < 8; k++) low = rgb_least(low, lux[k]), high = rgb_most(high, lux[k]);
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++) {
        vec3 *texel = t->texel[k]; /* read again, since both sides may have it */
        rgb moved = rgb_least(rgb_most((rgb){texel->x, texel->y, texel->z} + gap * t->share[k], low), high);
        *texel = (vec3){moved[0], moved[1], moved[2]};
    }
}

/* The stitches among which a task looks for seams' first ones end before this. */
static size_t end_of(const matcher *m, size_t task)
{
    return task + 1 < m->tasks ? (task + 1) * TASK_STITCHES : m->stitches.count;
}

static bool centre_stitch(const matcher *m, const stitch *st, change_list *out)
{
    const page_map *map = &m->map->maps[st->page[0]];
    bilinear_taps b = bilinear_taps_at(map, st->at[0]);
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

static void sweep_until_met(tie_list ties)
{
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        bool recheck = sweep % RECHECK == 2, all_met = true;
        for (tie *t = ties.items; t < ties.items + ties.count; t++) {
            if (recheck || !t->met) pull(t);
            all_met &= t->met;
        }
        if (all_met && (recheck || sweep == 0)) return;
    }
}

static bool pull_seam(const matcher *m, size_t first, tie_list *ties)
{
    ties->count = 0;
    size_t i = first;
    do {
        if (!array_push(ties, tie_of(m, &m->stitches.items[i]))) return false;
    } while ((i = m->next[i]));
    sweep_until_met(*ties);
    for (size_t n = 0, at = first; n < ties->count; n++, at = m->next[at])
        if (ties->items[n].pulled) mark_set(m->map, &m->stitches.items[at]);
    return true;
}

static status pull_seams(void *context, size_t task, int worker, error *err)
{
    (void)worker;
    const matcher *m = context;
    for (size_t i = 0; i < m->changes[task].count; i++) {
        const change *c = &m->changes[task].items[i];
        m->pages[c->page].texels[c->texel] = c->lux;
        m->map->maps[c->page].marks[c->texel] |= TEXEL_SET | TEXEL_CHANGED | TEXEL_CENTRED;
    }
    tie_list ties = {0};
    bool ok = true;
    for (size_t first = task * TASK_STITCHES; ok && first < end_of(m, task); first++)
        ok = m->first[first] != first || pull_seam(m, first, &ties);
    array_free(&ties);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

/* `readers` has, for each texel of each page, one more than the last stitch that read it. */
static void link_seams(matcher *m, uint32_t **readers)
{
    for (uint32_t i = 0; i < m->stitches.count; i++) {
        const stitch *st = &m->stitches.items[i];
        m->first[i] = i;
        for (int side = 0; side < 2; side++) {
            bilinear_taps b = bilinear_taps_at(&m->map->maps[st->page[side]], st->at[side]);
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
    size_t page_count = m->map->patches->atlas->pages.count;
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

status seams_match(const texel_map *s, stitch_list stitches, pool *threads, page *pages, error *err)
{
    matcher m = {.map = s, .pages = pages, .stitches = stitches};
    status st = match(&m, threads, err);
    for (size_t i = 0; m.changes && i < m.tasks; i++) array_free(&m.changes[i]);
    free(m.changes);
    free(m.first);
    free(m.next);
    return st;
}
