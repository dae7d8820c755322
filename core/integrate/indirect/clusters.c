/* Surfels are sorted into grid cells. Each is halved along all three axes, and again while its surroundings
 * are close; the surfels in each cube that is left fall into clusters by the surface that they lie on.
 *
 * The grid, the order of a cell's surfels and every seed follow from places in the world. So the same texels
 * get the same clusters and the same rays wherever they are packed, and whatever changes far from them. */
#include "core/integrate/indirect/clusters.h"

#include "core/base/sampling.h"

#include <string.h>

/* Walls stand at round numbers. The grid is shifted off those, or rounding would deal their surfels to both
 * sides. */
#define GRID_SHIFT 0.3183

#define PROBES 24

/* That are compared with a cluster's leader. Only foliage puts more in a cube, and it must not cost their
 * square. */
#define MOST_SURFELS 512

/* A cube is split if more than `share` of the probes from it meet a surface within `reach` of its sides. At
 * the first step any wall does that; at the second a plain corner, where light is still smooth, does not; the
 * third takes a crevice. */
static const struct {
    double reach, share;
} crowding[] = {{1.5, 0.1}, {1, 0.4}, {1, 0.6}};

dvec3 grid_cell_coordinates(const cluster_set *set, int octave, dvec3 position)
{
    const double limit = 0x1p60; /* fits an integer */
    dvec3 p = add(scale(add(set->surfels->centre, position), 1 / grid_cell_side(set, octave)),
                  (dvec3){GRID_SHIFT, GRID_SHIFT, GRID_SHIFT});
    return (dvec3){clampd(p.x, -limit, limit), clampd(p.y, -limit, limit), clampd(p.z, -limit, limit)};
}

static uint64_t hash_of(const grid_address *at)
{
    const uint64_t prime = 1000003;
    return scramble((((uint64_t)at->octave * prime + (uint64_t)at->x) * prime + (uint64_t)at->y) * prime +
                    (uint64_t)at->z);
}

static grid_address address_at(dvec3 p, int octave)
{
    return (grid_address){(int64_t)floor(p.x), (int64_t)floor(p.y), (int64_t)floor(p.z), octave};
}

uint64_t grid_cell_hash(const cluster_set *set, const surfel *s)
{
    grid_address at = address_at(grid_cell_coordinates(set, s->octave, widen(s->position)), s->octave);
    return hash_of(&at);
}

static uint32_t *slot_for(const cluster_set *set, const grid_address *at)
{
    for (uint64_t hash = hash_of(at);; hash++) {
        uint32_t *slot = &set->table[hash & (set->table_size - 1)];
        if (*slot == 0 || memcmp(&set->grid_cells.items[*slot - 1].at, at, sizeof *at) == 0) return slot;
    }
}

const grid_cell *grid_cell_at(const cluster_set *set, const grid_address *at)
{
    uint32_t slot = *slot_for(set, at);
    return slot ? &set->grid_cells.items[slot - 1] : NULL;
}

static bool grow_table(cluster_set *set)
{
    free(set->table);
    set->table_size = set->table_size ? 2 * set->table_size : 1024;
    set->table = allocate(uint32_t, set->table_size);
    for (uint32_t i = 0; set->table && i < set->grid_cells.count; i++)
        *slot_for(set, &set->grid_cells.items[i].at) = i + 1;
    return set->table != NULL;
}

static bool holds(const grid_cell *d, dvec3 p)
{
    dvec3 within = sub(p, (dvec3){(double)d->at.x, (double)d->at.y, (double)d->at.z});
    return mind(mind(within.x, within.y), within.z) >= 0 && maxd(maxd(within.x, within.y), within.z) < 1;
}

