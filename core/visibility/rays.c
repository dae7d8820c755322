#include "core/visibility/rays.h"

static dvec3 transmittance(const ray_tree *rays, const light_source *light, dvec3 from, dvec3 way)
{
    ray r = light_shadow_ray(light, from, way, ray_clearance(rays));
    return ray_transmittance(rays, &r);
}

dvec3 rays_share(const ray_tree *rays, const light_source *light, dvec3 from, dvec3 face_normal, dvec3 normal)
{
    dvec3 sum = {0, 0, 0};
    double total = 0;
    for (int i = 0; i < (light->radius > 0 ? LIGHT_SAMPLES : 1); i++) {
        dvec3 way = light_way_to_sample(light, from, i);
        double weight = dot(unit(way), normal);
        if (weight <= 0 || dot(way, face_normal) <= 0) continue;
        sum = add(sum, scale(transmittance(rays, light, from, way), weight)), total += weight;
    }
    if (total > 0 || light->radius == 0) return total > 0 ? scale(sum, 1 / total) : sum;

    /* A light that has all but set may still show its top. */
    dvec3 way = light_way_to_top(light, from, face_normal);
    return dot(way, face_normal) > 0 ? transmittance(rays, light, from, way) : sum;
}

static dvec3 start_of(const point_block *points, int pack, int lane)
{
    return add(points->origin, widen(vf3_lane(&points->starts[pack], lane)));
}

static dvec3 position_of(const point_block *points, int pack, int lane)
{
    const sample *at = &points->samples[pack];
    return add(points->origin, (dvec3){at->x[lane], at->y[lane], points->heights[pack][lane]});
}

void rays_to_light(const ray_tree *rays, const light_source *light, const point_block *points,
                   light_shares *shares)
{
    shares->is_tinted = true;
    for (int i = 0; i < points->count; i++) {
        shares->tint[0][i] = (vf3){0};
        for (unsigned lanes = vi_bits(shares->area[0][i] > 0); lanes; lanes &= lanes - 1) {
            int lane = __builtin_ctz(lanes);
            dvec3 from = start_of(points, i, lane);
            if (!light_may_reach(light, from, length(sub(from, position_of(points, i, lane))))) continue;
            dvec3 share = rays_share(rays, light, from, widen(vf3_lane(&points->faces[i], lane)),
                                     widen(vf3_lane(&points->normals[i], lane)));
            vf3_set_lane(&shares->tint[0][i], lane, narrow(share));
        }
    }
}

/* Shadow rays that wait to be cast as a bundle. */
typedef struct {
    int count;
    ray rays[RAY_BUNDLE];
    int points[RAY_BUNDLE]; /* pack * LANES + lane */
} waiting_rays;

static void cast_waiting(const ray_tree *rays, waiting_rays *w, vf *areas)
{
    for (uint32_t blocked = ray_bundle_blocked(rays, w->rays, w->count, RAY_NOT_SOLID); blocked;
         blocked &= blocked - 1) {
        int point = w->points[__builtin_ctz(blocked)];
        areas[point / LANES][point % LANES] = 0;
    }
    w->count = 0;
}

void rays_to_proxy(const ray_tree *rays, const binned_beam *set, const point_block *points,
                   light_shares *shares)
{
    const light_proxies *proxies = &set->light->proxies;
    int proxy = (int)set->beam->proxy;
    double clearance = ray_clearance(rays);
    waiting_rays waiting;
    waiting.count = 0;
    for (int i = 0; i < points->count; i++) {
        vf *area = &shares->area[0][i];
        for (unsigned lanes = vi_bits(*area > 0); lanes; lanes &= lanes - 1) {
            int lane = __builtin_ctz(lanes);
            dvec3 from = start_of(points, i, lane), normal = widen(vf3_lane(&points->faces[i], lane));
            dvec3 on_face = sub(from, scale(normal, clearance));
            if (!proxy_faces(proxies, proxy, on_face, normal)) {
                (*area)[lane] = 0;
                continue;
            }
            if (proxies->count > 1) (*area)[lane] /= (float)proxies_facing(proxies, on_face, normal);
            ray r = light_shadow_ray(set->light->source, from, proxy_way(proxies, proxy, from), clearance);
            waiting.rays[waiting.count] = r, waiting.points[waiting.count] = i * LANES + lane;
            if (++waiting.count == RAY_BUNDLE) cast_waiting(rays, &waiting, shares->area[0]);
        }
    }
    cast_waiting(rays, &waiting, shares->area[0]);
}
