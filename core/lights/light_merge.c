/* A tree of lights as in Walter et al. 2005, "Lightcuts: A Scalable Approach to Illumination", but the cut is
 * chosen by distance alone, so that a light is still traced once for all its receivers.
 *
 * The tree is built upward, in ever larger cells of a grid that is fixed in the world. A cell's lamps merge
 * only if they look out on the same crowd of other lamps. Then they are in one open space, in which their
 * light goes far enough for merging to pay, and is a small part of the light out there. */
#include "core/lights/light_merge.h"

#include "core/base/sampling.h"
#include "core/base/scramble.h"

#include <string.h>

#define LEAST_MEMBERS 3 /* in a group: two would save no more than their light costs */
#define FIRST_CELL 0.25 /* metres */
#define MOST_LEVELS 24
#define GROUPS_PER_CELL 8 /* one for each storey or room in it */

#define FADE_END 1.2 /* times its start */

/* The crowd is the lamps between these many times a cell's radius. A sample of them is looked at. */
#define CROWD_START 3.0
#define CROWD_END 9.0
#define CROWD_SAMPLES 64

typedef struct {
    size_t least_lamps; /* of one sort: fewer are quick enough */
    double octaves;     /* of brightness, in one sort */
    double least_crowd; /* in sight */
    double fade_start;  /* times a group's radius */
} merge_rules;

/* At 5 times its radius, what a group gives a floor is within about 6% of what its lamps do, and the error
 * falls with the distance squared. */
static const merge_rules careful_rules = {256, 2, 24, 5};
static const merge_rules rough_rules = {32, 64, 2, 2};

typedef struct {
    int octave; /* of brightness, in the rules' steps */
    double size;
    uint64_t hash; /* of its position: any run of lamps in this order is a fair sample */
    uint32_t light;
} sorted_lamp;

/* A lamp or a group that has not been merged. */
typedef struct {
    dvec3 cell;
    uint32_t light;
    dvec3 centre;  /* of its lamps, by their brightness */
    double radius; /* around them */
} merge_root;

typedef struct {
    const merge_rules *rules;
    const ray_tree *rays;
    light_set *lights;
    const sorted_lamp *lamps; /* all of one sort */
    size_t lamp_count;
} lamp_merger;

static light_source *light_of(const lamp_merger *m, const merge_root *r)
{
    return &m->lights->items[r->light];
}

/* Crowds ----------------------------------------------------------------------------------------------- */

typedef struct {
    uint32_t lights[CROWD_SAMPLES];
    int count;
    double weight; /* how many lamps each stands for */
} crowd_sample;

static crowd_sample sample_crowd(const lamp_merger *m, dvec3 centre, double radius)
{
    crowd_sample c = {0};
    size_t tried = 0;
    for (; tried < m->lamp_count && c.count < CROWD_SAMPLES; tried++) {
        dvec3 way = sub(m->lights->items[m->lamps[tried].light].position, centre);
        double squared = dot(way, way) / (radius * radius);
        if (squared > CROWD_START * CROWD_START && squared < CROWD_END * CROWD_END)
            c.lights[c.count++] = m->lamps[tried].light;
    }
    c.weight = (double)m->lamp_count / (double)tried;
    return c;
}

/* A bit for each lamp of the sample that is in plain sight. */
static uint64_t look_at_crowd(const lamp_merger *m, const crowd_sample *c, dvec3 from)
{
    uint64_t seen = 0;
    for (int i = 0; i < c->count; i++) {
        const light_source *l = &m->lights->items[c->lights[i]];
        ray r = light_shadow_ray(l, from, sub(l->position, from), ray_clearance(m->rays));
        seen |= (uint64_t)!ray_blocked(m->rays, &r, RAY_SHADOWLESS) << i;
    }
    return seen;
}

/* Among pillars, neighbours see about as many lamps, and share those that chance would have them. On the two
 * sides of a wall they share none, and one that is round a corner sees fewer. */
