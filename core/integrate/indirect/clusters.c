/* A cell's surfels are put in Morton order, so that each cube of an octree is a run of them. Those in a
 * cube fall into groups by the surface that they lie on, and a ray joins each to its group's leader. Any
 * whose ray is blocked tries again in a cube of half the size. */
#include "core/integrate/indirect/clusters.h"

#include <string.h>

#define PLACE_BITS 6  /* for each axis, which makes half a texel */
#define FACING_BITS 6 /* below those */
#define KEY_BITS (3 * PLACE_BITS + FACING_BITS)
#define FEW_SURFELS (1 << 17) /* under which the first cubes are 8 texels across, not 16 */
#define ALIKE_COSINE 0.94f    /* 20 degrees: within this, light is about linear in the normal */

/* That a surfel is compared with. Only foliage has more in a cube, and it must not cost their square. */
#define MOST_GROUPS 48

typedef struct {
    uint32_t key, surfel;
} keyed_surfel;

typedef struct {
    const surfel *first; /* that joined it */
    vec3 sum;            /* of its surfels' offsets from that one */
    uint32_t count;
    uint32_t leader;
    float nearest; /* the leader's distance from the middle, squared */
} surfel_group;

/* One cell in the making. Its surfels are numbered as in `sorted`. */
typedef struct {
    const surfel_set *surfels;
    keyed_surfel *sorted;
    uint32_t *group_of;
    uint32_t *pending, pending_count;
    ARRAY(surfel_group) groups;
} cell_divider;

static uint32_t spread_bits(uint32_t bits)
{
    bits = (bits | bits << 8) & 0x300F;
    bits = (bits | bits << 4) & 0x30C3;
    return (bits | bits << 2) & 0x9249;
}

static uint32_t key_of(const grid_cell *cell, const surfel *s)
{
    const double most = (1 << PLACE_BITS) - 1, facings = (1 << FACING_BITS) - 1;
    dvec3 p = scale(sub(widen(s->position), cell->low), (most + 1) / cell->side);
    uint32_t place = spread_bits((uint32_t)clampd(p.x, 0, most)) |
                     spread_bits((uint32_t)clampd(p.y, 0, most)) << 1 |
                     spread_bits((uint32_t)clampd(p.z, 0, most)) << 2;
    float facing = dotf(unpack_normal(s->face), (vec3){0.27f, 0.53f, 0.79f}); /* within 1 of 0 */
    return place << FACING_BITS | (uint32_t)(facings * (facing + 1) / 2);
}

/* By radix, from the first half of `items` to the second. */
static void sort_keys(keyed_surfel *items, uint32_t count)
{
    _Static_assert(KEY_BITS == 24, "three passes end in the second half");
    keyed_surfel *from = items, *to = items + count;
    for (int shift = 0; shift < KEY_BITS; shift += 8) {
        uint32_t next[257] = {0};
        for (uint32_t i = 0; i < count; i++) next[(from[i].key >> shift & 255) + 1]++;
        for (int digit = 0; digit < 256; digit++) next[digit + 1] += next[digit];
        for (uint32_t i = 0; i < count; i++) to[next[from[i].key >> shift & 255]++] = from[i];
        keyed_surfel *held = from;
        from = to, to = held;
    }
}

static const surfel *surfel_at(const cell_divider *d, uint32_t number)
{
    return &d->surfels->surfels.items[d->sorted[number].surfel];
}

/* Among those from `first` on: the last surfel's group if it suits, or else a recent one, or else a new one.
 */
static uint32_t group_for(cell_divider *d, const surfel *s, uint32_t first, uint32_t last)
{
    uint32_t count = (uint32_t)d->groups.count;
    if (last >= first && last < count && surfels_are_alike(d->groups.items[last].first, s, ALIKE_COSINE))
        return last;
    for (uint32_t i = count; i-- > first && i + MOST_GROUPS >= count;)
        if (surfels_are_alike(d->groups.items[i].first, s, ALIKE_COSINE)) return i;
    d->groups.items[d->groups.count++] = (surfel_group){.first = s, .nearest = INFINITY};
    return count;
}

