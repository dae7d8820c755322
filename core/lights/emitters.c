#include "core/lights/emitters.h"

#include "core/base/sampling.h"
#include "core/base/trig.h"
#include "core/lights/horizon.h"
#include "core/scene/material.h"

#define MAX_PARTS 32 /* along a textured triangle's side */
#define TAPS 4       /* along a part's side, for its mean */
#define FAR 20       /* radii: from there on a point gives a triangle's light to a quarter of a percent */

static bool emits_in(const scene *s, size_t instance, uint32_t group)
{
    return (group == ALL_GROUPS || s->instances.items[instance].group == group) &&
           mesh_is_emissive(s, scene_mesh_of(s, instance));
}

bool scene_has_emissive(const scene *s) { return group_has_emissive(s, ALL_GROUPS); }

bool group_has_emissive(const scene *s, uint32_t group)
{
    for (size_t i = 0; i < s->instances.count; i++)
        if (emits_in(s, i, group)) return true;
    return false;
}

static dvec3 middle_of(const emitter *e)
{
    return scale(add(add(e->corner[0], e->corner[1]), e->corner[2]), 1.0 / 3);
}

/* Listing ------------------------------------------------------------------------------------------------ */

typedef struct {
    const scene *scene;
    uint32_t instance, triangle;
    dvec3 corner[3];
} source;

/* A triangle within the source's: origin, origin + (side, 0) and origin + (0, side). The side may be
 * negative. */
typedef struct {
    dvec2 origin;
    double side;
} emitter_part;

/* Of the n * n parts that tile one. Those past the diagonal are turned about, to fill the gaps. */
static emitter_part part_of(emitter_part whole, int n, int index)
{
    int x = index % n, y = index / n;
    double side = whole.side / n;
    if (x + y < n) return (emitter_part){add2(whole.origin, (dvec2){x * side, y * side}), side};
    return (emitter_part){add2(whole.origin, (dvec2){(n - x) * side, (n - y) * side}), -side};
}

static dvec3 source_point(const source *s, double x, double y)
{
    return add(s->corner[0],
               add(scale(sub(s->corner[1], s->corner[0]), x), scale(sub(s->corner[2], s->corner[0]), y)));
}

static dvec3 mean_radiance(const source *s, emitter_part p)
{
    dvec3 sum = {0, 0, 0};
    for (int i = 0; i < TAPS * TAPS; i++) {
        emitter_part tap = part_of(p, TAPS, i);
        sum = add(sum, material_emission(s->scene, s->instance, s->triangle,
                                         add2(tap.origin, (dvec2){tap.side / 3, tap.side / 3})));
    }
    return scale(sum, 1.0 / (TAPS * TAPS));
}

static bool add_part(emitter_tree *t, const source *s, emitter_part p, dvec3 radiance)
{
    int second = s->scene->instances.items[s->instance].mirrored ? 2 : 1;
    emitter e = {.radiance = radiance};
    e.corner[0] = source_point(s, p.origin.x, p.origin.y);
    e.corner[second] = source_point(s, p.origin.x + p.side, p.origin.y);
    e.corner[3 - second] = source_point(s, p.origin.x, p.origin.y + p.side);
    dvec3 doubled = area_normal(e.corner[0], e.corner[1], e.corner[2]);
    e.normal = unit(doubled);
    e.power = brightness(radiance) * length(doubled) / 2;
    return !(e.power > 0) || array_push(&t->emitters, e);
}

/* In parts, unless they all emit alike. */
static bool add_triangle(emitter_tree *t, const source *s, double detail)
{
    const emitter_part whole = {{0, 0}, 1};
    double size = sqrt(length(area_normal(s->corner[0], s->corner[1], s->corner[2])));
    int n = (int)clampd(size / detail + 0.5, 1, MAX_PARTS);
    size_t before = t->emitters.count;
    dvec3 first = mean_radiance(s, part_of(whole, n, 0));
    bool even = true;
    for (int i = 0; i < n * n; i++) {
        dvec3 radiance = i ? mean_radiance(s, part_of(whole, n, i)) : first;
        even &= length(sub(radiance, first)) <= 1e-3 * length(first);
        if (!add_part(t, s, part_of(whole, n, i), radiance)) return false;
    }
    if (even) t->emitters.count = before;
    return !even || add_part(t, s, whole, first);
}

