/* Transfers are binned by where they come from, in grids that are the coarser the further that is. A cell's
 * rays are too few to find every source, so it then takes in the bins of the cells around it. Each bin
 * gives a box with the mean and the spread of its transfers. */
#include "core/integrate/indirect/guide.h"

#include <string.h>

#define BINS 512
#define MAGNITUDE_STOPS 3
#define CONTRAST 1.5f   /* times its receiver's mean: a transfer that is dimmer is left to the cosine */
#define BIN_ANGLE 0.5f  /* the most that a bin's side may be, over its distance */
#define LEAST_BIN 0.25f /* of the cell's side */
#define FAR_SKY 64      /* sides of the cell: where the open sky is taken to be */
#define DEVIATIONS 1.9f /* from a box's centre to its sides */
#define MOST_AROUND 32  /* cells */
#define AROUND 0.25f    /* how much a full cell beside it counts, in a full one */
#define LEAST_SHARE 0.005f

/* Where some transfers come from. Each counts by its share of a cluster's light, times the cluster's surfels.
 */
typedef struct {
    vec3 mean, variance;
    vec3 footprint; /* squared: how far from one of them the source may go on unseen */
    float weight;
    float count;
    uint32_t magnitude; /* of its radiance, so that a small hot spot is not lost in a large warm one */
} light_origin;

/* The clusters that face most nearly along one axis. */
typedef struct {
    vec3 centre, normal;
    float weight; /* their surfels, times the share of their light that is gathered */
} receiver_group;

typedef struct {
    int count;
    light_origin origins[GUIDE_BOXES]; /* the heaviest first */
    receiver_group receivers[6];
} cell_findings;

typedef struct {
    const transport *transport;
    bool reflects;
    cell_findings *findings;
    guide *guides;
} guide_learner;

/* Bins ------------------------------------------------------------------------------------------------- */

typedef struct {
    const grid_cell *cell;
    int count;
    uint16_t slots[2 * BINS]; /* one more than a bin's number */
    uint32_t addresses[BINS];
    light_origin bins[BINS];
} origin_bins;

static void bins_clear(origin_bins *b, const grid_cell *cell)
{
    b->cell = cell, b->count = 0;
    memset(b->slots, 0, sizeof b->slots);
}

static uint32_t exponent_of(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits >> 23;
}

static uint32_t address_of(const grid_cell *cell, const light_origin *o)
{
    vec3 offset = scalef(subf(o->mean, cell_centre(cell)), (float)(1 / cell->side));
    float side = maxf(BIN_ANGLE * sqrtf(dotf(offset, offset)), LEAST_BIN);
    uint32_t level = exponent_of(side), bits = level << 23;
    memcpy(&side, &bits, sizeof bits); /* down to a power of two */
    offset = addf(scalef(offset, 1 / side), (vec3){16, 16, 16});
    return o->magnitude << 23 | level << 15 | (uint32_t)offset.x << 10 | (uint32_t)offset.y << 5 |
           (uint32_t)offset.z;
}

static void merge(light_origin *into, const light_origin *o)
{
    float share = o->weight / (into->weight + o->weight), rest = 1 - share;
    vec3 offset = subf(o->mean, into->mean);
    into->variance = addf(scalef(addf(into->variance, scalef(productf(offset, offset), share)), rest),
                          scalef(o->variance, share));
    into->mean = addf(into->mean, scalef(offset, share));
    into->footprint = addf(scalef(into->footprint, rest), scalef(o->footprint, share));
    into->weight += o->weight, into->count += o->count;
}

/* It is dropped if all the bins are taken. */
static void bins_add(origin_bins *b, const light_origin *o)
{
    if (!(o->weight > 0)) return;
    uint32_t address = address_of(b->cell, o);
    uint64_t hash = scramble(address);
    uint16_t *slot;
    do slot = &b->slots[hash++ % COUNT_OF(b->slots)];
    while (*slot && b->addresses[*slot - 1] != address);
    if (*slot) {
        merge(&b->bins[*slot - 1], o);
    } else if (b->count < BINS) {
        b->addresses[b->count] = address, b->bins[b->count++] = *o;
        *slot = (uint16_t)b->count;
    }
}