/* Made if there is none yet. NULL if memory runs out. Most often it is `last`, which may be NULL. */
static grid_cell *grid_cell_of(cluster_set *set, const surfel *s, grid_cell *last)
{
    dvec3 p = grid_cell_coordinates(set, s->octave, widen(s->position));
    if (last && last->at.octave == s->octave && holds(last, p)) return last;
    if (2 * set->grid_cells.count >= set->table_size && !grow_table(set)) return NULL;
    grid_cell fresh = {.at = address_at(p, s->octave)};
    set->octaves |= 1u << s->octave;
    uint32_t *slot = slot_for(set, &fresh.at);
    if (*slot == 0 && array_push(&set->grid_cells, fresh)) *slot = (uint32_t)set->grid_cells.count;
    return *slot ? &set->grid_cells.items[*slot - 1] : NULL;
}

static bool sort_into_grid_cells(cluster_set *set)
{
    const surfel *surfels = set->surfels->surfels.items;
    for (int filling = 0; filling < 2; filling++) {
        uint32_t total = 0;
        for (size_t i = 0; i < set->grid_cells.count; i++) {
            grid_cell *d = &set->grid_cells.items[i];
            d->first_member = total, total += d->member_count, d->member_count = 0;
        }
        grid_cell *d = NULL;
        for (uint32_t i = 0; i < set->surfels->surfels.count; i++) {
            d = grid_cell_of(set, &surfels[i], d);
            if (!d) return false;
            if (filling) set->members[d->first_member + d->member_count] = i;
            d->member_count++;
        }
    }
    return true;
}

/* A cube, in grid cell coordinates, and the run of members that are in it. */
typedef struct {
    double low[3], side;
    uint32_t first, count;
    int depth; /* -1 for a whole grid cell */
    int octave;
    uint64_t seed;
} cube;

static const surfel *member_of(const cluster_set *set, uint32_t index)
{
    return &set->surfels->surfels.items[set->members[index]];
}

static void swap_members(cluster_set *set, uint32_t a, uint32_t b)
{
    uint32_t held = set->members[a];
    set->members[a] = set->members[b];
    set->members[b] = held;
}

