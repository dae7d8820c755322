#include "core/integrate/indirect/links.h"

#define LINKED_COSINE 0.75f /* 41 degrees: between the leaders of two curved clusters that touch */

/* Only foliage has more, and it must not cost their square. */
#define MOST_CANDIDATES 2048
#define MOST_NEARBY 128
#define MOST_LINKS 31

#define SEARCHED_TOGETHER 16

void cluster_graph_free(cluster_graph *g)
{
    for (size_t i = 0; g->lists && i < g->cell_count; i++) array_free(&g->lists[i]);
    free(g->lists);
    free(g->of);
    *g = (cluster_graph){0};
}

static bool graph_create(const cluster_set *set, cluster_graph *out)
{
    size_t count = set->grid->cells.count;
    *out = (cluster_graph){count, allocate(number_list, count), allocate(number_span, set->clusters.count)};
    return out->lists && out->of;
}

/* Once a cell's list is whole, and its spans have their counts. False if memory runs out. */
static bool point_spans(const cluster_set *set, size_t cell_number, const cluster_graph *g)
{
    if (!array_trim(&g->lists[cell_number])) return false;
    const uint32_t *next = g->lists[cell_number].items;
    for (uint32_t i = set->first[cell_number]; next && i < set->first[cell_number + 1]; i++)
        g->of[i].items = next, next += g->of[i].count;
    return true;
}

/* Nearby coarse clusters ------------------------------------------------------------------------------- */

typedef struct {
    const cluster_set *set;
    bvh tree;
    cluster_graph *out;
} nearby_search;

static box box_of(const cluster *c)
{
    vec3 reach = scalef(cluster_reach(c), LINK_REACH), low = subf(c->centre, reach),
         high = addf(c->centre, reach);
    return (box){{low.x, low.y, low.z}, {high.x, high.y, high.z}};
}

static bool boxes_meet(const box *a, const box *b)
{
    bool meet = true;
    for (int k = 0; k < 3; k++) meet &= (a->low[k] <= b->high[k]) & (b->low[k] <= a->high[k]);
    return meet;
}

typedef struct {
    box bounds;
    vec3 normal;
    bool sheltered;
    uint32_t number;
} nearby_candidate;

typedef struct {
    size_t count;
    nearby_candidate items[MOST_CANDIDATES];
} candidate_list;

