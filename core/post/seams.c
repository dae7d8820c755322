/* The stitches are met one after another, a few times over, each by the least change to its eight texels
 * (Kaczmarz's method). Padding moves most readily, and texels that are wholly covered least.
 *
 * Stitches that share a texel, directly or through others, make a seam. Seams have no texel in common, so
 * threads may take them in any order. */
#include "core/post/seams.h"

#include "core/atlas/texel.h"
#include "core/base/forest.h"
#include "core/post/centre.h"

#define SWEEPS 16
#define RECHECK 4      /* sweeps: how often a stitch that was met is looked at again */
#define MATCHED 1e-3f  /* relative; about the step of a half float */
#define STIFFNESS 0.9f /* how much less readily a covered texel moves than padding */
#define CENTRED 0.9f   /* a texel that has been recentred is as stiff as one that is covered this much */
#define TASK_STITCHES 256

typedef struct {
    const texel_map *map;
    film *film;
    stitch_list stitches;
    uint32_t *first; /* for each stitch, the first of its seam */
    uint32_t *next;  /* and the next, or 0 after the last */
    size_t tasks;
    texel_copies *changes; /* for each task */
} matcher;

/* How readily a texel moves. In a chart's sharp tip there is no slope to follow, so the other side's value is
 * the better one. */
static float softness(const page_map *m, uint32_t i)
{
    return 1 - STIFFNESS * minf(maxf(map_covered(m, i), m->marks[i] & TEXEL_CENTRED ? CENTRED : 0), 1);
}

/* A stitch, with all that every sweep would work out again. The first side's four texels come first. */
typedef struct {
    const film_page *page[2];
    uint32_t texel[8];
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
        bool is_upper = st->step == (side ? 1 : -1); /* it stays, since it may shade or bury the other */
        t.page[side] = &m->film->pages.items[st->page[side]];
        for (int k = 0, n = 4 * side; k < 4; k++, n++) {
            t.texel[n] = b.texel[k];
            t.weight[n] = b.weight[k];
            t.share[n] = is_upper ? 0 : b.weight[k] * softness(map, b.texel[k]);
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
        for (int k = 0; k < 4; k++) map->marks[b.texel[k]] |= TEXEL_SET;
    }
}

/* How much of a move, from 0 to 1, keeps a texel's brightness in a range and its colours at 0 or above. */
static float room_for(vec3 lux, vec3 move, float low, float high)
{
    float level = lux.x + lux.y + lux.z, rise = move.x + move.y + move.z, room = 1;
    if (level + rise > high) room = (high - level) / rise;
    if (level + rise < low) room = (low - level) / rise;
    if (lux.x + move.x < 0) room = minf(room, -lux.x / move.x);
    if (lux.y + move.y < 0) room = minf(room, -lux.y / move.y);
    if (lux.z + move.z < 0) room = minf(room, -lux.z / move.z);
    return minf(maxf(room, 0), 1);
}

static inline vec3 times(vec3 a, float k) { return (vec3){a.x * k, a.y * k, a.z * k}; }
static inline float size_of(vec3 a) { return fabsf(a.x) + fabsf(a.y) + fabsf(a.z); }

/* What the second side shows, less what the first does. */
static vec3 gap_in(const tie *t, int channel_number)
{
    vec3 gap = {0, 0, 0};
    for (int k = 0; k < 8; k++)
        gap = addf(gap, times(t->page[k / 4]->channels[channel_number][t->texel[k]],
                              k < 4 ? -t->weight[k] : t->weight[k]));
    return gap;
}

/* The irradiance decides how far each texel moves, and every channel moves by that share of its own gap. No
 * texel leaves the range of brightness that the eight had, so a sharp shadow across a seam does not ring. */
