#include "core/lights/light_tree.h"

/* Of the way to the last light on a full list. That changes its brightness by a fifth at most. */
#define SLACK 0.1

/* Times the ball that is asked for, so that the list serves for its neighbours too. */
#define SPARE_RADIUS 3

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the BVH */
static light_peak note_peaks(light_tree *t, uint32_t node)
{
    const bvh_node *n = &t->bvh.nodes.items[node];
    light_peak most = {0, 0};
    for (uint32_t i = n->first; i < n->first + n->count; i++) {
        const bvh_item *item = &t->bvh.items.items[i];
        if (item->kind == ITEM_NODE) {
            t->peaks[i] = note_peaks(t, item->index);
        } else {
            const light_source *l = &t->lights->items[item->index];
            t->peaks[i] = (light_peak){(float)(l->color.x + l->color.y + l->color.z),
                                       float_above(mind(l->range, 1e30))};
        }
        most = (light_peak){maxf(most.intensity, t->peaks[i].intensity), maxf(most.range, t->peaks[i].range)};
    }
    return most;
}

bool light_tree_build(const light_set *lights, dvec3 centre, light_tree *out)
{
    *out = (light_tree){.lights = lights, .centre = centre};
    bvh_leaves leaves = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < lights->count; i++) {
        light_bounds b = light_bound(&lights->items[i]);
        dvec3 at = sub(b.centre, centre);
        ok = b.w == 0 ? array_push(&out->distant, i)
                      : array_push(&leaves,
                                   (bvh_item){.bounds = box_around(at, at), .index = i, .kind = ITEM_FACE});
    }
    ok = ok && (leaves.count == 0 || bvh_build(leaves.items, leaves.count, &out->bvh));
    array_free(&leaves);
    if (!ok || !(out->peaks = allocate(light_peak, out->bvh.items.count))) return false;
    if (out->bvh.nodes.count > 0) note_peaks(out, 0);
    return true;
}

void light_tree_free(light_tree *t)
{
    array_free(&t->distant);
    bvh_free(&t->bvh);
    free(t->peaks);
    *t = (light_tree){0};
}

static bool has_room(const shortlist *list, double lux)
{
    return list->count < SHORTLIST_LENGTH || lux > list->lux[SHORTLIST_LENGTH - 1];
}

static void offer(shortlist *list, uint32_t light, double lux)
{
    if (!has_room(list, lux)) return;
    list->count = mini(list->count + 1, SHORTLIST_LENGTH);
    int i = list->count - 1;
    for (; i > 0 && list->lux[i - 1] < lux; i--)
        list->lights[i] = list->lights[i - 1], list->lux[i] = list->lux[i - 1];
    list->lights[i] = light, list->lux[i] = lux;
}

static double squared_distance(const box *b, dvec3 at)
{
    dvec3 low = sub(box_low(b), at), high = sub(at, box_high(b));
    dvec3 gap = {maxd(maxd(low.x, high.x), 0), maxd(maxd(low.y, high.y), 0), maxd(maxd(low.z, high.z), 0)};
    return maxd(dot(gap, gap), SCENE_CONTACT * SCENE_CONTACT);
}

/* Returns whether it left any light out for its range or its cone.
 * NOLINTNEXTLINE(misc-no-recursion): as deep as the BVH */
static bool search(shortlist *list, const light_tree *t, uint32_t node)
{
    const bvh_node *n = &t->bvh.nodes.items[node];
    const bvh_item *items = t->bvh.items.items + n->first;
    double most[BVH_WIDTH];
    bool left_out = false;
    for (uint32_t i = 0; i < n->count; i++) {
        light_peak peak = t->peaks[n->first + i];
        double squared = squared_distance(&items[i].bounds, sub(list->at, t->centre)),
               reach = peak.range + list->radius;
        most[i] = squared < reach * reach ? peak.intensity / squared : -1;
        left_out |= most[i] < 0;
    }
    for (uint32_t left = n->count; left > 0; left--) {
        uint32_t best = 0;
        for (uint32_t i = 1; i < n->count; i++) best = most[i] > most[best] ? i : best;
        if (most[best] < 0 || !has_room(list, most[best])) break;
        uint32_t index = items[best].index;
        if (items[best].kind == ITEM_NODE)
            left_out |= search(list, t, index);
        else if (light_may_reach(&t->lights->items[index], list->at, list->radius))
            offer(list, index, most[best]);
        else
            left_out = true;
        most[best] = -1;
    }
    return left_out;
}

void shortlist_move(shortlist *list, const light_tree *t, dvec3 at, double radius)
{
    double moved = length(sub(at, list->at));
    if (moved < list->slack && moved + radius <= list->radius) return;
    *list = (shortlist){.at = at, .slack = INFINITY, .radius = SPARE_RADIUS * radius};
    for (size_t i = 0; i < t->distant.count; i++) offer(list, t->distant.items[i], INFINITY);
    if (t->bvh.nodes.count == 0 || !search(list, t, 0)) list->radius = INFINITY;
    if (list->count < SHORTLIST_LENGTH) return;
    light_bounds last = light_bound(&t->lights->items[list->lights[SHORTLIST_LENGTH - 1]]);
    if (last.w > 0) list->slack = SLACK * length(light_way(&last, at));
}