static bool see_alike(const crowd_sample *c, uint64_t one, uint64_t other)
{
    int a = __builtin_popcountll(one), b = __builtin_popcountll(other);
    return 2 * mini(a, b) >= maxi(a, b) && 2 * __builtin_popcountll(one & other) * c->count >= a * b;
}

/* Groups ----------------------------------------------------------------------------------------------- */

static merge_root enclose(const lamp_merger *m, const merge_root *members, size_t count)
{
    merge_root all = {.light = (uint32_t)m->lights->count};
    double total = 0;
    for (const merge_root *r = members; r < members + count; r++) {
        double weight = brightness(light_of(m, r)->color);
        all.centre = add(all.centre, scale(sub(r->centre, members->centre), weight)), total += weight;
    }
    all.centre = add(members->centre, scale(all.centre, 1 / total));
    for (const merge_root *r = members; r < members + count; r++)
        all.radius = maxd(all.radius, length(sub(r->centre, all.centre)) + r->radius);
    return all;
}

static void swap_roots(merge_root *a, merge_root *b)
{
    merge_root first = *a;
    *a = *b, *b = first;
}

/* Moves the one that is nearest to the middle to the front, and behind it those that see what it does.
 * Returns how many those are in all, or 0 if there is no crowd to see. */
static size_t choose_members(const lamp_merger *m, merge_root *roots, size_t count)
{
    merge_root all = enclose(m, roots, count);
    crowd_sample crowd = sample_crowd(m, all.centre, all.radius);
    if (crowd.count * crowd.weight < m->rules->least_crowd) return 0;
    for (size_t i = 1; i < count; i++)
        if (length(sub(light_of(m, &roots[i])->position, all.centre)) <
            length(sub(light_of(m, roots)->position, all.centre)))
            swap_roots(roots, &roots[i]);

    uint64_t seen = look_at_crowd(m, &crowd, light_of(m, roots)->position);
    if (__builtin_popcountll(seen) * crowd.weight < m->rules->least_crowd) return 1;
    size_t chosen = 1;
    for (size_t i = 1; i < count; i++) {
        uint64_t own = look_at_crowd(m, &crowd, light_of(m, &roots[i])->position);
        if (see_alike(&crowd, seen, own)) swap_roots(&roots[chosen++], &roots[i]);
    }
    return chosen;
}

/* To five bits, so that a small change to one lamp leaves its neighbours' beams as they were. */
static double round_up(double distance)
{
    int exponent;
    double fraction = frexp(distance, &exponent);
    return ldexp(ceil(fraction * 32), exponent - 5);
}

/* The group fades in only where its members have wholly done so. Then all the weights add up to 1. */
static bool add_group(const lamp_merger *m, const merge_root *members, size_t count, merge_root *out)
{
    *out = enclose(m, members, count);
    double start = m->rules->fade_start * out->radius;
    for (const merge_root *r = members; r < members + count; r++)
        start = maxd(start, light_of(m, r)->blend.in.end + length(sub(r->centre, out->centre)));

    light_source group = *light_of(m, members);
    group.color = (dvec3){0, 0, 0};
    group.blend = (light_blend){.in = {sub(out->centre, group.position), start, FADE_END * start}};
    for (const merge_root *r = members; r < members + count; r++) {
        light_source *l = light_of(m, r);
        group.color = add(group.color, l->color);
        l->blend.out = (light_fade){sub(out->centre, l->position), start, FADE_END * start};
        l->blend.reach = round_up(l->blend.out.end + length(l->blend.out.centre));
    }
    return array_push(m->lights, group);
}

/* Levels ----------------------------------------------------------------------------------------------- */

static int compare_cells(dvec3 a, dvec3 b)
{
    if (a.x != b.x) return a.x < b.x ? -1 : 1;
    return a.y != b.y ? (a.y < b.y ? -1 : 1) : (a.z > b.z) - (a.z < b.z);
}

static int by_cell(const void *left, const void *right)
{
    const merge_root *a = left, *b = right;
    int order = compare_cells(a->cell, b->cell);
    return order ? order : (a->light > b->light) - (a->light < b->light);
}

