/* The stitches are met one after another, a few times over, each by the least change to its eight texels
 * (Kaczmarz's method). Padding moves most readily, and texels that are wholly covered least.
 *
 * Stitches that share a texel, directly or through others, make a seam. Seams have no texel in common, so
 * threads may take them in any order. */
#include "core/post/seams.h"

#include "core/atlas/texel.h"
#include "core/base/forest.h"
#include "core/post/centre.h"
#include "core/post/merge.h"
#include "core/post/slope.h"

/* The part of each gap that each sweep closes. What the first ones leave is at a sharp shadow, which the next
 * smooth sooner by overshooting. The last share out what no values can meet. */
static const float efforts[] = {1, 1, 1, 1.4f, 1.4f, 1.4f, 1.2f, 0.6f, 0.3f, 0.3f};

#define RECHECK 3        /* sweeps: how often a stitch that was met is looked at again */
#define MATCHED 1e-3f    /* relative; about the step of a half float */
#define MASKED 0.01f     /* of the contrast among a stitch's texels, which hides so small a gap */
#define STIFFNESS 0.9f   /* how much less readily a covered texel moves than padding */
#define CENTRED 0.9f     /* a texel that has been recentred is as stiff as one that is covered this much */
#define SLIGHT 0.01f     /* a gain that is this near to 1 is not checked */
#define NEGLIGIBLE 0.01f /* of a blend: a texel with less is not moved */
#define TASK_STITCHES 256

typedef struct {
    const texel_map *map;
    film *film;
    stitch_list stitches;
    uint32_t *first;  /* for each stitch, the first of its seam */
    uint32_t *next;   /* and the next, or 0 after the last */
    uint32_t **slots; /* a number for each texel of each page, until the texels are merged */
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
    bool pulled, is_step;
} tie;

typedef ARRAY(tie) tie_list;

/* A texel that is read twice, by both sides or at a page's border, could otherwise leave its range. */
static void move_each_once(tie *t)
{
    const uint32_t *at = t->texel;
    bool are_apart = t->page[0] != t->page[1] || at[3] < at[4] || at[7] < at[0];
    if (are_apart && at[0] != at[1] && at[0] != at[2] && at[4] != at[5] && at[4] != at[6]) return;
    for (int a = 0; a < 8; a++)
        for (int b = a + 1; b < 8; b++)
            if (at[a] == at[b] && t->page[a / 4] == t->page[b / 4])
                t->share[t->share[a] < t->share[b] ? a : b] = 0;
}