static int heaviest(const origin_bins *b, light_origin out[GUIDE_BOXES])
{
    int count = 0;
    for (const light_origin *o = b->bins; o < b->bins + b->count; o++) {
        if (count == GUIDE_BOXES && !(o->weight > out[count - 1].weight)) continue;
        int at = count < GUIDE_BOXES ? count++ : count - 1;
        for (; at > 0 && out[at - 1].weight < o->weight; at--) out[at] = out[at - 1];
        out[at] = *o;
    }
    return count;
}

/* One cell's findings -------------------------------------------------------------------------------- */

/* Light groups count by their share of their own level, so that a dim one has a say. */
static float share_of(const cluster_light *receiver, vec3 lux)
{
    return brightnessf(lux) / (judged_level(receiver) * receiver->leniency);
}

static float share_gathered(const transport *t, uint32_t number)
{
    float sum = 0;
    for (const cluster_light *l = lights_of(t, number); l < lights_of(t, number + 1); l++)
        sum += share_of(l, l->lux);
    return sum;
}

typedef struct {
    float brightness, share; /* the second as in share_gathered */
    bool stands_out;         /* in some group */
} transfer_light;

static void add_group(transfer_light *sum, const cluster_light *receiver, vec3 lux)
{
    sum->brightness += brightnessf(lux), sum->share += share_of(receiver, lux);
    sum->stands_out |= brightnessf(lux) > CONTRAST * brightnessf(receiver->lux);
}

/* Where a transfer comes from. The normal is zero for the sky. */
typedef struct {
    vec3 position, normal;
    float size;
} transfer_source;

/* A source is known no better than its size, nor than the spacing of the cell's rays there; but it is flat.
 */
static light_origin origin_of(const transport *t, transfer_source source, uint32_t receiver,
                              transfer_light light, float share, float cell_rays)
{
    uint32_t number = coarse_cluster_of(&t->view, receiver);
    vec3 way = subf(source.position, cluster_surfels(t->view.coarse)[receiver].position),
         along = subf((vec3){1, 1, 1}, productf(source.normal, source.normal));
    float solid_angle = (float)PI * share * t->sampling[number].rays / cell_rays,
          least = 0.01f * source.size * source.size + 1e-5f * dotf(way, way);
    return (light_origin){.mean = source.position,
                          .footprint =
                              addf(scalef(along, source.size * source.size + solid_angle * dotf(way, way)),
                                   (vec3){least, least, least}),
                          .weight = light.share * share * (float)t->view.coarse->clusters.items[number].count,
                          .count = 1,
                          .magnitude = exponent_of(light.brightness) / MAGNITUDE_STOPS};
}

static void bin_transfers(const guide_learner *l, size_t number, float rays, origin_bins *bins)
{
    const transport *t = l->transport;
    const cell_transport *r = &t->cells[number];
    const surfel *surfels = cluster_surfels(t->view.coarse);
    for (size_t i = 0; l->reflects && i < r->surfaces.count; i++) {
        const surface_transfer *x = transfer_at(&t->view, r, i);
        const cluster_light *own = lights_of(t, coarse_cluster_of(&t->view, x->receiver));
        transfer_light light = {0};
        for (uint32_t g = 0; g < t->view.group_count; g++)
            add_group(&light, &own[g], transfer_lux(&t->view, x, g));
        if (!light.stands_out) continue;
        const surfel *s = &surfels[x->source];
        light_origin o = origin_of(t, (transfer_source){s->position, unpack_normal(s->face), s->size},
                                   x->receiver, light, x->share, rays);
        bins_add(bins, &o);
    }
    for (size_t i = 0; i < r->sky.count; i++) {
        const sky_transfer *x = &r->sky.items[i];
        transfer_light light = {0};
        add_group(&light, &lights_of(t, coarse_cluster_of(&t->view, x->receiver))[t->view.sky_group], x->lux);
        if (!light.stands_out) continue;
        const surfel *s = &surfels[x->receiver];
        vec3 source =
            addf(s->position, scalef(x->direction, minf(x->distance, FAR_SKY * (float)bins->cell->side)));
        light_origin o =
            origin_of(t, (transfer_source){source, {0, 0, 0}, s->size}, x->receiver, light, x->share, rays);
        bins_add(bins, &o);
    }
}