/* Replaces the roots that merge in cells of this side with their groups. */
static bool merge_level(const lamp_merger *m, merge_root *roots, size_t *count, double side)
{
    for (merge_root *r = roots; r < roots + *count; r++)
        r->cell = (dvec3){floor(r->centre.x / side), floor(r->centre.y / side), floor(r->centre.z / side)};
    qsort(roots, *count, sizeof *roots, by_cell);

    size_t kept = 0;
    for (size_t first = 0, end = 0; first < *count;) {
        while (end < *count && compare_cells(roots[end].cell, roots[first].cell) == 0) end++;
        for (int tried = 0; tried < GROUPS_PER_CELL && end - first >= LEAST_MEMBERS; tried++) {
            size_t chosen = choose_members(m, roots + first, end - first);
            if (chosen == 0) break;
            merge_root root = roots[first];
            if (chosen >= LEAST_MEMBERS && !add_group(m, roots + first, chosen, &root)) return false;
            roots[kept++] = root, first += chosen >= LEAST_MEMBERS ? chosen : 1;
        }
        while (first < end) roots[kept++] = roots[first++];
    }
    *count = kept;
    return true;
}

static bool merge_sort_of_lamp(const lamp_merger *m)
{
    size_t count = m->lamp_count;
    merge_root *roots = allocate(merge_root, count);
    bool ok = roots != NULL;
    for (size_t i = 0; ok && i < count; i++)
        roots[i] =
            (merge_root){.light = m->lamps[i].light, .centre = m->lights->items[m->lamps[i].light].position};
    for (int level = 0; ok && level < MOST_LEVELS; level++)
        ok = merge_level(m, roots, &count, ldexp(FIRST_CELL, level));
    free(roots);
    return ok;
}

/* Sorts of lamp ---------------------------------------------------------------------------------------- */

/* Others light only what is near them or in their cone, or cost no beams. */
static bool may_merge(const light_source *l)
{
    return l->shape_kind == LIGHT_SHAPE_SPHERE && l->profile == LIGHT_PROFILE_UNIFORM &&
           l->range == INFINITY && !light_has_up(l) && !l->casts_no_shadow && brightness(l->color) > 0;
}

static sorted_lamp sorted_lamp_of(const merge_rules *rules, const light_source *l, uint32_t number)
{
    sorted_lamp lamp = {(int)floor(ilogb(brightness(l->color)) / rules->octaves), l->radius, 0, number};
    uint64_t bits[3];
    memcpy(bits, &l->position, sizeof bits);
    for (int k = 0; k < 3; k++) lamp.hash = scramble(lamp.hash + bits[k]);
    return lamp;
}

static int compare_sorts(const sorted_lamp *a, const sorted_lamp *b)
{
    return a->octave != b->octave ? a->octave - b->octave : (a->size > b->size) - (a->size < b->size);
}

static int by_sort(const void *left, const void *right)
{
    const sorted_lamp *a = left, *b = right;
    int order = compare_sorts(a, b);
    if (order) return order;
    return a->hash != b->hash ? (a->hash < b->hash ? -1 : 1) : (a->light > b->light) - (a->light < b->light);
}

bool lights_merge(const light_set *lights, const ray_tree *rays, bool is_rough, light_set *out)
{
    const merge_rules *rules = is_rough ? &rough_rules : &careful_rules;
    *out = (light_set){0};
    sorted_lamp *lamps = allocate(sorted_lamp, lights->count);
    bool ok = lamps && array_reserve(out, lights->count);
    size_t count = 0;
    for (uint32_t i = 0; ok && i < lights->count; i++) {
        out->items[out->count++] = lights->items[i];
        if (may_merge(&lights->items[i])) lamps[count++] = sorted_lamp_of(rules, &lights->items[i], i);
    }
    if (count) qsort(lamps, count, sizeof *lamps, by_sort);
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        while (end < count && compare_sorts(&lamps[first], &lamps[end]) == 0) end++;
        if (end - first >= rules->least_lamps)
            ok = merge_sort_of_lamp(&(lamp_merger){rules, rays, out, lamps + first, end - first});
    }
    free(lamps);
    return ok;
}
