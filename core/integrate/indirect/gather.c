/* One cluster's guide histogram may well miss a small window or a patch of sun, but among those of its
 * neighbours some will not. So the rays are shared among the strata by how much each varies over the
 * neighbourhood, which is Neyman's allocation. The guide histograms only steer: no ray of theirs counts, so
 * the mean is unbiased. */
#include "core/integrate/indirect/gather.h"

#include "core/base/sampling.h"

#include <string.h>

#define FAR_LINKS 4 /* of each neighbour's links, the last few widen the neighbourhood */
#define FAR_WEIGHT 0.3f

/* In surfels. A larger one gets more rays, since its noise would be a larger blotch. */
#define USUAL_CLUSTER 16

#define BRIGHTEST 1e18f /* that a guide histogram holds, so that sums of squares fit a float */

/* On a tight curve clusters are small, and have few neighbours to share their noise with. Among no more than
 * these they get the rays of a usual one, and among more, their part of as many. */
#define FEW_CLUSTERS 8192

/* Strata come in blocks of two by two, and a block that is worth under four rays is sampled as a whole. */
enum { BLOCKS = STRATA / 4 };

static int stratum_of(int block, int quarter)
{
    return (block / (STRATA_SIDE / 2) * 2 + quarter / 2) * STRATA_SIDE + block % (STRATA_SIDE / 2) * 2 +
           quarter % 2;
}

/* One cluster's rays, cast a batch at a time. They leave from all its surfels in turn, so that the result is
 * the mean over it. */
typedef struct {
    const radiance_cache *view;
    const cluster_set *set;
    const cluster *cluster;
    uint32_t purpose;
    packed_normal normal; /* that `frame` is about */
    affine frame;

    int count;
    ray rays[RADIANCE_BATCH];
    struct {
        int stratum;
        double weight;
    } counts_for[RADIANCE_BATCH];

    dvec3 total;
    double largest, squares; /* of what single rays added to its brightness */
    float seen[STRATA];      /* the sum of each stratum's rays' brightness, */
    int looks[STRATA];       /* and their number */
} ray_batch;

static void look_begin(ray_batch *l, const radiance_cache *view, const cluster_set *set, const cluster *c,
                       uint32_t purpose)
{
    const surfel *leader = cluster_surfel(set, c, 0);
    l->view = view, l->set = set, l->cluster = c, l->purpose = purpose;
    l->normal = leader->normal, l->frame = frame_about(unpack_normal(leader->normal));
    l->count = 0, l->total = (dvec3){0, 0, 0}, l->largest = l->squares = 0;
    memset(l->seen, 0, sizeof l->seen);
    memset(l->looks, 0, sizeof l->looks);
}

static void cast_batch(ray_batch *l)
{
    dvec3 lux[RADIANCE_BATCH];
    radiance_cache_look(l->view, l->rays, l->count, lux);
    for (int i = 0; i < l->count; i++) {
        double added = brightness(lux[i]) * l->counts_for[i].weight;
        l->total = add(l->total, scale(lux[i], l->counts_for[i].weight));
        l->largest = maxd(l->largest, added), l->squares += added * added;
        l->seen[l->counts_for[i].stratum] += (float)brightness(lux[i]);
    }
    l->count = 0;
}

/* Spreads rays over a square of strata, `side` across, that starts at `first`. Asking for more leaves the
 * first ones as they were, so a small change in the light makes a small change in the noise. */
