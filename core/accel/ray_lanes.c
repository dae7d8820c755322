/* One ray against eight boxes or eight triangles at a time, nearest box first. */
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
            h.distance[i], is_front,       inner ? inner->kind | kind : kind};
        q->far = minf(q->far, rank);
        q->found = true;
    }
}

/* A bit for each of the node's boxes that the ray passes through. */
INLINE unsigned meet_boxes(const query *q, const local_ray *c, const ray_node *node, vf *entry)
{
    vf in = vf_splat(q->near), out = vf_splat(q->far);
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        in = vf_max(in, (node->side[k][c->entry[k]] - c->origin[k]) * c->per_step[k]);
        out = vf_min(out, (node->side[k][!c->entry[k]] - c->origin[k]) * c->per_step[k]);
    }
    *entry = in;
    return vi_bits(in <= out * STRETCH);
}

typedef struct {
    uint32_t link;
    float entry;
} stack_entry;

/* NOLINTNEXTLINE(misc-no-recursion): once into an instance, and again for each STACK boxes left waiting */
static void descend(query *q, const ray_instance *inner, uint32_t link)
{
    const ray_level *level = inner ? inner->level : &q->tree->top;
    const local_ray c = inner ? local_ray_of(affine_point(&inner->to_level, q->origin),
                                             affine_vector(&inner->to_level, q->direction))
                              : local_ray_of(q->origin, q->direction);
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
            unsigned lanes = meet_boxes(q, &c, node, &entry);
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

bool LANES_NAME(ray_search)(const ray_tree *t, const ray *r, unsigned ignored, ray_hit *out)
{
    query q = {t,    sub(r->origin, t->top.centre), r->direction, (float)r->near, (float)r->far, ignored, out,
               false};
    descend(&q, NULL, LINK_NODE);
    return q.found;
}