static int nearest_axis(vec3 n)
{
    const float along[] = {n.x, n.y, n.z};
    int axis = fabsf(n.y) > fabsf(n.x);
    axis = fabsf(n.z) > fabsf(along[axis]) ? 2 : axis;
    return 2 * axis + (along[axis] < 0);
}

static status find_origins(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    const guide_learner *l = context;
    const transport *t = l->transport;
    const cluster_set *set = t->view.coarse;
    cell_findings *out = &l->findings[number];
    float rays = 0;
    for (uint32_t i = set->first[number]; i < set->first[number + 1]; i++) {
        const cluster *c = &set->clusters.items[i];
        receiver_group *g = &out->receivers[nearest_axis(c->normal)];
        float weight = share_gathered(t, i) * (float)c->count;
        rays += t->sampling[i].rays, g->weight += weight;
        if (!(weight > 0)) continue;
        g->centre = addf(g->centre, scalef(subf(c->centre, g->centre), weight / g->weight));
        g->normal = addf(g->normal, scalef(subf(c->normal, g->normal), weight / g->weight));
    }
    origin_bins bins;
    bins_clear(&bins, &set->grid->cells.items[number]);
    bin_transfers(l, number, rays, &bins);
    out->count = heaviest(&bins, out->origins);
    return STATUS_OK;
}

/* Guides ----------------------------------------------------------------------------------------------- */

/* To the nearest positive number that has so many bits after its leading one. All of a lobe is rounded so. A
 * small change to the light then leaves most rays just as they were, and a rebake need not cast those again.
 */
