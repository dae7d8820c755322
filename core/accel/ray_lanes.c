/* One ray against eight boxes or eight triangles at a time, nearest box first.
 *
 * A ray on its own spends most of its time on branches that the processor guessed wrongly. So the rays of a
 * stream take turns, one step each, and a step has no branch: a node's order of children is worked out
 * beforehand, and they are pushed all at once (Fuetterling and others, 2017). */
#include "core/accel/local_ray.h"

#define STACK 128 /* a tree too deep for this takes another, by recursion */

typedef struct {
    const ray_tree *tree;
    dvec3 origin, direction; /* in the top level */
    float near, far;         /* `far` comes closer with each hit */
    unsigned ignored;
    ray_hit *out;
    bool found;
} query;

INLINE void meet_packet(query *q, const local_ray *c, const ray_packet *p, const ray_instance *inner)
{
    packet_hits h;
    unsigned lanes = local_ray_hits(c, q->near, q->far, p, q->ignored, &h);
    if (!q->out) {
        q->found = lanes != 0;
        return;
    }
    for (; lanes; lanes &= lanes - 1) {
        int i = __builtin_ctz(lanes);
        uint32_t instance = inner ? inner->instance : p->instance[i];
        const bool *flips = q->tree->is_flipped ? q->tree->is_flipped[instance] : NULL;
        bool flipped = flips && flips[p->triangle[i]], is_front = (h.front[i] != 0) != flipped;
        float rank = h.distance[i] + (is_front ? 0 : (float)SCENE_CONTACT);
        if (q->found && !(rank < q->far)) continue;
        dvec2 at = {h.weight[0][i], h.weight[1][i]};
        unsigned kind = (~p->shown[RAY_SEE_THROUGH] >> i & 1) * RAY_SEE_THROUGH |
                        (~p->shown[RAY_SHADOWLESS] >> i & 1) * RAY_SHADOWLESS;
        *q->out = (ray_hit){
            instance,      p->triangle[i], (p->reversed >> i & 1) != flipped ? (dvec2){at.y, at.x} : at,
            h.distance[i], is_front,       inner ? (inner->kind & RAY_NOT_SOLID) | kind : kind};
        q->far = minf(q->far, rank);
        q->found = true;
    }
}

typedef struct {
    uint32_t link;
    float entry;
} stack_entry;

/* NOLINTNEXTLINE(misc-no-recursion): once into an instance, and again for each STACK boxes left waiting */
static void descend(query *q, const ray_instance *inner, uint32_t link)
{
    const ray_level *level = inner ? inner->level : &q->tree->top;
    local_ray c;
    local_ray_set(&c, inner ? affine_point(&inner->to_level, q->origin) : q->origin,
                  inner ? affine_vector(&inner->to_level, q->direction) : q->direction);
    stack_entry stack[STACK];
    int count = 0;
    for (;;) {
        if (link % 4 == LINK_PACKET) {
            meet_packet(q, &c, &level->packets.items[link / 4], inner);
        } else if (link % 4 == LINK_INSTANCE) {
            const ray_instance *next = &q->tree->instances.items[link / 4];
            if (!(next->kind & q->ignored)) descend(q, next, LINK_NODE);
        } else if (count > STACK - LANES) {
            descend(q, inner, link);
        } else {
            const ray_node *node = &level->nodes.items[link / 4];
            vf entry;
            unsigned lanes = vi_bits(local_ray_boxes(&c, q->near, q->far, node, &entry));
            if (lanes && !(lanes & (lanes - 1))) {
                link = node->link[__builtin_ctz(lanes)];
                continue;
            }
            for (int first = count; lanes; lanes &= lanes - 1) {
                int i = __builtin_ctz(lanes), at = count++;
                for (; at > first && stack[at - 1].entry < entry[i]; at--) stack[at] = stack[at - 1];
                stack[at] = (stack_entry){node->link[i], entry[i]};
            }
        }
        if (q->found && !q->out) return;
        while (count > 0 && stack[count - 1].entry > q->far * STRETCH) count--;
        if (count == 0) return;
        link = stack[--count].link;
    }
}

