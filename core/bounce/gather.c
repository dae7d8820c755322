/* One cluster's glimpse may well miss a small window or a patch of sun, but among those of its neighbours
 * some will not. So the rays are shared among the strata by how much each varies over the neighbourhood,
 * which is Neyman's allocation. The glimpses only steer: no ray of theirs counts, so the mean is unbiased. */
#include "core/bounce/gather.h"

#include "core/bounce/sampling.h"

#define FAR_LINKS 4 /* of each neighbour's links, the last few widen the neighbourhood */
#define FAR_WEIGHT 0.3f
#define FULL_CLUSTER 16 /* spots: a smaller cluster is allowed fewer rays */

typedef struct {
    int rays[STRATA];
    double variance; /* foreseen, of the result's brightness */
} plan;

/* Rays leave from all the cluster's spots in turn, so that the result is the mean over it. */
static reading gather(const scenery *view, const cluster_set *set, const cluster *c, const plan *p,
                      uint32_t round, glimpse *out)
{
    const spot *last = cluster_spot(set, c, 0);
    sequence numbers = sequence_start(last, round);
    affine frame = frame_about(heading_vector(last->normal));
    dvec3 total = {0, 0, 0};
    double largest = 0; /* that one ray gave: no result is surer than that */
    double squares = 0;
    for (int s = 0; s < STRATA; s++) {
        dvec3 sum = {0, 0, 0};
        double weight = 1.0 / p->rays[s];
        int column = s % STRATA_SIDE, row = s / STRATA_SIDE;
        for (int i = 0; i < p->rays[s]; i++) {
            dvec3 u = sequence_next(&numbers);
            const spot *from = cluster_spot(set, c, (uint32_t)(u.z * c->count));
            if (!same_heading(from->normal, last->normal)) frame = frame_about(heading_vector(from->normal));
            last = from;
            dvec3 direction = affine_vector(
                &frame, dome_point(scale2((dvec2){column + u.x, row + u.y}, 1.0 / STRATA_SIDE)));
            if (dot(direction, heading_vector(from->face)) <= 0) continue;
            dvec3 lux = scale(scenery_look(view, spot_place(set->spots, from), direction), weight);
            largest = maxd(largest, brightness(lux));
            squares += brightness(lux) * brightness(lux);
            sum = add(sum, lux);
        }
        out->brightness[s] = (float)brightness(sum);
        total = add(total, sum);
    }
    /* In a crevice neighbours differ far more than noise explains, so there the rays speak for themselves. */
    double noise = last->sheltered ? mind(sqrt(p->variance), sqrt(squares) / STRATA) : sqrt(p->variance);
    return (reading){narrow(scale(total, 1.0 / STRATA)), (float)maxd(noise, largest / STRATA)};
}

reading gather_evenly(const scenery *view, const cluster_set *set, const cluster *c, int rays, uint32_t round,
                      glimpse *out)
{
    plan p = {.variance = 0};
    for (int s = 0; s < STRATA; s++) p.rays[s] = rays;
    return gather(view, set, c, &p, 2 + round, out);
}

typedef struct {
    double weight, sum[STRATA], squares[STRATA];
} tally;

static void tally_add(tally *t, const glimpse *g, double weight)
{
    t->weight += weight;
    for (int s = 0; s < STRATA; s++) {
        double weighted = weight * g->brightness[s];
        t->sum[s] += weighted;
        t->squares[s] += weighted * g->brightness[s];
    }
}

static void tally_neighbourhood(tally *t, const cluster_set *set, const cluster *c, const glimpse *glimpses)
{
    tally_add(t, &glimpses[c - set->clusters.items], 1);
    for (uint32_t i = 0; i < c->link_count; i++) {
        const cluster *next = &set->clusters.items[c->links[i]];
        tally_add(t, &glimpses[c->links[i]], 1);
        if (i + 2 * FAR_LINKS < c->link_count) continue;
        for (uint32_t k = next->link_count > FAR_LINKS ? next->link_count - FAR_LINKS : 0;
             k < next->link_count; k++)
            tally_add(t, &glimpses[next->links[k]], FAR_WEIGHT);
    }
}

/* The standard deviation of one ray in each stratum. Returns the neighbourhood's brightness. */
static double foresee(const tally *t, int glimpse_rays, double deviation[STRATA])
{
    double level = 0, own[STRATA];
    for (int s = 0; s < STRATA; s++) level += t->sum[s] / (t->weight * STRATA);
    for (int s = 0; s < STRATA; s++) {
        double mean = t->sum[s] / t->weight, variance = maxd(t->squares[s] / t->weight - mean * mean, 0);
        /* A few glimpses that agree prove little, so one more is assumed that does not. */
        own[s] = sqrt(glimpse_rays * variance + (mean * mean + level * level) / (2 * t->weight));
    }
    /* What was seen in one stratum may reach into the next, where it was missed. */
    for (int s = 0; s < STRATA; s++) {
        int column = s % STRATA_SIDE;
        double beside = maxd(maxd(own[s - (column > 0)], own[s + (column < STRATA_SIDE - 1)]),
                             maxd(own[s < STRATA_SIDE ? s : s - STRATA_SIDE],
                                  own[s + STRATA_SIDE < STRATA ? s + STRATA_SIDE : s]));
        deviation[s] = maxd(own[s], beside / 4);
    }
    return level;
}

reading gather_guided(const scenery *view, const cluster_set *set, const cluster *c, const glimpse *glimpses,
                      double direct, const gather_effort *effort)
{
    tally t = {0};
    tally_neighbourhood(&t, set, c, glimpses);
    double deviation[STRATA],
        sum = 0, allowed = effort->tolerance * (direct + foresee(&t, effort->glimpse_rays, deviation));
    for (int s = 0; s < STRATA; s++) sum += deviation[s];

    double share = mind((double)c->count / FULL_CLUSTER, 1), ratio = sum > 0 ? sum / (STRATA * allowed) : 0;
    double rays = mind(ratio * ratio, effort->most_rays) * sqrt(share);
    plan p = {.variance = 0};
    for (int s = 0; s < STRATA; s++) {
        p.rays[s] = sum > 0 ? maxi((int)(rays * deviation[s] / sum + 0.5), 1) : 1;
        p.variance += deviation[s] * deviation[s] / (p.rays[s] * STRATA * STRATA);
    }
    glimpse unused;
    return gather(view, set, c, &p, 1, &unused);
}