static nearby_candidate candidate_of(const cluster_set *set, uint32_t number, box bounds)
{
    const cluster *c = &set->clusters.items[number];
    return (nearby_candidate){bounds, c->normal, cluster_surfels(set)[c->leader].sheltered, number};
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the bvh */
static void search_node(const nearby_search *s, uint32_t node_number, const box *bounds, candidate_list *out)
{
    bvh_node node = s->tree.nodes.items[node_number];
    for (const bvh_item *item = s->tree.items.items + node.first;
         node.count-- && out->count < MOST_CANDIDATES; item++) {
        if (!boxes_meet(&item->bounds, bounds)) continue;
        if (item->kind == ITEM_NODE)
            search_node(s, item->index, bounds, out);
        else
            out->items[out->count++] = candidate_of(s->set, item->index, item->bounds);
    }
}

static uint32_t choose_nearby(const candidate_list *all, nearby_candidate own, uint32_t *out)
{
    uint32_t count = 1;
    out[0] = own.number;
    for (const nearby_candidate *c = all->items; c < all->items + all->count && count < MOST_NEARBY; c++) {
        out[count] = c->number;
        count += (dotf(own.normal, c->normal) > LINKED_COSINE * LINKED_COSINE) &
                     (c->sheltered == own.sheltered) & (c->number != own.number) &&
                 boxes_meet(&c->bounds, &own.bounds);
    }
    return count;
}

/* Clusters that follow each other lie together, so a few share each search. */
static status find_nearby(void *context, size_t cell_number, int worker, error *err)
{
    (void)worker;
    const nearby_search *s = context;
    const cluster *clusters = s->set->clusters.items;
    number_list *list = &s->out->lists[cell_number];
    candidate_list candidates;
    for (uint32_t i = s->set->first[cell_number], end = i; i < s->set->first[cell_number + 1]; i++) {
        if (i == end) {
            box all = BOX_EMPTY;
            for (; end < s->set->first[cell_number + 1] && end < i + SEARCHED_TOGETHER; end++) {
                box own = box_of(&clusters[end]);
                box_include(&all, &own);
            }
            candidates.count = 0;
            search_node(s, 0, &all, &candidates);
        }
        if (!array_reserve(list, MOST_NEARBY)) return FAIL_MEMORY(err);
        s->out->of[i].count = choose_nearby(&candidates, candidate_of(s->set, i, box_of(&clusters[i])),
                                            list->items + list->count);
        list->count += s->out->of[i].count;
    }
    return point_spans(s->set, cell_number, s->out) ? STATUS_OK : FAIL_MEMORY(err);
}

status links_find_nearby(const cluster_set *coarse, pool *threads, cluster_graph *out, error *err)
{
    size_t count = coarse->clusters.count;
    nearby_search s = {.set = coarse, .out = out};
    bvh_item *leaves = allocate(bvh_item, count);
    for (uint32_t i = 0; leaves && i < count; i++)
        leaves[i] =
            (bvh_item){.bounds = box_of(&coarse->clusters.items[i]), .index = i, .kind = ITEM_CLUSTER};
    bool ok = graph_create(coarse, out) && leaves && bvh_build_on(threads, leaves, count, &s.tree);
    free(leaves);
    status st = ok ? pool_for(threads, out->cell_count, find_nearby, &s, err) : FAIL_MEMORY(err);
    bvh_free(&s.tree);
    return st;
}

/* Links ------------------------------------------------------------------------------------------------ */

typedef struct {
    const cluster_set *set, *coarse;
    const cluster_graph *nearby;
    uint32_t *first_part; /* coarse cluster c has first_part[c] to first_part[c + 1] - 1 */
    cluster_graph *out;
} link_builder;

typedef struct {
    uint32_t to;
    float separation; /* squared */
} link_candidate;

static bool reaches_box(const cluster *c, const cluster *coarse)
{
    vec3 offset = subf(coarse->centre, c->centre),
         both = scalef(addf(cluster_reach(c), cluster_reach(coarse)), LINK_REACH);
    return fabsf(offset.x) < both.x && fabsf(offset.y) < both.y && fabsf(offset.z) < both.z;
}

/* Keeps the nearest. */
static void offer(link_candidate *kept, uint32_t *count, link_candidate next)
{
    if (*count < MOST_LINKS) {
        kept[(*count)++] = next;
        return;
    }
    link_candidate *furthest = kept;
    for (link_candidate *k = kept; k < kept + MOST_LINKS; k++)
        if (k->separation > furthest->separation) furthest = k;
    if (next.separation < furthest->separation) *furthest = next;
}

static uint32_t list_candidates(const link_builder *b, const cluster *c, link_candidate *out)
{
    const surfel *surfels = cluster_surfels(b->set);
    number_span nearby = b->nearby->of[c->coarse];
    uint32_t count = 0;
    for (const uint32_t *n = nearby.items; n < nearby.items + nearby.count; n++) {
        if (!reaches_box(c, &b->coarse->clusters.items[*n])) continue;
        for (uint32_t i = b->first_part[*n]; i < b->first_part[*n + 1]; i++) {
            const cluster *other = &b->set->clusters.items[i];
            float separation = cluster_separation_squared(c, other);
            if (other != c && separation < LINK_REACH * LINK_REACH &&
                surfels_are_alike(&surfels[c->leader], &surfels[other->leader], LINKED_COSINE))
                offer(out, &count, (link_candidate){i, separation});
        }
    }
    return count;
}

/* Links between parts of different coarse clusters, which wait for their rays. */
typedef struct {
    size_t count;
    ray rays[RAY_STREAM + MOST_LINKS];
    size_t places[RAY_STREAM + MOST_LINKS]; /* in the cell's list */
} untried_links;

#define BLOCKED_LINK UINT32_MAX

static void try_links(const link_builder *b, untried_links *u, const number_list *list)
{
    bool blocked[COUNT_OF(u->rays)];
    ray_stream_blocked(b->set->grid->surfels->rays, u->rays, u->count, RAY_NOT_SOLID, blocked);
    for (size_t i = 0; i < u->count; i++)
        if (blocked[i]) list->items[u->places[i]] = BLOCKED_LINK;
    u->count = 0;
}

static void drop_blocked_links(const link_builder *b, size_t cell_number)
{
    number_list *list = &b->out->lists[cell_number];
    size_t next = 0;
    list->count = 0;
    for (uint32_t i = b->set->first[cell_number]; i < b->set->first[cell_number + 1]; i++)
        for (size_t end = next + b->out->of[i].count; next < end; next++)
            if (list->items[next] == BLOCKED_LINK)
                b->out->of[i].count--;
            else
                list->items[list->count++] = list->items[next];
}

static status link_cell(void *context, size_t cell_number, int worker, error *err)
{
    (void)worker;
    const link_builder *b = context;
    const surfel *surfels = cluster_surfels(b->set);
    number_list *list = &b->out->lists[cell_number];
    untried_links untried;
    untried.count = 0;
    for (uint32_t i = b->set->first[cell_number]; i < b->set->first[cell_number + 1]; i++) {
        const cluster *c = &b->set->clusters.items[i];
        link_candidate found[MOST_LINKS];
        uint32_t count = b->out->of[i].count = list_candidates(b, c, found);
        if (!array_reserve(list, count)) return FAIL_MEMORY(err);
        for (uint32_t k = 0; k < count; k++) {
            const cluster *other = &b->set->clusters.items[found[k].to];
            if (other->coarse != c->coarse) {
                untried.rays[untried.count] =
                    surfels_path(b->set->grid->surfels, &surfels[c->leader], &surfels[other->leader]);
                untried.places[untried.count++] = list->count;
            }
            list->items[list->count++] = found[k].to;
        }
        if (untried.count >= RAY_STREAM) try_links(b, &untried, list);
    }
    try_links(b, &untried, list);
    drop_blocked_links(b, cell_number);
    return point_spans(b->set, cell_number, b->out) ? STATUS_OK : FAIL_MEMORY(err);
}

status links_build(const cluster_set *set, const cluster_set *coarse, const cluster_graph *nearby,
                   pool *threads, cluster_graph *out, error *err)
{
    link_builder b = {set, coarse, nearby, allocate(uint32_t, coarse->clusters.count + 1), out};
    bool ok = graph_create(set, out) && b.first_part;
    for (uint32_t i = 0; ok && i < set->clusters.count; i++)
        b.first_part[set->clusters.items[i].coarse + 1] = i + 1;
    status st = ok ? pool_for(threads, out->cell_count, link_cell, &b, err) : FAIL_MEMORY(err);
    free(b.first_part);
    return st;
}