/* Surfels are in one cube if their keys agree but for the last `shift` bits. */
static void group_pending(cell_divider *d, int shift)
{
    uint32_t first = 0, last = 0;
    for (uint32_t i = 0; i < d->pending_count; i++) {
        uint32_t number = d->pending[i];
        if (i == 0 || (d->sorted[number].key ^ d->sorted[d->pending[i - 1]].key) >> shift)
            first = (uint32_t)d->groups.count;
        const surfel *s = surfel_at(d, number);
        last = d->group_of[number] = group_for(d, s, first, last);
        surfel_group *g = &d->groups.items[last];
        g->sum = addf(g->sum, subf(s->position, g->first->position)), g->count++;
    }
}

/* Distances within a hundredth count as one, so that rounding does not choose among the four at the middle of
 * a square. */
static bool is_nearer(float squared, float other) { return squared < 0.99f * other; }

static void choose_leaders(cell_divider *d)
{
    for (const uint32_t *number = d->pending; number < d->pending + d->pending_count; number++) {
        surfel_group *g = &d->groups.items[d->group_of[*number]];
        vec3 offset = subf(subf(surfel_at(d, *number)->position, g->first->position),
                           scalef(g->sum, 1 / (float)g->count));
        if (is_nearer(dotf(offset, offset), g->nearest))
            g->nearest = dotf(offset, offset), g->leader = *number;
    }
}

/* Leaves pending only those that cannot reach their leaders. */
static void join_leaders(cell_divider *d)
{
    uint32_t left = 0;
    for (uint32_t first = 0; first < d->pending_count; first += RAY_STREAM) {
        uint32_t count = d->pending_count - first < RAY_STREAM ? d->pending_count - first : RAY_STREAM;
        const uint32_t *numbers = d->pending + first;
        ray rays[RAY_STREAM];
        bool blocked[RAY_STREAM];
        for (uint32_t i = 0; i < count; i++)
            rays[i] = surfels_path(d->surfels, surfel_at(d, numbers[i]),
                                   surfel_at(d, d->groups.items[d->group_of[numbers[i]]].leader));
        ray_stream_blocked(d->surfels->rays, rays, count, RAY_NOT_SOLID, blocked);
        for (uint32_t i = 0; i < count; i++)
            if (blocked[i]) d->groups.items[d->group_of[numbers[i]]].count--, d->pending[left++] = numbers[i];
    }
    d->pending_count = left;
}

static bool list_clusters(const cell_divider *d, const cluster_set *set, uint32_t cell_number,
                          cluster_list *out)
{
    const grid_cell *cell = &set->grid->cells.items[cell_number];
    uint32_t *members = set->members;
    if (!array_reserve(out, d->groups.count)) return false;
    uint32_t first = cell->first;
    for (const surfel_group *g = d->groups.items; g < d->groups.items + d->groups.count; first += g++->count)
        out->items[out->count++] = (cluster){.first = first, .cell = cell_number};
    for (uint32_t i = 0; i < cell->count; i++) {
        cluster *c = &out->items[d->group_of[i]];
        members[c->first + c->count++] = d->sorted[i].surfel;
    }
    for (size_t i = 0; i < out->count; i++)
        cluster_measure(d->surfels->surfels.items, members, &out->items[i]);
    return true;
}

typedef struct {
    cluster_set *set;
    cluster_list *lists;
} cluster_builder;

