/* The rays of eight points go through the transmitters' BVH as a packet. They need no order, so each is one
 * walk however many transmitters it meets. Textures are filtered over what a point stands for. */
#include "core/visibility/transmitters/points.h"

#include "core/accel/transmitter_bvh.h"
#include "core/visibility/transmitters/paint.h"
#include "core/visibility/transmitters/passage.h"

#define POINT_SIDE 0.5 /* texels */

typedef struct {
    const beam_scene *geometry;
    vec3 origin; /* in the world: all else counts from here */
    vf3 from, way, per_way;
    vf far;
    vi is_open;
    float side,
        narrowing; /* of the square that a ray stands for, in metres, and its share lost in each metre */
    passage passage;
} shadow_packet;

INLINE vi meets_box(const shadow_packet *r, const box *b)
{
    const float slack = (float)SCENE_CONTACT; /* for the rounding of a flat box */
    vf near = vf_splat(0), far = r->far;
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        float origin = k == 0 ? r->origin.x : k == 1 ? r->origin.y : r->origin.z;
        vf from = k == 0   ? r->from.x
                  : k == 1 ? r->from.y
                           : r->from.z,
           per_way = k == 0   ? r->per_way.x
                     : k == 1 ? r->per_way.y
                              : r->per_way.z;
        vf low = (b->low[k] - origin - slack - from) * per_way,
           high = (b->high[k] - origin + slack - from) * per_way;
        near = vf_max(near, vf_min(low, high)), far = vf_min(far, vf_max(low, high));
    }
    return r->is_open & (near <= far * 1.000001f);
}

/* Of a square of that side in the triangle's plane. */
static float breadth_of(const transmitter_paint *paint, const dvec3 corner[3], double side)
{
    dvec3 first = sub(corner[1], corner[0]), second = sub(corner[2], corner[0]);
    double along = dot(first, second) / dot(first, first),
           up = side / length(sub(second, scale(first, along)));
    return (float)mind(
        material_breadth(&paint->triangle, (dvec2){side / length(first), 0}, (dvec2){-along * up, up}),
        BITMAP_MAX_SIDE);
}

static void meet_transmitter(shadow_packet *r, const bvh_item *leaf)
{
    dvec3 corner[3];
    transmitter_corners(r->geometry->scene, leaf, widen(r->origin), corner);

    /* Each edge gives the weight of the opposite corner. It is worked out from its lesser end, so that two
     * triangles get the same number for an edge that they share, and a ray through it meets just one. */
    vf weights[3];
    vi front = r->is_open, back = front;
    for (int k = 0; k < 3; k++) {
        dvec3 a = corner[(k + 1) % 3], b = corner[(k + 2) % 3];
        bool is_forward = a.x != b.x ? a.x < b.x : a.y != b.y ? a.y < b.y : a.z < b.z;
        vf3 to_end = sub3(splat3(narrow(is_forward ? a : b)), r->from);
        weights[k] = dot3(r->way, cross3(to_end, splat3(narrow(sub(b, a)))));
        vi is_above = is_forward ? weights[k] >= 0 : weights[k] > 0;
        front &= is_above, back &= ~is_above;
    }
    if (!vi_bits(front | back)) return;

    vf3 normal = splat3(narrow(unit(area_normal(corner[0], corner[1], corner[2]))));
    vf distance = dot3(normal, sub3(splat3(narrow(corner[0])), r->from)) / dot3(normal, r->way);
    vi met = (front | back) & (distance > 0) & (distance < r->far);
    if (!vi_bits(met)) return;

    transmitter_paint paint = transmitter_paint_of(r->geometry->scene, leaf->instance, leaf->index);
    float side = r->side * (1 - r->narrowing * distance[__builtin_ctz(vi_bits(met))]);
    vf per_sum = 1 / (weights[0] + weights[1] + weights[2]);
    vf3 share = paint_transmittance(&paint, weights[1] * per_sum, weights[2] * per_sum,
                                    paint.kind == PAINT_UNIFORM ? 0 : breadth_of(&paint, corner, side), met);
    r->is_open &= passage_add(&r->passage, 3, met, &share, distance);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the BVH */
static void walk_node(shadow_packet *r, uint32_t number)
{
    const bvh *t = &r->geometry->transmitters;
    const bvh_item *first = t->items.items + t->nodes.items[number].first;
    unsigned met = 0;
    for (uint32_t i = 0; i < t->nodes.items[number].count; i++)
        met |= (unsigned)(vi_bits(meets_box(r, &first[i].bounds)) != 0) << i;
    for (; met; met &= met - 1) {
        const bvh_item *item = &first[__builtin_ctz(met)];
        if (item->kind == ITEM_NODE)
            walk_node(r, item->index);
        else
            meet_transmitter(r, item);
    }
}

INLINE vf safe_inverse(vf a) { return 1 / vf_select(vf_abs(a) > 1e-20f, a, vf_splat(1e-20f)); }

/* As light_shadow_ray has it, a ray ends before the light's surface. */
INLINE void aim_packet(shadow_packet *r, const binned_beam *set, float clearance)
{
    const light_proxies *proxies = &set->light->proxies;
    vf3 way = splat3(narrow(proxy_way(proxies, (int)set->beam->proxy, widen(r->origin))));
    if (proxies->w > 0) way = sub3(way, r->from);
    r->way = unit3(way);
    r->per_way = (vf3){safe_inverse(r->way.x), safe_inverse(r->way.y), safe_inverse(r->way.z)};
    r->far = vf_splat(INFINITY), r->narrowing = 0;
    if (proxies->w == 0) return;

    light_bounds light = light_bound(set->light->source);
    float squared = (float)(light.radius * light.radius);
    vf3 to_centre = sub3(splat3(narrow(sub(light.centre, widen(r->origin)))), r->from),
        aside = cross3(to_centre, r->way);
    vf distance = dot3(way, r->way),
       entry = dot3(to_centre, r->way) - vf_sqrt(vf_max(squared - dot3(aside, aside), vf_splat(0)));
    r->far = vf_select(dot3(to_centre, to_centre) < squared, distance, vf_min(entry, distance)) - clearance;
    r->narrowing = 1 / vf_largest(vf_where(r->is_open, distance))[0];
}

void LANES_NAME(transmitters_tint_points)(const lighting *l, const bin_ref *ref, const point_block *points,
                                          light_shares *shares)
{
    const beam_scene *w = l->patches->geometry;
    if (w->transmitters.nodes.count == 0) return;
    double texel = l->patches->atlas->texel_size / w->scene->instances.items[ref->bin->instance].texel_scale;
    shadow_packet r = {w, narrow(points->origin), .side = (float)(POINT_SIDE * texel)};
    vf3 shift = splat3(narrow(sub(widen(r.origin), points->origin)));
    shares->is_tinted = true;
    for (int i = 0; i < points->count; i++) {
        passage_clear(&r.passage, 3);
        r.is_open = shares->area[0][i] > 0;
        if (vi_bits(r.is_open)) {
            r.from = sub3(points->starts[i], shift);
            aim_packet(&r, ref->set, (float)ray_clearance(l->rays));
            walk_node(&r, 0);
        }
        shares->tint[0][i] =
            (vf3){passage_share(&r.passage, 0), passage_share(&r.passage, 1), passage_share(&r.passage, 2)};
    }
}