static int by_value(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* By place, in steps so coarse that rounding seldom matters, and then by the way that they face. */
static bool order_members(cluster_set *set, const grid_cell *d)
{
    uint64_t *keys = allocate(uint64_t, d->member_count);
    if (!keys) return false;
    uint32_t *members = set->members + d->first_member;
    for (uint32_t i = 0; i < d->member_count; i++) {
        const surfel *s = &set->surfels->surfels.items[members[i]];
        dvec3 p = grid_cell_coordinates(set, s->octave, widen(s->position));
        const double along[] = {p.x - floor(p.x), p.y - floor(p.y), p.z - floor(p.z)};
        for (int k = 0; k < 3; k++) keys[i] = keys[i] << 8 | (uint64_t)mind(along[k] * 256, 255);
        double facing = dot(unpack_normal(s->face), (dvec3){0.27, 0.53, 0.79}); /* within 1 of 0 */
        keys[i] = (keys[i] << 8 | (uint64_t)(128 + 127 * facing)) << 32 | members[i];
    }
    qsort(keys, d->member_count, sizeof *keys, by_value);
    for (uint32_t i = 0; i < d->member_count; i++) members[i] = (uint32_t)keys[i];
    free(keys);
    return true;
}

/* Leaves the lower half in *whole, and returns the upper. The caller halves the side. */
static cube halve(cluster_set *set, cube *whole, int axis)
{
    cube upper = *whole;
    upper.low[axis] += whole->side / 2;
    for (uint32_t i = whole->first; i < whole->first + whole->count; i++) {
        dvec3 p = grid_cell_coordinates(set, whole->octave, widen(member_of(set, i)->position));
        if ((axis == 0 ? p.x : axis == 1 ? p.y : p.z) < upper.low[axis]) swap_members(set, i, upper.first++);
    }
    whole->count = upper.first - whole->first;
    upper.count -= whole->count;
    return upper;
}

static ray next_probe(const cluster_set *set, const cube *c, sequence *numbers, double reach)
{
    dvec3 u = sequence_next(numbers);
    const surfel *from = member_of(set, c->first + (uint32_t)(u.z * c->count));
    affine frame = frame_about(unpack_normal(from->face));
    return (ray){surfel_place(set->surfels, from), affine_vector(&frame, dome_point((dvec2){u.x, u.y})), 0,
                 reach};
}

static bool is_buried(const cluster_set *set, const cube *c)
{
    sequence numbers = sequence_from(c->seed);
    for (int i = 0; i < PROBES; i++) {
        ray r = next_probe(set, c, &numbers, INFINITY);
        ray_hit hit;
        if (!ray_cast(set->surfels->rays, &r, RAY_SHADOWLESS, &hit) || hit.front) return false;
    }
    return true;
}

static bool is_crowded(const cluster_set *set, const cube *c)
{
    if (c->depth < 0) return true;
    if (c->depth >= (int)COUNT_OF(crowding) || c->count < 2) return false;
    sequence numbers = sequence_from(c->seed);
    double reach = crowding[c->depth].reach * c->side * grid_cell_side(set, c->octave);
    int needed = (int)(crowding[c->depth].share * PROBES) + 1;
    for (int left = PROBES; needed > 0 && left >= needed; left--) {
        ray r = next_probe(set, c, &numbers, reach);
        needed -= ray_blocked(set->surfels->rays, &r, RAY_SHADOWLESS);
    }
    return needed == 0 && !is_buried(set, c); /* what is buried has no detail */
}

static dvec3 centroid_of(const cluster_set *set, uint32_t first, uint32_t count)
{
    dvec3 sum = {0, 0, 0};
    for (uint32_t i = first; i < first + count; i++) sum = add(sum, widen(member_of(set, i)->position));
    return scale(sum, 1.0 / count);
}

/* Puts the most central surfel of a run first. Distances within a thousandth count as one, so that rounding
 * does not choose among the four at the middle of a square. */
static void lead_with_middle(cluster_set *set, uint32_t first, uint32_t count)
{
    dvec3 middle = centroid_of(set, first, count);
    double least = INFINITY;
    for (uint32_t i = first; i < first + count; i++) {
        dvec3 offset = sub(widen(member_of(set, i)->position), middle);
        if (!(dot(offset, offset) < 0.999 * least)) continue;
        least = dot(offset, offset);
        swap_members(set, first, i);
    }
}

static bool form_clusters(cluster_set *set, const cube *c, grid_cell *out)
{
    double size = c->side * grid_cell_side(set, c->octave),
           texels = size / (set->surfels->atlas->texel_size * (1 << c->octave));
    uint64_t seed = c->seed;
    for (uint32_t first = c->first; first < c->first + c->count;) {
        uint32_t left = c->first + c->count - first,
                 end = first + (left < MOST_SURFELS ? left : MOST_SURFELS);
        lead_with_middle(set, first, end - first);
        uint32_t alike = 1, count = 1;
        for (uint32_t i = first + 1; i < end; i++)
            if (surfels_are_alike(set->surfels, member_of(set, first), member_of(set, i)))
                swap_members(set, i, first + alike++);
        if (first + alike < end) lead_with_middle(set, first, alike);

        double area = member_of(set, first)->area;
        for (uint32_t i = first + 1; i < first + alike; i++) {
            if (!surfels_see_each_other(set->surfels, member_of(set, first), member_of(set, i))) continue;
            area += member_of(set, i)->area;
            swap_members(set, i, first + count++);
        }
        cluster formed = {.first = first,
                          .count = count,
                          .centroid = narrow(centroid_of(set, first, count)),
                          .size = (float)size,
                          .fullness = (float)mind(area / (texels * texels), 1),
                          .seed = (uint32_t)scramble(++seed)};
        if (!array_push(&out->found, formed)) return false;
        first += count;
    }
    return true;
}

bool clusters_divide(cluster_set *set, size_t cell)
{
    grid_cell *d = &set->grid_cells.items[cell];
    if (!order_members(set, d)) return false;
    cube stack[8 * (COUNT_OF(crowding) + 1)] = {{{(double)d->at.x, (double)d->at.y, (double)d->at.z},
                                                 1,
                                                 d->first_member,
                                                 d->member_count,
                                                 -1,
                                                 (int)d->at.octave,
                                                 hash_of(&d->at)}};
    for (int count = 1; count > 0;) {
        cube *top = &stack[--count];
        if (!is_crowded(set, top)) {
            if (!form_clusters(set, top, d)) return false;
            continue;
        }
        for (int axis = 0; axis < 3; axis++)
            for (int i = 0; i < 1 << axis; i++) top[i + (1 << axis)] = halve(set, &top[i], axis);
        for (uint32_t i = 0; i < 8; i++)
            top[i].side /= 2, top[i].depth++, top[i].seed = scramble(top[i].seed + i);
        count += 8;
    }
    return true;
}

/* Its members in their new order, and its clusters, which have no links yet. */
void clusters_record_cell(cluster_set *set, size_t cell, record *r)
{
    grid_cell *d = &set->grid_cells.items[cell];
    record_bytes(r, set->members + d->first_member, d->member_count * sizeof *set->members);
    uint32_t count = (uint32_t)d->found.count;
    record_value(r, count);
    for (uint32_t i = 0; i < count && !r->failed; i++) {
        r->failed = r->reading && !array_push(&d->found, (cluster){0});
        if (!r->failed) record_bytes(r, &d->found.items[i], offsetof(cluster, link_count));
    }
}

static status enter_grid_cell(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    const cluster_set *set = context;
    const grid_cell *d = &set->grid_cells.items[index];
    for (uint32_t number = d->first_cluster; number < d->first_cluster + d->cluster_count; number++)
        for (uint32_t i = 0; i < set->clusters.items[number].count; i++) {
            const surfel *s = cluster_surfel(set, &set->clusters.items[number], i);
            uint32_t *entry = atlas_entry(set->surfels->atlas, set->entries, s->page, s->x, s->y);
            *entry = (*entry & SURFEL_DIVIDED) | number;
        }
    return STATUS_OK;
}

static status enter_clusters(cluster_set *set, pool *threads, error *err)
{
    const atlas *a = set->surfels->atlas;
    set->entries = allocate(uint32_t *, a->pages.count);
    if (!set->entries) return FAIL_MEMORY(err);
    for (size_t i = 0; i < a->pages.count; i++) {
        size_t count = (size_t)a->pages.items[i].width * (size_t)a->pages.items[i].height;
        set->entries[i] = allocate(uint32_t, count);
        if (!set->entries[i]) return FAIL_MEMORY(err);
        memcpy(set->entries[i], set->surfels->entries[i], count * sizeof(uint32_t));
    }
    return pool_for(threads, set->grid_cells.count, enter_grid_cell, set, err);
}

bool clusters_begin(const surfel_set *surfels, double texels, cluster_set *out)
{
    *out = (cluster_set){.surfels = surfels,
                         .members = allocate(uint32_t, surfels->surfels.count),
                         .largest = texels * surfels->atlas->texel_size};
    return out->members && sort_into_grid_cells(out);
}

status clusters_join(cluster_set *set, pool *threads, error *err)
{
    for (size_t i = 0; i < set->grid_cells.count; i++) {
        grid_cell *d = &set->grid_cells.items[i];
        d->first_cluster = (uint32_t)set->clusters.count, d->cluster_count = (uint32_t)d->found.count;
        for (size_t k = 0; k < d->cluster_count; k++)
            if (!array_push(&set->clusters, d->found.items[k])) return FAIL_MEMORY(err);
        array_free(&d->found);
    }
    return enter_clusters(set, threads, err);
}

void clusters_free(cluster_set *set)
{
    for (size_t i = 0; i < set->grid_cells.count; i++) array_free(&set->grid_cells.items[i].found);
    for (size_t i = 0; set->entries && i < set->surfels->atlas->pages.count; i++) free(set->entries[i]);
    free(set->entries);
    free(set->members);
    free(set->table);
    array_free(&set->clusters);
    array_free(&set->grid_cells);
    *set = (cluster_set){0};
}
