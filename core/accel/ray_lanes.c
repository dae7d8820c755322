/* One ray against eight boxes or eight triangles at a time, nearest box first.
 *
 * The triangle test is that of Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection" (2013): corners
 * are sheared so that the ray is an axis, and two triangles then get exactly opposite values for the edge
 * that they share. */
#include "core/accel/ray_tree.h"

#define STACK 128         /* a tree too deep for this takes another, by recursion */
#define STRETCH 1.000001f /* covers the three roundings in the distance to a box's side */

/* A ray in one level's coordinates. Distances along it are the world's. */
typedef struct {
    float origin[3], per_step[3];
    int entry[3]; /* the side of a box by which it enters */
    int x, y, z;  /* it runs most steeply along axis z */
    float shear_x, shear_y;
} local_ray;

typedef struct {
    const ray_tree *tree;
    dvec3 origin, direction; /* in the top level */
    float near, far;         /* `far` comes closer with each hit */
    unsigned ignored;
    ray_hit *out;
    bool found;
} query;

INLINE local_ray local_ray_of(dvec3 origin, dvec3 direction)
{
    local_ray c = {.origin = {(float)origin.x, (float)origin.y, (float)origin.z}};
    float step[3] = {(float)direction.x, (float)direction.y, (float)direction.z};
    for (int k = 0; k < 3; k++) {
        c.per_step[k] = 1 / (fabsf(step[k]) > 1e-25f ? step[k] : 1e-25f); /* finite, lest 0 times it be NaN */
        c.entry[k] = c.per_step[k] < 0;
        c.z = fabsf(step[k]) > fabsf(step[c.z]) ? k : c.z;
    }
    c.x = (c.z + 1 + c.entry[c.z]) % 3, c.y = 3 - c.x - c.z;
    c.shear_x = step[c.x] * c.per_step[c.z], c.shear_y = step[c.y] * c.per_step[c.z];
    return c;
}

INLINE void meet_packet(query *q, const local_ray *c, const ray_packet *p, const ray_instance *inner)
{
    vf x[3], y[3], z[3];
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        z[k] = p->corner[k][c->z] - c->origin[c->z];
        x[k] = p->corner[k][c->x] - c->origin[c->x] - z[k] * c->shear_x;
        y[k] = p->corner[k][c->y] - c->origin[c->y] - z[k] * c->shear_y;
    }
    vf u = x[2] * y[1] - y[2] * x[1], v = x[0] * y[2] - y[0] * x[2], w = x[1] * y[0] - y[1] * x[0];
    vi front = vf_min(vf_min(u, v), w) >= 0, back = vf_max(vf_max(u, v), w) <= 0;
    unsigned lanes = vi_bits(front ^ back) & p->shown[q->ignored];
    if (!lanes) return;

    vf per_sum = 1 / (u + v + w), distance = (u * z[0] + v * z[1] + w * z[2]) * per_sum * c->per_step[c->z];
    lanes &= vi_bits((distance > q->near) & (distance < q->far));
    if (!q->out) {
        q->found = lanes != 0;
        return;
    }
    for (; lanes; lanes &= lanes - 1) {
        int i = __builtin_ctz(lanes);
        uint32_t instance = inner ? inner->instance : p->instance[i];
        const bool *flips = q->tree->is_flipped ? q->tree->is_flipped[instance] : NULL;
        bool flipped = flips && flips[p->triangle[i]], is_front = (front[i] != 0) != flipped;
        float rank = distance[i] + (is_front ? 0 : (float)SCENE_CONTACT);
        if (q->found && !(rank < q->far)) continue;
        dvec2 at = {v[i] * per_sum[i], w[i] * per_sum[i]};
        unsigned kind = (~p->shown[RAY_SEE_THROUGH] >> i & 1) * RAY_SEE_THROUGH |
                        (~p->shown[RAY_SHADOWLESS] >> i & 1) * RAY_SHADOWLESS;
        *q->out = (ray_hit){
            instance,    p->triangle[i], (p->reversed >> i & 1) != flipped ? (dvec2){at.y, at.x} : at,
            distance[i], is_front,       inner ? inner->kind | kind : kind};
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