static void look_into(ray_batch *l, int first, int side, int rays)
{
    const cluster_set *set = l->set;
    double weight = (double)(side * side) / (STRATA * rays);
    sequence numbers =
        sequence_from(scramble(l->cluster->seed) + (uint64_t)l->purpose * STRATA + (uint64_t)first);
    for (int i = 0; i < rays; i++) {
        dvec3 u = sequence_next(&numbers);
        const surfel *from = cluster_surfel(set, l->cluster, (uint32_t)(u.z * l->cluster->count));
        if (!same_normal(from->normal, l->normal))
            l->normal = from->normal, l->frame = frame_about(unpack_normal(from->normal));
        int row = first / STRATA_SIDE;
        dvec2 at = {first % STRATA_SIDE + side * u.x, row + side * u.y};
        int stratum = (int)at.y * STRATA_SIDE + (int)at.x;
        l->looks[stratum]++;
        dvec3 direction = affine_vector(&l->frame, dome_point(scale2(at, 1.0 / STRATA_SIDE)));
        if (dot(direction, unpack_normal(from->face)) <= 0) continue;
        l->rays[l->count] = (ray){surfel_place(set->surfels, from), direction, 0, INFINITY};
        l->counts_for[l->count].stratum = stratum, l->counts_for[l->count].weight = weight;
        if (++l->count == RADIANCE_BATCH) cast_batch(l);
    }
}

typedef union {
    float value;
    uint32_t bits;
} single;

static bool is_small(const cluster *c) { return c->count <= USUAL_CLUSTER; }

int gather_even_rays(const cluster *c) { return is_small(c) ? BLOCKS : STRATA; }

estimate gather_evenly(const radiance_cache *view, const cluster_set *set, const cluster *c, int rays,
                       uint32_t round, guide_histogram *out)
{
    ray_batch l;
    look_begin(&l, view, set, c, 2 + round);
    for (int block = 0; block < BLOCKS; block++)
        for (int quarter = 0; quarter < (is_small(c) ? 1 : 4); quarter++)
            look_into(&l, stratum_of(block, quarter), is_small(c) ? 2 : 1, rays);
    cast_batch(&l);
    for (int s = 0; s < STRATA; s++) {
        single mean = {minf(l.seen[s] / (float)maxi(l.looks[s], 1), BRIGHTEST)};
        out->brightness[s] = l.looks[s] ? (uint16_t)(mean.bits >> 16) : UNSEEN;
    }
    return (estimate){narrow(l.total), (float)sqrt(l.squares), 0};
}

typedef struct {
    float weight[STRATA], sum[STRATA], squares[STRATA];
} strata_sums;

/* Without a branch, so that the compiler can take several strata at once. */
static void strata_add(strata_sums *restrict t, const guide_histogram *g, float weight)
{
    for (int s = 0; s < STRATA; s++) {
        uint32_t seen = g->brightness[s] == UNSEEN ? 0 : UINT32_MAX;
        float value = (single){.bits = (uint32_t)g->brightness[s] << 16 & seen}.value;
        t->weight[s] += (single){.bits = (single){weight}.bits & seen}.value;
        t->sum[s] += weight * value;
        t->squares[s] += weight * value * value;
    }
}

static void sum_neighbourhood(strata_sums *t, const cluster_set *set, const cluster *c,
                              const guide_histogram *guides)
{
    strata_add(t, &guides[c - set->clusters.items], 1);
    for (uint32_t i = 0; i < c->link_count; i++) {
        const cluster *next = &set->clusters.items[c->links[i]];
        strata_add(t, &guides[c->links[i]], 1);
        if (i + 2 * FAR_LINKS < c->link_count) continue;
        for (uint32_t k = next->link_count > FAR_LINKS ? next->link_count - FAR_LINKS : 0;
             k < next->link_count; k++)
            strata_add(t, &guides[next->links[k]], FAR_WEIGHT);
    }
}

/* What one ray in each stratum would give. */
typedef struct {
    double level; /* the neighbourhood's brightness */
    double mean[STRATA], deviation[STRATA];
} strata_guide;