static bool add_instance(emitter_tree *t, const scene *s, uint32_t instance, dvec3 origin, double detail)
{
    const scene_mesh *mesh = &s->meshes.items[s->instances.items[instance].mesh];
    affine place = s->instances.items[instance].world;
    place.origin = sub(place.origin, origin);
    for (const scene_primitive *p = mesh->primitives; p < mesh->primitives + mesh->primitive_count; p++)
        for (uint32_t i = 0; material_is_emissive(material_of(s, p)) && i < p->triangle_count; i++) {
            source from = {.scene = s, .instance = instance, .triangle = p->first_triangle + i};
            for (int k = 0; k < 3; k++)
                from.corner[k] =
                    affine_point(&place, widen(mesh->positions[mesh->triangles[from.triangle].vertex[k]]));
            if (!add_triangle(t, &from, detail)) return false;
        }
    return true;
}

/* Duplicates ------------------------------------------------------------------------------------------- */

typedef struct {
    double place; /* along a line that no wall is square to */
    uint32_t number;
} sorted_emitter;

static int by_place(const void *left, const void *right)
{
    const sorted_emitter *a = left, *b = right;
    if (a->place != b->place) return a->place < b->place ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

static bool coincide(const emitter *a, const emitter *b)
{
    for (int first = 0; first < 3; first++) {
        int k = 0;
        while (k < 3 && length(sub(a->corner[k], b->corner[(first + k) % 3])) <= SCENE_CONTACT) k++;
        if (k == 3) return true;
    }
    return false;
}

/* An engine draws only one of two triangles that are in the same place, and we take the brighter. */
static bool drop_duplicates(emitter_tree *t)
{
    enum { COMPARED = 16 };
    emitter *all = t->emitters.items;
    size_t count = t->emitters.count;
    sorted_emitter *sorted = allocate(sorted_emitter, count);
    if (!sorted) return false;
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = (sorted_emitter){dot(middle_of(&all[i]), (dvec3){0.3713, 0.5571, 0.7428}), i};
    qsort(sorted, count, sizeof *sorted, by_place);
    for (size_t i = 0; i < count; i++)
        for (size_t k = i + 1;
             k < count && k <= i + COMPARED && sorted[k].place - sorted[i].place <= SCENE_CONTACT; k++) {
            emitter *a = &all[sorted[i].number], *b = &all[sorted[k].number];
            if (a->power > 0 && b->power > 0 && coincide(a, b)) (a->power < b->power ? a : b)->power = 0;
        }
    free(sorted);

    t->emitters.count = 0;
    for (size_t i = 0; i < count; i++)
        if (all[i].power > 0) all[t->emitters.count++] = all[i];
    return true;
}

/* The tree ----------------------------------------------------------------------------------------------- */

static emitter_node node_of(const emitter_tree *t, uint32_t first, uint32_t count)
{
    emitter_node node = {.first = first, .count = count};
    const emitter *from = t->emitters.items + first;
    for (const emitter *e = from; e < from + count; e++) node.power += e->power;
    for (const emitter *e = from; e < from + count; e++) {
        double share = e->power / node.power;
        node.centre = add(node.centre, scale(middle_of(e), share));
        node.facing = add(node.facing, scale(e->normal, share));
        node.color = add(node.color, scale(e->radiance, share / brightness(e->radiance)));
    }
    for (const emitter *e = from; e < from + count; e++)
        for (int k = 0; k < 3; k++) node.radius = maxd(node.radius, length(sub(e->corner[k], node.centre)));
    node.spread = maxd(1 - length(node.facing), 0);
    return node;
}

/* Three coordinates of place and three of normal, which count only among emitters that are close. */
static double coordinate(const emitter *e, const emitter_node *node, int axis)
{
    dvec3 v = axis < 3 ? sub(middle_of(e), node->centre) : scale(e->normal, node->radius / 8);
    return axis % 3 == 0 ? v.x : axis % 3 == 1 ? v.y : v.z;
}

/* Reorders a node's emitters about the middle of their widest coordinate. Returns how many come before it. */
static uint32_t split(emitter_tree *t, const emitter_node *node)
{
    emitter *e = t->emitters.items + node->first;
    int axis = 0;
    double widest = 0, middle = 0;
    for (int k = 0; k < 6; k++) {
        double low = INFINITY, high = -INFINITY;
        for (uint32_t i = 0; i < node->count; i++)
            low = mind(low, coordinate(&e[i], node, k)), high = maxd(high, coordinate(&e[i], node, k));
        if (high - low > widest) widest = high - low, middle = (low + high) / 2, axis = k;
    }
    uint32_t before = 0;
    for (uint32_t i = 0; i < node->count; i++) {
        emitter held = e[i];
        if (coordinate(&held, node, axis) < middle) e[i] = e[before], e[before++] = held;
    }
    return before > 0 && before < node->count ? before : node->count / 2;
}

bool emitter_tree_build(const scene *s, uint32_t group, dvec3 origin, double detail, emitter_tree *out)
{
    for (uint32_t i = 0; i < s->instances.count; i++)
        if (emits_in(s, i, group) && !add_instance(out, s, i, origin, detail)) return false;
    if (out->emitters.count == 0) return true;
    if (out->emitters.count > INT32_MAX || !drop_duplicates(out) ||
        !array_reserve(&out->nodes, 2 * out->emitters.count))
        return false;

    emitter_node *nodes = out->nodes.items;
    nodes[out->nodes.count++] = node_of(out, 0, (uint32_t)out->emitters.count);
    for (emitter_node *node = nodes; node < nodes + out->nodes.count; node++) {
        if (node->count == 1) continue;
        uint32_t before = split(out, node);
        node->child = (uint32_t)out->nodes.count;
        nodes[out->nodes.count++] = node_of(out, node->first, before);
        nodes[out->nodes.count++] = node_of(out, node->first + before, node->count - before);
    }
    double power = 0;
    for (size_t i = 0; i < out->emitters.count; i++)
        out->emitters.items[i].power_so_far = power += out->emitters.items[i].power;
    return true;
}

void emitter_tree_free(emitter_tree *t)
{
    array_free(&t->emitters);
    array_free(&t->nodes);
}

const emitter *emitter_pick(const emitter_tree *t, const emitter_node *node, double number)
{
    const emitter *low = t->emitters.items + node->first, *high = low + node->count - 1;
    double wanted = high->power_so_far - number * node->power;
    while (low < high) {
        const emitter *middle = low + (high - low) / 2;
        if (middle->power_so_far < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Light -------------------------------------------------------------------------------------------------- */

typedef struct {
    int count;
    dvec3 corner[8]; /* each of two clips adds one, or two if rounding has bent it */
} emitter_outline;

static emitter_outline keep_above(const emitter_outline *whole, dvec3 normal)
{
    emitter_outline kept = {.count = 0};
    for (int i = 0; i < whole->count; i++) {
        dvec3 a = whole->corner[i], b = whole->corner[i + 1 < whole->count ? i + 1 : 0];
        double from = dot(a, normal), to = dot(b, normal);
        if (from > 0) kept.corner[kept.count++] = a;
        if ((from > 0) != (to > 0)) kept.corner[kept.count++] = add(a, scale(sub(b, a), from / (from - to)));
    }
    return kept;
}

/* The mean of horizon_gain_above along a side. */
static double gain_along(dvec3 a, dvec3 b, dvec3 normal)
{
    enum { STEPS = 4 };
    double sum = 0;
    a = unit(a), b = unit(b);
    for (int i = 0; i < STEPS; i++)
        sum += horizon_gain_above(dot(unit(add(a, scale(sub(b, a), (i + 0.5) / STEPS))), normal));
    return sum / STEPS;
}

/* Lambert's formula: half the sum, over the sides, of the angle that each spans times its plane's normal.
 * What a wide triangle has near the horizon is a sum over the same sides. A small one is best taken for a
 * lamp. */
static unshadowed_light triangle_light(const emitter *e, double width, const emitter_receiver *to)
{
    emitter_outline seen = {
        3, {sub(e->corner[0], to->place), sub(e->corner[1], to->place), sub(e->corner[2], to->place)}};
    if (dot(seen.corner[0], e->normal) >= 0) return (unshadowed_light){0};
    seen = keep_above(&seen, to->front);
    seen = keep_above(&seen, to->normal);
    dvec3 sum = {0, 0, 0};
    double gained = 0, fitted = to->wants_direction ? clampd(2 * width - 1, 0, 1) : 0;
    for (int i = 0; i < seen.count; i++) {
        dvec3 a = seen.corner[i], b = seen.corner[i + 1 < seen.count ? i + 1 : 0], pole = cross(b, a);
        double size = length(pole);
        pole = scale(pole, size > 0 ? arctangent(size, dot(a, b)) / size : 0);
        sum = add(sum, scale(pole, 0.5));
        if (fitted > 0) gained += fitted * dot(pole, to->normal) * gain_along(a, b, to->normal);
    }
    double lux = dot(sum, to->normal), nits = lux > 0 ? brightness(e->radiance) : 0;
    return (unshadowed_light){lux * nits, scale(sub(sum, scale(to->normal, gained)), nits)};
}

unshadowed_light emitter_light(const emitter_tree *t, const emitter_node *node, const emitter_receiver *to)
{
    dvec3 offset = sub(node->centre, to->place);
    double squared = dot(offset, offset), radius_squared = node->radius * node->radius;
    if (node->count == 1 && squared < FAR * FAR * radius_squared)
        return triangle_light(&t->emitters.items[node->first], node->radius / sqrt(squared), to);
    if (dot(offset, to->front) <= 0 || dot(offset, to->normal) <= 0) return (unshadowed_light){0};
    /* What does not face one way is taken for a ball, which shows a quarter of its area. */
    dvec3 toward = unit(offset);
    double shown = maxd(-dot(node->facing, toward), 0) + node->spread / 4,
           head_on = node->power * shown / maxd(squared, radius_squared);
    return (unshadowed_light){head_on * dot(toward, to->normal), scale(toward, head_on)};
}

/* Sampling ----------------------------------------------------------------------------------------------- */

#define MOST_HALVINGS 24 /* of a triangle that is near */

/* Of its front (Van Oosterom and Strackee, 1983). */
static double solid_angle_of(const emitter *e, dvec3 place)
{
    dvec3 a = unit(sub(e->corner[0], place)), b = unit(sub(e->corner[1], place)),
          c = unit(sub(e->corner[2], place));
    return dot(a, e->normal) < 0
               ? 2 * arctangent(fabs(dot(a, cross(b, c))), 1 + dot(a, b) + dot(b, c) + dot(c, a))
               : 0;
}

/* About the light that it gives, and 0 only if that is none. */
static double importance_of(const emitter_tree *t, const emitter_node *node, dvec3 place)
{
    const emitter *first = &t->emitters.items[node->first];
    if (node->count == 1) return brightness(first->radiance) * solid_angle_of(first, place);
    dvec3 offset = sub(place, node->centre);
    double shown = (maxd(dot(node->facing, offset), 0) + node->radius / 2) / (length(offset) + node->radius) +
                   node->spread / 4;
    return node->power * shown / (dot(offset, offset) + node->radius * node->radius / 4);
}

/* Picks the first or the second by their weights, and leaves `number` fit to use again. */
static bool picks_second(double first, double second, double *number, double *chance)
{
    double share = first + second > 0 ? first / (first + second) : 1;
    bool is_second = *number >= share;
    *number = mind(is_second ? (*number - share) / (1 - share) : *number / share, 1 - 0x1p-40);
    *chance *= is_second ? 1 - share : share;
    return is_second;
}

/* Turns the corners so that the first two have the longest side, whose length it returns. */
static double put_longest_first(dvec3 corner[3])
{
    const dvec3 c[3] = {corner[0], corner[1], corner[2]};
    const double sides[3] = {length(sub(c[1], c[0])), length(sub(c[2], c[1])), length(sub(c[0], c[2]))};
    int first = sides[0] >= maxd(sides[1], sides[2]) ? 0 : sides[1] >= sides[2] ? 1 : 2;
    for (int k = 0; k < 3; k++) corner[k] = c[(first + k) % 3];
    return sides[first];
}

emitter_sample emitter_sample_from(const emitter_tree *t, dvec3 place, dvec3 numbers)
{
    double chance = 1;
    const emitter_node *node = t->nodes.items;
    while (node->count > 1) {
        node = &t->nodes.items[node->child];
        node += picks_second(importance_of(t, node, place), importance_of(t, node + 1, place), &numbers.z,
                             &chance);
    }
    emitter e = t->emitters.items[node->first];
    for (int i = 0; i < MOST_HALVINGS; i++) {
        if (put_longest_first(e.corner) < length(sub(middle_of(&e), place))) break;
        emitter halves[2] = {e, e};
        halves[0].corner[1] = halves[1].corner[0] = scale(add(e.corner[0], e.corner[1]), 0.5);
        e = halves[picks_second(solid_angle_of(&halves[0], place), solid_angle_of(&halves[1], place),
                                &numbers.x, &chance)];
    }
    dvec2 at = triangle_point((dvec2){numbers.x, numbers.y});
    dvec3 way =
        sub(source_point(&(source){.corner = {e.corner[0], e.corner[1], e.corner[2]}}, at.x, at.y), place);
    return (emitter_sample){way, scale(e.radiance, solid_angle_of(&e, place) / chance)};
}
