/* A weighted least-squares fit of a plane. A neighbour's estimate misses the plane by its noise, and by the
 * light's roughness times its distance squared, and it is weighted by the inverse of that variance. Noise is
 * judged from the whole neighbourhood, so a cluster that by chance found no light counts no more than one
 * that did. */
#include "core/integrate/indirect/smooth.h"

#define MOST_FITTED 32
#define EDGE 2.5        /* deviations of the noise */
#define USUAL_SLOPE 0.3 /* of the light, over a cluster's extent */

typedef struct {
    const cluster *cluster;
    const estimate *estimate;
    double nearness; /* from 1 for the cluster itself, to 0 at the reach of links */
    dvec3 offset;    /* in the cluster's own extents */
    dvec3 lux;       /* with the cluster's own normal */
    double weight;
} fit_point;

static double squared(double x) { return x * x; }

static double noise_squared(const estimate *e) { return squared(e->deviation) / e->rays; }

static dvec3 over(vec3 a, vec3 b) { return (dvec3){a.x / b.x, a.y / b.y, a.z / b.z}; }

static int list_points(const cluster_set *set, const cluster_graph *links, const estimate *estimates,
                       uint32_t number, fit_point *out)
{
    const cluster *c = &set->clusters.items[number];
    number_span linked = links->of[number];
    out[0] = (fit_point){.cluster = c, .estimate = &estimates[number], .nearness = 1};
    int count = 1;
    for (uint32_t i = 0; i < linked.count && count < MOST_FITTED; i++) {
        const cluster *other = &set->clusters.items[linked.items[i]];
        double apart = cluster_separation_squared(c, other) / (LINK_REACH * LINK_REACH);
        out[count++] = (fit_point){.cluster = other,
                                   .estimate = &estimates[linked.items[i]],
                                   .nearness = 1 - apart * apart,
                                   .offset = over(subf(other->centre, c->centre), cluster_reach(c))};
    }
    return count;
}

/* The neighbourhood's rays, taken together. */
static estimate pool_rays(const fit_point *points, int count)
{
    dvec3 lux = {0, 0, 0}, turn = lux;
    double rays = 0, variance = 0;
    for (const fit_point *p = points; p < points + count; p++) {
        double weight = p->nearness * p->estimate->rays;
        lux = add(lux, scale(widen(p->estimate->lux), weight));
        turn = add(turn, scale(widen(p->estimate->turn), weight));
        rays += weight, variance += weight * squared(p->estimate->deviation);
    }
    return (estimate){narrow(scale(lux, 1 / rays)), (float)rays, narrow(scale(turn, 1 / rays)),
                      (float)sqrt(variance / rays), 0};
}

static void weigh_points(fit_point *points, int count, const estimate *all, vec3 turn)
{
    const estimate *own = points->estimate;
    double least = squared(1e-3 * brightnessf(all->lux));
    for (fit_point *p = points; p < points + count; p++) {
        const estimate *e = p->estimate;
        p->lux = scale(widen(e->lux),
                       maxd(1 + dotf(turn, subf(points->cluster->normal, p->cluster->normal)), 0.25));
        /* A difference that noise cannot explain is an edge. */
        double edge = maxd(fabs(brightness(p->lux) - brightnessf(own->lux)) -
                               EDGE * sqrt(noise_squared(own) + noise_squared(e)),
                           0);
        double distance = dot(p->offset, p->offset) / 4,
               miss = squared(own->roughness * distance) + squared(edge) + least;
        p->weight = p->nearness /
                    (squared(all->deviation) / e->rays + miss + (p > points) * squared(e->roughness / 2));
    }
}

trend smooth_fit(const cluster_set *set, const cluster_graph *links, const estimate *estimates,
                 uint32_t number)
{
    fit_point points[MOST_FITTED];
    int count = list_points(set, links, estimates, number, points);
    estimate all = pool_rays(points, count);
    if (!(brightnessf(all.lux) > 0)) return (trend){0};
    trend out = {.turn = scalef(all.turn, 1 / brightnessf(all.lux))};
    weigh_points(points, count, &all, turn_along_surface(out.turn, points->cluster->normal));

    double total = 0;
    dvec3 middle = {0, 0, 0}, mean = middle;
    for (const fit_point *p = points; p < points + count; p++) {
        total += p->weight;
        middle = add(middle, scale(p->offset, p->weight)), mean = add(mean, scale(p->lux, p->weight));
    }
    middle = scale(middle, 1 / total), mean = scale(mean, 1 / total);

    /* The ridge holds a slope at 0 unless the points bear it out. */
    double ridge = 1 / (total * squared(USUAL_SLOPE * brightnessf(all.lux))) + 1e-3;
    affine spread = {{ridge, 0, 0}, {0, ridge, 0}, {0, 0, ridge}, {0, 0, 0}};
    dvec3 leaning[3] = {{0, 0, 0}};
    for (const fit_point *p = points; p < points + count; p++) {
        dvec3 offset = sub(p->offset, middle), weighted = scale(offset, p->weight / total),
              lux = sub(p->lux, mean);
        spread.x = add(spread.x, scale(weighted, offset.x)),
        leaning[0] = add(leaning[0], scale(weighted, lux.x));
        spread.y = add(spread.y, scale(weighted, offset.y)),
        leaning[1] = add(leaning[1], scale(weighted, lux.y));
        spread.z = add(spread.z, scale(weighted, offset.z)),
        leaning[2] = add(leaning[2], scale(weighted, lux.z));
    }
    const dvec3 inverse[] = {cross(spread.y, spread.z), cross(spread.z, spread.x), cross(spread.x, spread.y)};
    double rise[3];
    for (int k = 0; k < 3; k++) {
        dvec3 slope = scale(in_axes(inverse, leaning[k]), 1 / affine_determinant(&spread));
        rise[k] = dot(slope, middle);
        out.slope[k] = narrow(over(narrow(slope), cluster_reach(points->cluster)));
    }
    out.lux = narrow(mostd(sub(mean, (dvec3){rise[0], rise[1], rise[2]}), scale(mean, 0.25)));
    return out;
}
