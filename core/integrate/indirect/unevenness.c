/* Rays go in pairs, each pair in one stratum, and the lights are evaluated where they land. */
#include "core/integrate/indirect/unevenness.h"

#include "core/integrate/indirect/gather.h"
#include "core/lights/emitters.h"
#include "core/scene/material.h"

#define PAIRS 24
#define LIT_SURFELS 8
#define BRIGHTEST_LIGHTS 8

/* Of the gathered light: what a guide allows for even where all its rays agree. */
#define LEAST_DEVIATION 0.2

/* Where rays find surfaces and no light. They have missed a small bright patch, or else the light is from
 * emissive surfaces, which is not evaluated. */
#define UNSEEN_UNEVENNESS 2
#define GLOWING_UNEVENNESS 0.5

bool unevenness_meter_open(const radiance_cache *view, const lighting *direct, bool reflects,
                           unevenness_meter *out)
{
    *out = (unevenness_meter){view, reflects,
                              scene_has_emissive(view->scene) ? GLOWING_UNEVENNESS : UNSEEN_UNEVENNESS,
                              .shaders = shaders_create(direct, 1)};
    return out->shaders && light_tree_build(direct->lights, ray_centre(view->rays), &out->lights);
}

void unevenness_meter_close(unevenness_meter *m)
{
    shaders_free(m->shaders, 1);
    light_tree_free(&m->lights);
}

static double direct_at(unevenness_meter *m, dvec3 position, dvec3 normal)
{
    receiver_point at = {position, normal, normal,
                         add(position, scale(normal, ray_clearance(m->view->rays)))};
    shortlist nearby = {0};
    shortlist_move(&nearby, &m->lights, position, 0);
    vec3 lux = {0, 0, 0};
    m->failed |= !shade_points(m->shaders[0], &at, 1, nearby.lights,
                               (size_t)mini(nearby.count, BRIGHTEST_LIGHTS), &lux);
    return brightness(widen(lux));
}

static double darkest_in(unevenness_meter *m, const cluster *c)
{
    const cluster_set *set = m->view->clusters;
    double darkest = INFINITY;
    for (uint32_t i = 0; i < c->count; i += c->count / LIT_SURFELS + 1) {
        const surfel *s = cluster_surfel(set, c, i);
        darkest = mind(darkest, direct_at(m, surfel_place(set->surfels, s), unpack_normal(s->face)));
    }
    return darkest;
}

/* Counts the fronts that are hit. */
static double light_along(unevenness_meter *m, const ray *r, int *fronts)
{
    ray_hit hit;
    if (!ray_cast(m->view->rays, r, RAY_NOT_SOLID, &hit))
        return PI * brightness(sky_radiance(m->view->sky, r->direction));
    if (!hit.front || !m->reflects) return 0;
    ++*fronts;
    const scene *s = m->view->scene;
    surface_point seen = surface_point_at(s, hit.instance, hit.triangle, hit.at);
    dvec3 normal = scale(seen.face, dot(seen.face, r->direction) < 0 ? 1 : -1);
    return direct_at(m, seen.position, normal) *
           brightness(material_albedo(s, hit.instance, hit.triangle, hit.at));
}

double unevenness_at(unevenness_meter *m, const cluster *c)
{
    const surfel *leader = cluster_surfel(m->view->clusters, c, 0);
    dvec3 place = surfel_place(m->view->clusters->surfels, leader), normal = unpack_normal(leader->face);
    affine frame = frame_about(normal);
    sequence numbers = sequence_from(c->seed);
    double level = 0, apart = 0, squares = 0;
    int fronts = 0;
    for (int i = 0; i < PAIRS; i++) {
        dvec2 middle = stratum(i * STRATA / PAIRS, STRATA_SIDE);
        double light[2];
        for (int k = 0; k < 2; k++) {
            dvec3 u = sequence_next(&numbers);
            dvec2 at = add2(middle, scale2((dvec2){u.x - 0.5, u.y - 0.5}, 1.0 / STRATA_SIDE));
            light[k] =
                light_along(m, &(ray){place, affine_vector(&frame, dome_point(at)), 0, INFINITY}, &fronts);
        }
        level += (light[0] + light[1]) / (2 * PAIRS);
        apart += fabs(light[0] - light[1]) / PAIRS,
            squares += (light[0] - light[1]) * (light[0] - light[1]) / (2 * PAIRS);
    }
    double all = level + darkest_in(m, c);
    if (!(all > 0)) return fronts > PAIRS / 2 ? m->unseen : 0;
    /* The mean difference understates rare bright rays, and the root mean square overstates them. */
    return (sqrt(apart * sqrt(squares)) + LEAST_DEVIATION * level) / all;
}