static void pull(const film *f, tie *t)
{
    vec3 seen[2] = {0};
    float low = INFINITY, high = 0;
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++) {
        vec3 lux = film_irradiance(f, t->page[k / 4], t->texel[k]);
        seen[k / 4] = addf(seen[k / 4], times(lux, t->weight[k]));
        low = minf(low, lux.x + lux.y + lux.z), high = maxf(high, lux.x + lux.y + lux.z);
    }
    vec3 gap = subf(seen[1], seen[0]), gaps[FILM_MAX_CHANNELS];
    t->met = size_of(gap) <= MATCHED * size_of(seen[0]);
    if (t->met) return;
    t->pulled = true;

    int channels[FILM_MAX_CHANNELS], count = 0;
    for (int c = 0; c < f->channel_count; c++)
        if (t->page[0]->channels[c]) channels[count] = c, gaps[count++] = gap_in(t, c);
    for (int k = 0; k < 8; k++) {
        const film_page *p = t->page[k / 4];
        vec3 lux = film_irradiance(f, p, t->texel[k]); /* read again, since both sides may have it */
        float share = t->share[k] * room_for(lux, times(gap, t->share[k]), low, high);
        for (int i = 0; i < count; i++)
            p->channels[channels[i]][t->texel[k]] =
                addf(p->channels[channels[i]][t->texel[k]], times(gaps[i], share));
    }
}

/* The stitches among which a task looks for seams' first ones end before this. */
static size_t end_of(const matcher *m, size_t task)
{
    return task + 1 < m->tasks ? (task + 1) * TASK_STITCHES : m->stitches.count;
}

static bool centre_stitch(const matcher *m, const stitch *st, texel_copies *out)
{
    const page_map *map = &m->map->maps[st->page[0]];
    bilinear_taps b = bilinear_taps_at(map, st->at[0]);
    for (int k = 0; k < 4; k++) {
        texel_copy c = {st->page[0], b.texel[k], b.texel[k], 1};
        if (map_covered(map, c.target) > ALL_BUT_ROUNDING || map->marks[c.target] & TEXEL_TRIED) continue;
        map->marks[c.target] |= TEXEL_TRIED;
        if (gain_at_centre(map, m->film, &m->film->pages.items[c.page], c.target, st->chart, st->inward,
                           &c.gain) &&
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

static void sweep_until_met(const film *f, tie_list ties)
{
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        bool recheck = sweep % RECHECK == 2, all_met = true;
        for (tie *t = ties.items; t < ties.items + ties.count; t++) {
            if (recheck || !t->met) pull(f, t);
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
    sweep_until_met(m->film, *ties);
    for (size_t n = 0, at = first; n < ties->count; n++, at = m->next[at])
        if (ties->items[n].pulled) mark_set(m->map, &m->stitches.items[at]);
    return true;
}

static status pull_seams(void *context, size_t task, int worker, error *err)
{
    (void)worker;
    const matcher *m = context;
    const texel_copies *centred = &m->changes[task];
    if (!film_copy_texels(m->film, centred->items, centred->count)) return FAIL_MEMORY(err);
    for (size_t i = 0; i < centred->count; i++)
        m->map->maps[centred->items[i].page].marks[centred->items[i].target] |= TEXEL_SET | TEXEL_CENTRED;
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
    uint32_t **readers = texel_numbers_create(m->map->patches->atlas);
    m->first = allocate(uint32_t, m->stitches.count);
    m->next = allocate(uint32_t, m->stitches.count);
    bool ok = readers && m->first && m->next && m->stitches.count < UINT32_MAX;
    if (ok) link_seams(m, readers);
    texel_numbers_free(m->map->patches->atlas, readers);
    return ok;
}

static status match(matcher *m, pool *threads, error *err)
{
    m->tasks = (m->stitches.count + TASK_STITCHES - 1) / TASK_STITCHES;
    m->changes = allocate(texel_copies, m->tasks);
    if (!m->changes || !find_seams(m)) return FAIL_MEMORY(err);
    TRY(pool_for(threads, m->tasks, centre_seams, m, err));
    return pool_for(threads, m->tasks, pull_seams, m, err);
}

status seams_match(const texel_map *s, stitch_list stitches, pool *threads, film *f, error *err)
{
    matcher m = {.map = s, .film = f, .stitches = stitches};
    status st = match(&m, threads, err);
    for (size_t i = 0; m.changes && i < m.tasks; i++) array_free(&m.changes[i]);
    free(m.changes);
    free(m.first);
    free(m.next);
    return st;
}
