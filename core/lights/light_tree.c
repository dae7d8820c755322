#include "core/lights/light_tree.h"

/* Of the way to the last light on a full list. That changes its brightness by a fifth at most. */
#define SLACK 0.1

static double intensity_of(const scene_light *l) { return l->color.x + l->color.y + l->color.z; }

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the bvh */
static float note_strongest(light_index *index, uint32_t node)
{
    const bvh_node *n = &index->tree.nodes.items[node];
    float most = 0;
    for (uint32_t i = n->first; i < n->first + n->count; i++) {
        const bvh_item *item = &index->tree.items.items[i];
        index->strongest[i] = item->kind == ITEM_NODE
                                  ? note_strongest(index, item->index)
                                  : (float)intensity_of(&index->scene->lights.items[item->index]);
        most = maxf(most, index->strongest[i]);
    }
    return most;
}

bool light_index_build(const scene *s, dvec3 centre, light_index *out)
{
    *out = (light_index){.scene = s, .centre = centre};
    bvh_item *leaves = allocate(bvh_item, s->lights.count);
    if (!leaves) return false;
    size_t count = 0;
    bool ok = true;
    for (uint32_t i = 0; ok && i < s->lights.count; i++) {
        const scene_light *l = &s->lights.items[i];
        dvec3 at = sub(l->position, centre);
        if (l->kind == LIGHT_SUN)
            ok = array_push(&out->suns, i);
        else
            leaves[count++] = (bvh_item){.bounds = box_around(at, at), .index = i, .kind = ITEM_FACE};
    }
    ok = ok && (count == 0 || bvh_build(leaves, count, &out->tree));
    free(leaves);
    if (!ok || !(out->strongest = allocate(float, out->tree.items.count))) return false;
    if (count > 0) note_strongest(out, 0);
    return true;
}

void light_index_free(light_index *index)
{
    array_free(&index->suns);
    bvh_free(&index->tree);
    free(index->strongest);
    *index = (light_index){0};
}

static bool has_room(const shortlist *list, double lux)
{
    return list->count < SHORTLIST_LENGTH || lux > list->items[SHORTLIST_LENGTH - 1].lux;
}

static void offer(shortlist *list, const scene_light *light, double lux)
{
    if (!has_room(list, lux)) return;
    list->count = mini(list->count + 1, SHORTLIST_LENGTH);
    int i = list->count - 1;
    for (; i > 0 && list->items[i - 1].lux < lux; i--) list->items[i] = list->items[i - 1];
    list->items[i] = (listed_light){light, lux};
}

static double squared_distance(const box *b, dvec3 at)
{
    dvec3 low = sub(box_low(b), at), high = sub(at, box_high(b));
    dvec3 gap = {maxd(maxd(low.x, high.x), 0), maxd(maxd(low.y, high.y), 0), maxd(maxd(low.z, high.z), 0)};
    return maxd(dot(gap, gap), SCENE_CONTACT * SCENE_CONTACT);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the bvh */
static void search(shortlist *list, const light_index *index, uint32_t node)
{
    const bvh_node *n = &index->tree.nodes.items[node];
    const bvh_item *items = index->tree.items.items + n->first;
    double most[BVH_WIDTH];
    for (uint32_t i = 0; i < n->count; i++)
        most[i] =
            index->strongest[n->first + i] / squared_distance(&items[i].bounds, sub(list->at, index->centre));
    for (uint32_t left = n->count; left > 0; left--) {
        uint32_t best = 0;
        for (uint32_t i = 1; i < n->count; i++) best = most[i] > most[best] ? i : best;
        if (!has_room(list, most[best])) return;
        if (items[best].kind == ITEM_NODE)
            search(list, index, items[best].index);
        else
            offer(list, &index->scene->lights.items[items[best].index], most[best]);
        most[best] = -1;
    }
}

void shortlist_move(shortlist *list, const light_index *index, dvec3 at)
{
    if (length(sub(at, list->at)) < list->slack) return;
    *list = (shortlist){.at = at, .slack = INFINITY};
    for (size_t i = 0; i < index->suns.count; i++)
        offer(list, &index->scene->lights.items[index->suns.items[i]], INFINITY);
    if (index->tree.nodes.count > 0) search(list, index, 0);
    if (list->count == SHORTLIST_LENGTH)
        list->slack = SLACK * length(sub(list->items[SHORTLIST_LENGTH - 1].light->position, at));
}
