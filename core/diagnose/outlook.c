#include "core/diagnose/outlook.h"

#define CLOSE 0.06   /* metres: too narrow to look into */
#define PARALLEL 0.9 /* the least cosine */
#define LEVEL 0.9    /* the least y of a floor's normal */

enum {
    LAYERS = 6,       /* that a ray is followed through */
    LIGHTS_TRIED = 3, /* at a point: the brightest, were nothing in their way */
    /* How many of these cost as much as a ray. */
    LIGHTS_PASSED_PER_RAY = 128,
    LIGHTS_WEIGHED_PER_RAY = 8,
};

/* Lux on a surface, if all that it saw were like this point. */
static double light_from(const darkness_search *h, const ray_hit *hit)
{
    const scene *s = h->inquiry->scene;
    double lux = 0;
    if (h->inquiry->settings->bounces > 0 && readout_at(h->baked, hit, &lux))
        lux *= brightness(material_albedo(s, hit->instance, hit->triangle, hit->at));
    return lux + PI * brightness(material_emission(s, hit->instance, hit->triangle, hit->at));
}

/* Ground that casts no shadow is still there to be looked at. */
static bool meets_shadowless_front(darkness_search *h, dvec3 from, dvec3 direction)
{
    const inquiry *q = h->inquiry;
    ray r = {from, direction, 2 * ray_clearance(q->rays), INFINITY};
    ray_hit hit;
    h->effort--;
    return ray_cast(q->rays, &r, RAY_SEE_THROUGH, &hit) && is_front(q, &hit) &&
           q->scene->instances.items[hit.instance].role.kind != ROLE_OUTLINE;
}

outlook outlook_from(darkness_search *h, const sheet_points *p, sheet_side side, int rays)
{
    const inquiry *q = h->inquiry;
    const double share = 1.0 / rays;
    outlook o = {0};
    sequence ways = sequence_from(1);
    for (int i = 0; i < rays; i++) {
        const surface_point *from = &p->point[i % p->count];
        dvec3 normal = scale(from->face, side), direction = direction_from(&ways, normal);
        ray_hit hit;
        if (!search_along(h, from->position, normal, direction, &hit)) {
            o.escapes += share, o.clear += share;
            o.fronts += share * (side == SHEET_FRONT && meets_shadowless_front(h, from->position, direction));
            o.lux += share * PI * brightness(sky_radiance(q->sky, direction));
            continue;
        }
        bool is_own =
            hit.instance == p->instance && p->sheet_of[hit.triangle] == p->sheet_of[p->on[0].triangle];
        o.own += share * is_own, o.close += share * (hit.distance < CLOSE);
        o.clear += share * (hit.distance > h->viewing_distance);
        o.mean_distance += share * hit.distance, o.farthest = maxd(o.farthest, hit.distance);
        if (!is_front(q, &hit)) {
            o.backs += share;
            continue;
        }
        o.fronts += share, o.lux += share * light_from(h, &hit);
        if (is_own) continue;
        dvec3 face = place_of(q->scene, &hit).face;
        o.room +=
            share * (fabs(dot(face, normal)) < PARALLEL || hit.distance * dot(direction, normal) > HEADROOM);
        o.props += share * (face.y < LEVEL);
    }
    if (o.mean_distance > 0) o.mean_distance /= 1 - o.escapes;
    return o;
}

double share_into_rooms(darkness_search *h, const sheet_points *p)
{
    const inquiry *q = h->inquiry;
    sequence ways = sequence_from(1);
    int count = 0;
    for (const surface_point *from = p->point; from < p->point + p->count; from++) {
        ray r = {from->position, direction_from(&ways, from->face), ray_clearance(q->rays), INFINITY};
        ray_hit hit;
        for (int i = 0; i < LAYERS && ray_cast(q->rays, &r, RAY_NOT_SOLID, &hit); i++) {
            h->effort--, r.near = ray_beyond(q->rays, &hit);
            if (!is_front(q, &hit)) continue;
            count += i > 0 && place_of(q->scene, &hit).face.y < LEVEL;
            break;
        }
    }
    return (double)count / p->count;
}

shine shine_on(darkness_search *h, const surface_point *p, sheet_side side, double reach, bool from_distance)
{
    const inquiry *q = h->inquiry;
    dvec3 normal = scale(p->face, side);
    shine best[LIGHTS_TRIED] = {{0}};
    h->effort -= (double)q->lights->count / LIGHTS_PASSED_PER_RAY;
    for (size_t i = 0; i < q->lights->count; i++) {
        const light_source *l = &q->lights->items[i];
        light_bounds b = light_bound(l);
        dvec3 way = light_way(&b, p->position);
        bool is_near = is_distant(l) ? from_distance : dot(way, way) < reach * reach;
        if (!is_near || l->casts_no_shadow || dot(normal, way) <= SCENE_CONTACT ||
            !light_may_reach(l, p->position, 0))
            continue;
        h->effort -= 1.0 / LIGHTS_WEIGHED_PER_RAY;
        shine next = {brightness(l->color) * light_irradiance(l, p->position, normal), l};
        for (int k = 0; next.lux > 0 && k < LIGHTS_TRIED; k++) {
            shine held = best[k];
            if (next.lux > held.lux) best[k] = next, next = held;
        }
    }
    for (int k = 0; k < LIGHTS_TRIED && best[k].light; k++, h->effort--)
        if (sees_light(q, p->position, normal, best[k].light)) return best[k];
    return (shine){0};
}