static tie tie_of(const matcher *m, const stitch *st)
{
    tie t = {.is_step = st->step != 0};
    float total = 0;
    for (int side = 0; side < 2; side++) {
        const page_map *map = &m->map->maps[st->page[side]];
        bilinear_taps b = bilinear_taps_at(map, st->at[side]);
        bool is_upper = st->step == (side ? 1 : -1); /* it stays, since it may shade or bury the other */
        t.page[side] = &m->film->pages.items[st->page[side]];
        for (int k = 0, n = 4 * side; k < 4; k++, n++) {
            t.texel[n] = b.texel[k];
            t.weight[n] = b.weight[k];
            t.share[n] = is_upper || b.weight[k] < NEGLIGIBLE ? 0 : b.weight[k] * softness(map, b.texel[k]);
            total += t.share[n] * t.weight[n];
        }
    }
    move_each_once(&t);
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

static inline float size_of(vec3 a) { return fabsf(a.x) + fabsf(a.y) + fabsf(a.z); }

/* Those that the film's pages have. */
typedef struct {
    int count, light_count; /* those of the irradiance come first */
    int number[CHANNEL_COUNT];
} channel_list;

static channel_list list_channels(const film *f)
{
    channel_list list = {0};
    for (int c = 0; c < CHANNEL_COUNT; c++)
        if (f->pages.items[0].channels[c])
            list.number[list.count++] = c, list.light_count += c < CHANNEL_DIRECTION;
    return list;
}

/* The lower side's lit texels are already as bright as the range allows, so its shaded ones must do more. */
static float effort_at_step(const tie *t, const vec3 lux[8], vec3 gap, float low, float high)
{
    const float least = 0.02f; /* of the gap: texels that close less hardly show here */
    float closed = 0;
    for (int k = 0; k < 8; k++)
        closed += fabsf(t->share[k]) * t->weight[k] * room_for(lux[k], scalef(gap, t->share[k]), low, high);
    return 1 / maxf(closed, least);
}

/* The irradiance decides how far each texel moves, and every channel moves by that share of its own gap. No
 * texel leaves the range of brightness that the eight had, so a sharp shadow across a seam does not ring. */
static void pull(const channel_list *channels, tie *t, float effort)
{
    vec3 lux[8] = {0}, gaps[CHANNEL_COUNT], gap = {0},
         first = {0}; /* a gap is the second side less the first */
    for (int i = 0; i < channels->count; i++) {
        vec3 seen[2] = {0};
#pragma GCC unroll 8
        for (int k = 0; k < 8; k++) {
            vec3 value = t->page[k / 4]->channels[channels->number[i]][t->texel[k]];
            seen[k / 4] = addf(seen[k / 4], scalef(value, t->weight[k]));
            if (i < channels->light_count) lux[k] = addf(lux[k], value);
        }
        gaps[i] = subf(seen[1], seen[0]);
        if (i < channels->light_count) gap = addf(gap, gaps[i]), first = addf(first, seen[0]);
    }
    float low = INFINITY, high = 0;
    for (int k = 0; k < 8; k++) {
        float level = lux[k].x + lux[k].y + lux[k].z;
        low = minf(low, level), high = maxf(high, level);
    }
    t->met = size_of(gap) <= MATCHED * size_of(first) + MASKED * minf(high - low, size_of(first));
    if (t->met) return;
    t->pulled = true;

    if (t->is_step) effort = effort_at_step(t, lux, gap, low, high);
    for (int k = 0; k < 8; k++) {
        float share = effort * t->share[k];
        if (share == 0) continue;
        share *= room_for(lux[k], scalef(gap, share), low, high);
        for (int i = 0; i < channels->count; i++) {
            vec3 *value = &t->page[k / 4]->channels[channels->number[i]][t->texel[k]];
            *value = addf(*value, scalef(gaps[i], share));
        }
    }
}

/* The stitches among which a task looks for seams' first ones end before this. */
static size_t end_of(const matcher *m, size_t task)
{
    return task + 1 < m->tasks ? (task + 1) * TASK_STITCHES : m->stitches.count;
}

static status merge_seams(void *context, size_t task, int worker, error *err)
{
    (void)worker;
    const matcher *m = context;
    texel_merger merger = {.slots = m->slots};
    bool ok = true;
    for (size_t first = task * TASK_STITCHES; ok && first < end_of(m, task); first++) {
        if (m->first[first] != first) continue;
        size_t i = first;
        do ok = merger_add(&merger, m->map, &m->stitches.items[i]);
        while (ok && (i = m->next[i]));
        ok = ok && merger_finish(&merger, m->map, m->film);
    }
    merger_free(&merger);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

/* A slope may end at the seam, as a shadow's does. So a gain takes a texel no further than the light that the
 * other side has nearby. */
static float limit_gain(const matcher *m, const stitch *st, const texel_copy *c)
{
    if (st->is_walled || fabsf(c->gain - 1) < SLIGHT) return c->gain;
    const page_map *map = &m->map->maps[st->page[1]];
    float own = level_at(&m->film->pages.items[c->page], c->target), low = own, high = own;
    for (int far = 0; far < 2; far++) {
        dvec2 at = along_line(widen2(st->at[1]), widen2(st->onward), far);
        bilinear_taps b = bilinear_taps_at(
            map, (vec2){(float)clampd(at.x, 0, map->width), (float)clampd(at.y, 0, map->height)});
        for (int k = 0; k < 4; k++) {
            float level = level_at(&m->film->pages.items[st->page[1]], b.texel[k]);
            low = minf(low, level), high = maxf(high, level);
        }
    }
    return minf(maxf(c->gain, minf(low / own, 1 - SLIGHT)), maxf(high / own, 1 + SLIGHT));
}

static bool centre_stitch(const matcher *m, const stitch *st, texel_copies *out)
{
    const page_map *map = &m->map->maps[st->page[0]];
    bilinear_taps b = bilinear_taps_at(map, st->at[0]);
    for (int k = 0; k < 4; k++) {
        texel_copy c = {st->page[0], b.texel[k], b.texel[k], 1};
        if (map_covered(map, c.target) > ALL_BUT_ROUNDING || map->marks[c.target] & TEXEL_TRIED) continue;
        map->marks[c.target] |= TEXEL_TRIED;
        if (!gain_at_centre(map, &m->film->pages.items[c.page], c.target, st->chart, st->inward, &c.gain))
            continue;
        c.gain = limit_gain(m, st, &c);
        if (!array_push(out, c)) return false;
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
    const channel_list channels = list_channels(f);
    for (size_t sweep = 0; sweep < COUNT_OF(efforts); sweep++) {
        bool recheck = sweep % RECHECK == 2, all_met = true;
        for (tie *t = ties.items; t < ties.items + ties.count; t++) {
            if (recheck || !t->met) pull(&channels, t, efforts[sweep]);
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

static status link_and_merge(matcher *m, pool *threads, error *err)
{
    m->slots = texel_numbers_create(m->map->patches->atlas);
    if (m->slots) link_seams(m, m->slots);
    status st = m->slots ? pool_for(threads, m->tasks, merge_seams, m, err) : FAIL_MEMORY(err);
    texel_numbers_free(m->map->patches->atlas, m->slots);
    return st;
}

static status match(matcher *m, pool *threads, error *err)
{
    m->tasks = (m->stitches.count + TASK_STITCHES - 1) / TASK_STITCHES;
    m->changes = allocate(texel_copies, m->tasks);
    m->first = allocate(uint32_t, m->stitches.count);
    m->next = allocate(uint32_t, m->stitches.count);
    if (!m->changes || !m->first || !m->next || m->stitches.count >= UINT32_MAX) return FAIL_MEMORY(err);
    TRY(link_and_merge(m, threads, err));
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
