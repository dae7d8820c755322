

#include "core/accel/ray_tree.h"

/* The slab in one level's coordinates: its bounds, and the heights of its two large sides. */
typedef struct {
    float low[3], high[3], normal[3];
    float bottom, top;
    float least; /* size */
} slab_bounds;

typedef struct {
    const ray_tree *tree;
    affine slab; /* in the top level */
    double least;
    unsigned ignored;
    slab_visitor *visit;
    void *context;
} slab_query;

static slab_bounds slab_bounds_of(const affine *slab, double least)
{
    dvec3 reach = {fabs(slab->x.x) + fabs(slab->y.x) + fabs(slab->z.x),
                   fabs(slab->x.y) + fabs(slab->y.y) + fabs(slab->z.y),
                   fabs(slab->x.z) + fabs(slab->y.z) + fabs(slab->z.z)};
    dvec3 normal = unit(cross(slab->x, slab->y));
    double middle = dot(normal, slab->origin), half = fabs(dot(normal, slab->z));
    vec3 low = narrow(sub(slab->origin, reach)), high = narrow(add(slab->origin, reach)), n = narrow(normal);
    return (slab_bounds){{low.x, low.y, low.z},  {high.x, high.y, high.z}, {n.x, n.y, n.z},
                         (float)(middle - half), (float)(middle + half),   (float)least};
}

static unsigned boxes_in(const slab_bounds *e, const ray_node *node)
{
    vf apart = vf_splat(0), lowest = apart, highest = apart, size = apart;
    for (int k = 0; k < 3; k++) {
        const vf *side = node->side[k];
        apart = vf_max(apart, vf_max(side[0] - e->high[k], e->low[k] - side[1]));
        size += side[1] - side[0];
        lowest += side[e->normal[k] < 0] * e->normal[k];
        highest += side[e->normal[k] >= 0] * e->normal[k];
    }
    return vi_bits((apart <= 0) & (lowest <= e->top) & (highest >= e->bottom) & (size >= e->least));
}

static unsigned triangles_in(const slab_bounds *e, const ray_packet *p)
{
    vf apart = vf_splat(0), size = apart, height[3] = {apart, apart, apart};
    for (int k = 0; k < 3; k++) {
        vf a = p->corner[0][k], b = p->corner[1][k], c = p->corner[2][k];
        vf low = vf_min(vf_min(a, b), c), high = vf_max(vf_max(a, b), c);
        apart = vf_max(apart, vf_max(low - e->high[k], e->low[k] - high));
        size += high - low;
        height[0] += a * e->normal[k], height[1] += b * e->normal[k], height[2] += c * e->normal[k];
    }
    return vi_bits((apart <= 0) & (size >= e->least) &
                   (vf_min(vf_min(height[0], height[1]), height[2]) <= e->top) &
                   (vf_max(vf_max(height[0], height[1]), height[2]) >= e->bottom));
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the bvh */
static bool descend(const slab_query *s, const ray_instance *inner, const slab_bounds *e, uint32_t link)
{
    const ray_level *level = inner ? inner->level : &s->tree->top;
    if (link % 4 == LINK_INSTANCE) {
        const ray_instance *next = &s->tree->instances.items[link / 4];
        affine slab = affine_compose(&next->to_level, &s->slab);
        slab_bounds within = slab_bounds_of(&slab, s->least * length(slab.z) / length(s->slab.z));
        return (next->kind & s->ignored) || descend(s, next, &within, LINK_NODE);
    }
    if (link % 4 == LINK_PACKET) {
        const ray_packet *p = &level->packets.items[link / 4];
        for (unsigned lanes = triangles_in(e, p) & p->shown[s->ignored]; lanes; lanes &= lanes - 1) {
            int i = __builtin_ctz(lanes);
            if (!s->visit(s->context, inner ? inner->instance : p->instance[i], p->triangle[i])) return false;
        }
        return true;
    }
    const ray_node *node = &level->nodes.items[link / 4];
    for (unsigned lanes = boxes_in(e, node); lanes; lanes &= lanes - 1)
        if (!descend(s, inner, e, node->link[__builtin_ctz(lanes)])) return false;
    return true;
}

bool LANES_NAME(slab_kernel)(const ray_tree *t, const affine *slab, double least, unsigned ignored,
                             slab_visitor *visit, void *context)
{
    slab_query s = {t, *slab, least, ignored, visit, context};
    s.slab.origin = sub(slab->origin, t->top.centre);
    slab_bounds e = slab_bounds_of(&s.slab, least);
    return descend(&s, NULL, &e, LINK_NODE);
}