static strata_guide guide_from(const strata_sums *t, double guide_rays)
{
    strata_guide f = {0};
    double own[STRATA], seen = 0;
    for (int s = 0; s < STRATA; s++)
        if (t->weight[s] > 0) f.level += f.mean[s] = t->sum[s] / t->weight[s], seen++;
    f.level /= seen;
    for (int s = 0; s < STRATA; s++) {
        double weight = t->weight[s], mean = f.mean[s] = weight > 0 ? f.mean[s] : f.level;
        double variance = weight > 0 ? maxd(t->squares[s] / weight - mean * mean, 0) : 0;
        /* A few guide histograms that agree prove little, so one more is assumed that does not. */
        own[s] = sqrt(guide_rays * variance + (mean * mean + f.level * f.level) / (2 * maxd(weight, 1)));
    }
    /* What was seen in one stratum may reach into the next, where it was missed. */
    for (int s = 0; s < STRATA; s++) {
        int column = s % STRATA_SIDE;
        double beside = maxd(maxd(own[s - (column > 0)], own[s + (column < STRATA_SIDE - 1)]),
                             maxd(own[s < STRATA_SIDE ? s : s - STRATA_SIDE],
                                  own[s + STRATA_SIDE < STRATA ? s + STRATA_SIDE : s]));
        f.deviation[s] = maxd(own[s], beside / 4);
    }
    return f;
}

/* Gives a block's strata `per_deviation` rays for each unit of theirs. Returns the variance that it adds. */
static double look_into_block(ray_batch *l, const strata_guide *f, int block, double per_deviation)
{
    double wanted = 0, mean = 0, squares = 0, variance = 0;
    for (int quarter = 0; quarter < 4; quarter++) {
        int s = stratum_of(block, quarter);
        wanted += per_deviation * f->deviation[s];
        mean += f->mean[s] / 4, squares += (f->mean[s] * f->mean[s] + f->deviation[s] * f->deviation[s]) / 4;
    }
    if (wanted < 3.5) {
        int rays = maxi((int)(wanted + 0.5), 1);
        look_into(l, stratum_of(block, 0), 2, rays);
        return maxd(squares - mean * mean, 0) / (rays * BLOCKS * BLOCKS);
    }
    for (int quarter = 0; quarter < 4; quarter++) {
        int s = stratum_of(block, quarter), rays = maxi((int)(per_deviation * f->deviation[s] + 0.5), 1);
        look_into(l, s, 1, rays);
        variance += f->deviation[s] * f->deviation[s] / (rays * STRATA * STRATA);
    }
    return variance;
}

double gather_ray_count(const cluster_set *set, const cluster *c, size_t cluster_count, double unevenness,
                        const gather_effort *effort)
{
    double ratio = unevenness / effort->tolerance, size = (double)c->count / USUAL_CLUSTER;
    if (!surfel_is_flat(cluster_surfel(set, c, 0)))
        size = maxd(size, mind(FEW_CLUSTERS / (double)cluster_count, 1));
    double rays = maxd(mind(ratio * ratio, ratio * size * sqrt(effort->ample_rays)), STRATA);
    return mind(rays * sqrt(size), effort->most_rays);
}

estimate gather_guided(const radiance_cache *view, const cluster *c, const guide_histogram *guides,
                       double direct, const gather_effort *effort)
{
    strata_sums t = {0};
    sum_neighbourhood(&t, view->clusters, c, guides);
    strata_guide f = guide_from(&t, is_small(c) ? maxd(effort->guide_rays / 4.0, 1) : effort->guide_rays);
    double sum = 0, variance = 0;
    for (int s = 0; s < STRATA; s++) sum += f.deviation[s];

    double rays = sum > 0 ? gather_ray_count(view->clusters, c, view->clusters->clusters.count,
                                             sum / (STRATA * (direct + f.level)), effort)
                          : 0;
    ray_batch l;
    look_begin(&l, view, view->clusters, c, 1);
    for (int block = 0; block < BLOCKS; block++)
        variance += look_into_block(&l, &f, block, sum > 0 ? rays / sum : 0);
    cast_batch(&l);

    /* In a crevice neighbours differ far more than noise explains, so there the rays speak for themselves.
     * No result is surer than the most that one ray gave. */
    if (cluster_surfel(view->clusters, c, 0)->sheltered) variance = mind(variance, l.squares);
    double noise = maxd(sqrt(variance), l.largest), light = direct + brightness(l.total);
    return (estimate){narrow(l.total), (float)noise,
                      light > 0 ? (float)(mind(noise, sqrt(l.squares)) / light) : 0};
}
