#include "core/integrate/indirect/point_gather.h"

vec3 gather_at_point(const point_gather *how, const receiver_point *at, uint32_t round)
{
    dvec3 centre = ray_centre(how->view->rays);
    surfel s = {narrow(sub(at->start, centre)), pack_normal(at->face), pack_normal(at->normal), .area = 1};
    const surfel_set surfels = {.rays = how->view->rays, .centre = centre, .surfels = {&s, 1, 0}};
    cluster c = {.count = 1, .centroid = s.position, .size = (float)how->size, .seed = round};
    const cluster_set set = {&surfels, &(uint32_t){0}, .clusters = {&c, 1, 0}};

    vec3 lux = {0, 0, 0};
    if (how->emitters->nodes.count > 0) emissive_cluster(how->emitters, &set, &c, &how->emissive, &lux);
    if (how->rays == 0) return lux;
    return addf(lux, gather_evenly(how->view, &set, &c, how->rays, round, &(guide_histogram){0}).lux);
}