INLINE query query_of(const ray_tree *t, const ray *r, unsigned ignored, ray_hit *out)
{
    return (query){
        t, sub(r->origin, t->top.centre), r->direction, (float)r->near, (float)r->far, ignored, out, false};
}

bool LANES_NAME(ray_search)(const ray_tree *t, const ray *r, unsigned ignored, ray_hit *out)
{
    query q = query_of(t, r, ignored, out);
    descend(&q, NULL, LINK_NODE);
    return q.found;
}

/* Streams ---------------------------------------------------------------------------------------------- */

#define STREAM_STACK 40

typedef struct {
    local_ray local;
    float near, far;
    uint32_t link;    /* that it looks at next */
    uint32_t nearest; /* the packet with its nearest hit; LINK_INSTANCE if that is written out, or LINK_END */
    int count;
    uint32_t links[STREAM_STACK + LANES]; /* LINK_END is at the bottom */
    float entries[STREAM_STACK + LANES];
} stream_ray;

/* The rays that wait for each kind of step. */
typedef struct {
    uint8_t at_node[RAY_STREAM + 1], at_leaf[RAY_STREAM + 1];
} stream_lists;

INLINE vi lanes_from_digits(uint32_t digits) { return vi_splat((int32_t)digits) >> 4 * LANE_NUMBERS; }

/* Pushes the lanes that `from` lists. */
INLINE void push_lanes(stream_ray *s, vf links, vf entries, vi from, unsigned mask)
{
    int count = s->count;
    vf_store(s->links + count, vf_permute(links, from));
    vf_store(s->entries + count, vf_permute(entries, from));
    s->count = count + __builtin_popcount(mask);
}

INLINE void step_at_node(const ray_tree *t, stream_ray *s)
{
    const ray_node *node = &t->top.nodes.items[s->link / 4];
    vf entries;
    vi is_met = local_ray_boxes(&s->local, s->near, s->far, node, &entries),
       order = lanes_from_digits(node->order[s->local.octant]);
    unsigned mask = vi_bits((vi)vf_permute((vf)is_met, order));
    push_lanes(s, vf_load(node->link), entries,
               (vi)vf_permute((vf)order, lanes_from_digits(t->set_lanes[mask])), mask);
}

/* Drops what lies beyond the nearest hit from the top of the stack. */
INLINE void cull_stack(const ray_tree *t, stream_ray *s)
{
    int count = mini(s->count, LANES);
    s->count -= count;
    vf entries = vf_load(s->entries + s->count);
    unsigned mask = vi_bits(entries <= s->far * STRETCH) & ((1u << count) - 1);
    push_lanes(s, vf_load(s->links + s->count), entries, lanes_from_digits(t->set_lanes[mask]), mask);
}

INLINE void step_at_packet(const ray_tree *t, stream_ray *s, unsigned ignored, bool wants_nearest)
{
    const ray_packet *p = &t->top.packets.items[s->link / 4];
    packet_edges e = local_ray_edges(&s->local, p);
    vf distance = local_ray_distances(&s->local, &e).distance;
    vi is_hit = e.is_met & vi_from_bits(p->shown[ignored]) & (distance > s->near) & (distance < s->far);
    if (!wants_nearest) {
        uint32_t any = -(uint32_t)(vi_bits(is_hit) != 0);
        s->nearest ^= (s->nearest ^ s->link) & any, s->count ^= (s->count ^ 1) & (int)any;
        return;
    }
    vf ranks = distance + vf_where(~e.front, vf_splat((float)SCENE_CONTACT));
    float rank = -vf_largest(vf_select(is_hit, -ranks, vf_splat(-INFINITY)))[0];
    uint32_t is_nearer = -(uint32_t)((rank < s->far) | ((rank < INFINITY) & (s->nearest == LINK_END)));
    s->nearest ^= (s->nearest ^ s->link) & is_nearer;
    s->far = minf(rank, s->far);
    cull_stack(t, s);
}