static status divide_cell(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const cluster_builder *b = context;
    const cell_grid *grid = b->set->grid;
    const grid_cell *cell = &grid->cells.items[index];
    keyed_surfel *keyed = allocate(keyed_surfel, 2 * (size_t)cell->count);
    uint32_t *numbers = allocate(uint32_t, 2 * (size_t)cell->count);
    cell_divider d = {.surfels = grid->surfels};
    bool ok = keyed && numbers && array_reserve(&d.groups, cell->count);
    if (ok) {
        d.sorted = keyed + cell->count, d.group_of = numbers + cell->count, d.pending = numbers;
        for (uint32_t i = 0; i < cell->count; i++) {
            uint32_t number = b->set->members[cell->first + i];
            keyed[i] = (keyed_surfel){key_of(cell, &d.surfels->surfels.items[number]), number};
            d.pending[d.pending_count++] = i;
        }
        sort_keys(keyed, cell->count);
        for (int shift = KEY_BITS - (d.surfels->surfels.count < FEW_SURFELS ? 6 : 3); d.pending_count > 0;
             shift = maxi(shift - 3, FACING_BITS)) {
            group_pending(&d, shift);
            choose_leaders(&d);
            join_leaders(&d);
        }
        ok = list_clusters(&d, b->set, (uint32_t)index, &b->lists[index]);
    }
    array_free(&d.groups);
    free(numbers);
    free(keyed);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

status clusters_build(const surfel_set *surfels, pool *threads, progress_part part, cell_grid *grid,
                      cluster_set *out, error *err)
{
    *out = (cluster_set){.grid = grid, .members = allocate(uint32_t, surfels->surfels.count)};
    if (!out->members || !cell_grid_build(surfels, out->members, grid)) return FAIL_MEMORY(err);
    size_t count = grid->cells.count;
    out->first = allocate(uint32_t, count + 1);
    cluster_builder b = {out, allocate(cluster_list, count)};
    status st =
        out->first && b.lists ? progress_for(part, threads, count, divide_cell, &b, err) : FAIL_MEMORY(err);
    for (size_t i = 0; st == STATUS_OK && i < count; i++)
        if (!clusters_append(out, i, &b.lists[i])) st = FAIL_MEMORY(err);
    for (uint32_t i = 0; i < out->clusters.count; i++) out->clusters.items[i].coarse = i;
    for (size_t i = 0; b.lists && i < count; i++) array_free(&b.lists[i]);
    free(b.lists);
    return st;
}

bool clusters_create(const cell_grid *grid, cluster_set *out)
{
    *out = (cluster_set){.grid = grid,
                         .members = allocate(uint32_t, grid->surfels->surfels.count),
                         .first = allocate(uint32_t, grid->cells.count + 1)};
    return out->members && out->first;
}

bool clusters_append(cluster_set *set, size_t cell_number, cluster_list *list)
{
    if (!array_reserve(&set->clusters, list->count)) return false;
    for (size_t i = 0; i < list->count; i++) set->clusters.items[set->clusters.count++] = list->items[i];
    set->first[cell_number + 1] = (uint32_t)set->clusters.count;
    array_free(list);
    return true;
}

void clusters_free(cluster_set *set)
{
    free(set->members);
    free(set->first);
    array_free(&set->clusters);
    *set = (cluster_set){0};
}

void cluster_measure(const surfel *surfels, const uint32_t *members, cluster *c)
{
    const uint32_t *first = members + c->first, *end = first + c->count;
    vec3 origin = surfels[*first].position, sum = {0, 0, 0}, normal = sum, squares = sum;
    for (const uint32_t *m = first; m < end; m++) {
        sum = addf(sum, subf(surfels[*m].position, origin));
        normal = addf(normal, unpack_normal(surfels[*m].normal));
    }
    c->centre = addf(origin, scalef(sum, 1 / (float)c->count));
    c->normal = narrow(unit(widen(normal)));
    float nearest = INFINITY;
    for (const uint32_t *m = first; m < end; m++) {
        vec3 offset = subf(surfels[*m].position, c->centre);
        squares = addf(squares, productf(offset, offset));
        if (is_nearer(dotf(offset, offset), nearest)) nearest = dotf(offset, offset), c->leader = *m;
    }
    /* An even spread has a variance of a third of its half width squared. Each surfel adds half a texel. */
    float own = surfels[c->leader].size * surfels[c->leader].size / 4;
    squares = scalef(squares, 3 / (float)c->count);
    c->extent = (vec3){sqrtf(squares.x + own), sqrtf(squares.y + own), sqrtf(squares.z + own)};
}
