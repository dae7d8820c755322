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

void rays_to_proxy(const ray_tree *rays, const binned_beam *set, const point_block *points,
                   light_shares *shares)
{
    const light_proxies *proxies = &set->light->proxies;
    int proxy = (int)set->beam->proxy;
    double clearance = ray_clearance(rays);
    shares->is_tinted = set->has_transmitters;
    for (int i = 0; i < points->count; i++) {
        vf *area = &shares->area[0][i];
        if (shares->is_tinted) shares->tint[0][i] = (vf3){0};
        for (unsigned lanes = vi_bits(*area > 0); lanes; lanes &= lanes - 1) {
            int lane = __builtin_ctz(lanes);
            dvec3 from = start_of(points, i, lane), normal = widen(vf3_lane(&points->faces[i], lane));
            dvec3 on_face = sub(from, scale(normal, clearance));
            ray r = light_shadow_ray(set->light->source, from, proxy_way(proxies, proxy, from), clearance);
            if (!proxy_faces(proxies, proxy, on_face, normal) ||
                (!shares->is_tinted && ray_blocked(rays, &r, RAY_NOT_SOLID))) {
                (*area)[lane] = 0;
                continue;
            }
            if (shares->is_tinted)
                vf3_set_lane(&shares->tint[0][i], lane, narrow(ray_transmittance(rays, &r)));
            if (proxies->count > 1) (*area)[lane] /= (float)proxies_facing(proxies, on_face, normal);
        }
    }
}