/* Any other link points into the packets too, or harmlessly past them. */
INLINE void prefetch_packet(const ray_tree *t, uint32_t link)
{
    uintptr_t first = (uintptr_t)t->top.packets.items + link / 4 * sizeof(ray_packet);
#pragma GCC unroll 6
    for (size_t offset = 0; offset < sizeof(ray_packet); offset += 64)
        __builtin_prefetch((const void *)(first + offset)); /* NOLINT(performance-no-int-to-ptr) */
}

/* For an instance, and for a node that might not fit on the stack. */
static void step_alone(const ray_tree *t, stream_ray *s, const ray *r, unsigned ignored, ray_hit *out)
{
    ray_hit hit = {.distance = -1};
    query q = query_of(t, r, ignored, out ? &hit : NULL);
    q.far = s->far, q.found = s->nearest != LINK_END;
    descend(&q, NULL, s->link);
    if (out ? hit.distance < 0 : !q.found) return;
    s->far = q.far, s->nearest = LINK_INSTANCE;
    if (out)
        *out = hit;
    else
        s->count = 1;
}

/* Pops a ray's next link, and enters it in the list for that. */
INLINE void queue_next(stream_ray *s, int number, stream_lists *lists, int *nodes, int *leaves)
{
    s->link = s->links[--s->count];
    bool is_node = (s->link % 4 == LINK_NODE) & (s->count <= STREAM_STACK);
    lists->at_node[*nodes] = lists->at_leaf[*leaves] = (uint8_t)number;
    *nodes += is_node, *leaves += !is_node & (s->link != LINK_END);
}

INLINE void run_stream(const ray_tree *t, stream_ray *all, const ray *rays, int count, unsigned ignored,
                       ray_hit *hits)
{
    stream_lists lists, waiting;
    int nodes = count, leaves = 0;
    for (int i = 0; i < count; i++) lists.at_node[i] = (uint8_t)i;
    while (nodes + leaves > 0) {
        int turn = nodes;
        memcpy(waiting.at_node, lists.at_node, RAY_STREAM);
        nodes = 0;
        for (int i = 0; i < turn; i++) step_at_node(t, &all[waiting.at_node[i]]);
        for (int i = 0; i < turn; i++)
            queue_next(&all[waiting.at_node[i]], waiting.at_node[i], &lists, &nodes, &leaves);

        turn = leaves;
        memcpy(waiting.at_leaf, lists.at_leaf, RAY_STREAM);
        leaves = 0;
        for (int i = 0; i < turn; i++) {
            if (i + 2 < turn) prefetch_packet(t, all[waiting.at_leaf[i + 2]].link);
            int k = waiting.at_leaf[i];
            if (all[k].link % 4 == LINK_PACKET)
                step_at_packet(t, &all[k], ignored, hits != NULL);
            else
                step_alone(t, &all[k], &rays[k], ignored, hits ? &hits[k] : NULL);
        }
        for (int i = 0; i < turn; i++)
            queue_next(&all[waiting.at_leaf[i]], waiting.at_leaf[i], &lists, &nodes, &leaves);
    }
}

void LANES_NAME(stream_search)(const ray_tree *t, const ray *rays, int count, unsigned ignored, ray_hit *hits,
                               bool *found)
{
    stream_ray all[RAY_STREAM];
    for (int i = 0; i < count; i++) {
        stream_ray *s = &all[i];
        local_ray_set(&s->local, sub(rays[i].origin, t->top.centre), rays[i].direction);
        s->near = (float)rays[i].near, s->far = (float)rays[i].far;
        s->link = LINK_NODE, s->nearest = s->links[0] = LINK_END, s->entries[0] = -INFINITY, s->count = 1;
    }
    if (hits)
        run_stream(t, all, rays, count, ignored, hits);
    else
        run_stream(t, all, rays, count, ignored, NULL);

    for (int i = 0; i < count; i++) {
        found[i] = all[i].nearest != LINK_END;
        if (!hits || all[i].nearest % 4 != LINK_PACKET) continue;
        query q = query_of(t, &rays[i], ignored, &hits[i]);
        meet_packet(&q, &all[i].local, &t->top.packets.items[all[i].nearest / 4], NULL);
    }
}
