/* Rays that run side by side search a ray tree together. Its nodes are tested against one box, which moves
 * from around the rays' starts to around their ends. What that meets is tested against each ray, just as
 * ray_lanes.c does it, so the answers are the same. */
#include "core/accel/local_ray.h"

#define GROUPS (RAY_BUNDLE / LANES)

/* Of the largest coordinate. It covers the rounding of the moving box, and STRETCH. */
#define SWEEP_SLACK 2e-6f

/* Along one axis: the places and speeds of the moving box's two sides. Time runs from 0 to 1. */
typedef struct {
    int entry; /* the side of a node's box that it comes to first */
    float leading, per_leading, trailing, per_trailing;
} sweep_axis;

/* Eight of the rays, one in each lane. */
typedef struct {
    vf origin[3], per_step[3], near, far;
} ray_lanes;

/* In one level's coordinates. */
typedef struct {
    const ray_tree *tree;
    const ray_level *level;
    const ray *rays;
    unsigned ignored;
    uint32_t open; /* the rays that have hit nothing yet */
    sweep_axis sweep[3];
    ray_lanes groups[GROUPS];
    local_ray each[RAY_BUNDLE];
} bundle;

/* Each pair is a least and a greatest coordinate. A box whose sides move opposite ways stands still, at its
 * widest. */
static sweep_axis sweep_between(const float start[2], const float end[2], float slack)
{
    float low = end[0] - start[0], high = end[1] - start[1];
    if (minf(low, high) > slack)
        return (sweep_axis){0, start[1] + slack, 1 / high, start[0] - slack, 1 / low};
    if (maxf(low, high) < -slack)
        return (sweep_axis){1, start[0] - slack, 1 / low, start[1] + slack, 1 / high};
    return (sweep_axis){0, maxf(start[1], end[1]) + slack, 1e25f, minf(start[0], end[0]) - slack, 1e25f};
}

INLINE vf point_along(const local_ray *c, dvec3 direction, float distance)
{
    vec3 step = narrow(direction);
    return (vf){c->origin[0] + step.x * distance, c->origin[1] + step.y * distance,
                c->origin[2] + step.z * distance};
}

static void bundle_aim(bundle *b, const ray_instance *inner)
{
    vf low[2] = {vf_splat(INFINITY), vf_splat(INFINITY)}, high[2] = {-low[0], -low[0]};
    const dvec3 half = b->tree->top.half_size;
    for (uint32_t left = b->open; left; left &= left - 1) {
        int i = __builtin_ctz(left), lane = i % LANES;
        ray_lanes *g = &b->groups[i / LANES];
        const ray *r = &b->rays[i];
        dvec3 origin = sub(r->origin, b->tree->top.centre), direction = r->direction;
        double leaves_scene =
            1 + fabs(origin.x) + fabs(origin.y) + fabs(origin.z) + 2 * (half.x + half.y + half.z);
        if (inner)
            origin = affine_point(&inner->to_level, origin),
            direction = affine_vector(&inner->to_level, direction);
        const local_ray *c = &b->each[i];
        local_ray_set(&b->each[i], origin, direction);
        for (int k = 0; k < 3; k++) g->origin[k][lane] = c->origin[k], g->per_step[k][lane] = c->per_step[k];
        g->near[lane] = (float)r->near, g->far[lane] = (float)r->far;
        for (int end = 0; end < 2; end++) {
            vf at = point_along(c, direction, (float)(end ? mind(r->far, leaves_scene) : r->near));
            low[end] = vf_min(low[end], at), high[end] = vf_max(high[end], at);
        }
    }
    float slack =
        SWEEP_SLACK * vf_largest(vf_max(vf_max(high[0], high[1]), -vf_min(low[0], low[1])))[0] + 1e-20f;
    for (int k = 0; k < 3; k++)
        b->sweep[k] =
            sweep_between((float[]){low[0][k], high[0][k]}, (float[]){low[1][k], high[1][k]}, slack);
}

INLINE unsigned swept_boxes(const bundle *b, const ray_node *node)
{
    vf in = vf_splat(0), out = vf_splat(1);
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        const sweep_axis *s = &b->sweep[k];
        in = vf_max(in, (node->side[k][s->entry] - s->leading) * s->per_leading);
        out = vf_min(out, (node->side[k][!s->entry] - s->trailing) * s->per_trailing);
    }
    return vi_bits(in <= out);
}

/* The open rays that pass through one of a node's boxes. */
INLINE uint32_t rays_in_box(const bundle *b, const ray_node *node, int box)
{
    uint32_t found = 0;
    for (int group = 0; group < GROUPS && b->open >> group * LANES; group++) {
        const ray_lanes *g = &b->groups[group];
        vf in = g->near, out = g->far;
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++) {
            vf low = (node->side[k][0][box] - g->origin[k]) * g->per_step[k],
               high = (node->side[k][1][box] - g->origin[k]) * g->per_step[k];
            in = vf_max(in, vf_min(low, high)), out = vf_min(out, vf_max(low, high));
        }
        found |= vi_bits(in <= out * STRETCH) << group * LANES;
    }
    return found & b->open;
}

/* Those of some rays that hit any of a packet's triangles. */
INLINE uint32_t rays_that_hit(const bundle *b, uint32_t rays, const ray_packet *p)
{
    uint32_t found = 0;
    for (packet_hits unused; rays; rays &= rays - 1) {
        int i = __builtin_ctz(rays);
        if (local_ray_hits(&b->each[i], (float)b->rays[i].near, (float)b->rays[i].far, p, b->ignored,
                           &unused))
            found |= 1u << i;
    }
    return found;
}

static uint32_t search_level(const ray_tree *t, const ray_instance *inner, const ray *rays, uint32_t wanted,
                             unsigned ignored);

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the bvh */
static void descend(bundle *b, const ray_node *node)
{
    for (unsigned boxes = swept_boxes(b, node); boxes && b->open; boxes &= boxes - 1) {
        int box = __builtin_ctz(boxes);
        uint32_t link = node->link[box], within = rays_in_box(b, node, box);
        if (!within) continue;
        if (link % 4 == LINK_NODE) {
            descend(b, &b->level->nodes.items[link / 4]);
        } else if (link % 4 == LINK_INSTANCE) {
            const ray_instance *next = &b->tree->instances.items[link / 4];
            if (!(next->kind & b->ignored))
                b->open &= ~search_level(b->tree, next, b->rays, within, b->ignored);
        } else {
            b->open &= ~rays_that_hit(b, within, &b->level->packets.items[link / 4]);
        }
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): once, into an instance */
static uint32_t search_level(const ray_tree *t, const ray_instance *inner, const ray *rays, uint32_t wanted,
                             unsigned ignored)
{
    bundle b;
    b.tree = t, b.level = inner ? inner->level : &t->top, b.rays = rays, b.ignored = ignored, b.open = wanted;
    memset(b.groups, 0, sizeof b.groups);
    bundle_aim(&b, inner);
    descend(&b, b.level->nodes.items);
    return wanted & ~b.open;
}

uint32_t LANES_NAME(bundle_search)(const ray_tree *t, const ray *rays, uint32_t wanted, unsigned ignored)
{
    return search_level(t, NULL, rays, wanted, ignored);
}