static inline float round_to_bits(float x, int kept)
{
    uint32_t bits, step = 1u << (23 - kept);
    memcpy(&bits, &x, sizeof bits);
    bits = (bits + step / 2) & -step;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static vec3 roots(vec3 a) { return (vec3){sqrtf(a.x), sqrtf(a.y), sqrtf(a.z)}; }

/* To a grid that is fixed in the world, wherever the `origin` of places is. */
static float snap(float place, double origin, float extent)
{
    double step = round_to_bits(extent * 0.25f, 0);
    return (float)(step * floor((origin + place) / step + 0.5) - origin);
}

/* With few transfers their spread says little, so the margin is wider. */
static guide_box box_of(const light_origin *o, dvec3 origin)
{
    vec3 e =
        addf(scalef(roots(o->variance), DEVIATIONS), scalef(roots(o->footprint), 0.3f + 1.5f / o->count));
    e = (vec3){round_to_bits(e.x, 2), round_to_bits(e.y, 2), round_to_bits(e.z, 2)};
    return (guide_box){
        {snap(o->mean.x, origin.x, e.x), snap(o->mean.y, origin.y, e.y), snap(o->mean.z, origin.z, e.z)},
        e,
        0};
}

static vec3 magnitudesf(vec3 a) { return (vec3){fabsf(a.x), fabsf(a.y), fabsf(a.z)}; }

/* The cosine over the distance squared, softened by the box's size. */
static float falloff(const guide_box *b, vec3 position, vec3 normal)
{
    vec3 way = subf(b->centre, position);
    float squared = dotf(way, way) + dotf(b->extent, b->extent), height = dotf(way, normal),
          half = dotf(b->extent, magnitudesf(normal));
    return maxf(maxf(height, (height + half) / 2), 0) / (squared * sqrtf(squared));
}

/* That the box shows to a point. */
static float area_seen(const guide_box *b, vec3 position)
{
    vec3 way = magnitudesf(subf(b->centre, position)), e = b->extent;
    way = addf(way, scalef(e, 0.5f));
    return 4 * dotf(way, (vec3){e.y * e.z, e.z * e.x, e.x * e.y}) / sqrtf(dotf(way, way));
}

/* The cell itself, and then those that its surfaces go on into. */
static int list_around(const transport *t, uint32_t number, uint32_t out[MOST_AROUND])
{
    const cluster_set *set = t->view.coarse;
    int count = 0;
    out[count++] = number;
    for (uint32_t i = set->first[number]; i < set->first[number + 1]; i++)
        for (uint32_t k = 0; k < t->links->of[i].count && count < MOST_AROUND; k++) {
            int at = 0;
            out[count] = set->clusters.items[t->links->of[i].items[k]].cell;
            while (out[at] != out[count]) at++;
            count += at == count;
        }
    return count;
}

static status make_guide(void *context, size_t number, int worker, error *err)
{
    (void)worker, (void)err;
    const guide_learner *l = context;
    uint32_t around[MOST_AROUND];
    int count = list_around(l->transport, (uint32_t)number, around);
    origin_bins bins;
    bins_clear(&bins, &l->transport->view.coarse->grid->cells.items[number]);
    for (int i = 0; i < count; i++)
        for (int k = 0; k < l->findings[around[i]].count; k++) {
            light_origin o = l->findings[around[i]].origins[k];
            o.weight *= i ? AROUND : 1;
            bins_add(&bins, &o);
        }

    light_origin origins[GUIDE_BOXES];
    guide *out = &l->guides[number];
    for (int k = 0, found = heaviest(&bins, origins); k < found; k++) {
        guide_box b = box_of(&origins[k], ray_centre(l->transport->view.rays));
        float exposed = 0;
        for (int i = 0; i < count; i++) {
            const receiver_group *groups = l->findings[around[i]].receivers;
            for (const receiver_group *g = groups; g < groups + 6; g++)
                if (g->weight > 0)
                    exposed += falloff(&b, g->centre, g->normal) * g->weight * (i ? AROUND : 1);
        }
        if (!(exposed > 0)) continue;
        b.intensity = round_to_bits(origins[k].weight / exposed, 2);
        out->boxes[out->count++] = b;
    }
    return STATUS_OK;
}

status guides_learn(const transport *t, bool reflects, pool *threads, guide **out, error *err)
{
    size_t count = t->view.coarse->grid->cells.count;
    guide_learner l = {t, reflects, allocate(cell_findings, count), allocate(guide, count)};
    status st = l.findings && l.guides ? pool_for(threads, count, find_origins, &l, err) : FAIL_MEMORY(err);
    if (st == STATUS_OK) st = pool_for(threads, count, make_guide, &l, err);
    free(l.findings);
    if (st != STATUS_OK) free(l.guides);
    *out = st == STATUS_OK ? l.guides : NULL;
    return st;
}

/* A box gets the share of the light that it gives, less the share of the rays that would meet it anyway. */
void guide_lobes(const guide *g, vec3 position, vec3 normal, lobe_set *out)
{
    float falloffs[GUIDE_BOXES], in_boxes = 0, total = 0;
    for (int i = 0; i < g->count; i++) {
        falloffs[i] = falloff(&g->boxes[i], position, normal);
        in_boxes += falloffs[i] * g->boxes[i].intensity;
    }
    float rest = maxf(1 - in_boxes, LEAST_BY_COSINE);
    out->count = 0;
    for (int i = 0; i < g->count && out->count < MOST_LOBES; i++) {
        const guide_box *b = &g->boxes[i];
        float share = falloffs[i] * (b->intensity - rest * area_seen(b, position) / (float)PI);
        share = round_to_bits(minf(share, 1), 1);
        if (!(share > LEAST_SHARE)) continue;
        out->items[out->count++] = (lobe){subf(b->centre, b->extent), scalef(b->extent, 2), share};
        total += share;
    }
    float aimed = round_to_bits(minf(total, 1 - LEAST_BY_COSINE), 2);
    for (int i = 0; i < out->count; i++) out->items[i].share *= aimed / total;
    out->by_lobes = aimed;
}
