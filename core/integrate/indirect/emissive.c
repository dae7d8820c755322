/* A cluster chooses a cut through the emitters' tree, as in Lightcuts (Walter and others, 2005): single
 * triangles nearby, and whole groups far off. The unshadowed light of each such lamp comes from a formula,
 * and rays only find the share of it that gets through (Heitz, Hill and McGuire, 2018). So there is no noise
 * in full light or full shadow; and where the cluster's probes all agree, its surfels cast no rays of their
 * own. */
#include "core/integrate/indirect/emissive.h"

#include "core/base/sampling.h"

#define CUT_TOLERANCE 5e-4 /* of the whole cut's light: a group that may err by less is not opened */
#define FIRST_PROBES 8
#define FAINT 0.005 /* of a cluster's light: a lamp that gives less is shadowed alike at all its surfels */

typedef struct {
    const emitter_node *node;
    double bound, doubt; /* about the most light that it could give, and how far its formula may be off */
    double light;        /* unshadowed, at the cluster */
    dvec3 passed;        /* the probes' weights times what got through, */
    double weight;       /* and their weights */
    double least, most;  /* that got through on any probe */
} cut_node;

typedef struct {
    const emitter_tree *tree;
    const cluster_set *set;
    const cluster *cluster;
    int count;
    cut_node lamps[EMISSIVE_MAX_CUT];
} cut;

/* Unless all the cluster's surfels have it below their horizon, or it is one triangle that they are all
 * behind. */
static void add_lamp(cut *k, const emitter_node *node)
{
    const cluster *c = k->cluster;
    dvec3 offset = sub(node->centre, widen(c->centroid));
    bool above = false, before = node->count > 1;
    for (uint32_t i = 0; i < c->count && !(above && before); i++) {
        const surfel *s = cluster_surfel(k->set, c, i);
        dvec3 to_node = sub(node->centre, widen(s->position));
        above |= dot(to_node, unpack_normal(s->face)) > -node->radius;
        before |= dot(to_node, node->facing) < 0;
    }
    if (!above || !before) return;
    double near = c->size / 2, gap = maxd(length(offset) - node->radius, near),
           width = mind(node->radius / gap, 1);
    double bound = node->power / maxd(dot(offset, offset), maxd(node->radius * node->radius, near * near));
    k->lamps[k->count++] =
        (cut_node){.node = node,
                   .bound = bound,
                   .least = INFINITY,
                   .doubt = node->count > 1 ? node->power / (gap * gap) * (width * width + node->spread) : 0};
}

static void choose_cut(cut *k, int most)
{
    add_lamp(k, k->tree->nodes.items);
    while (k->count > 0 && k->count < most) {
        cut_node *worst = k->lamps;
        double total = 0;
        for (cut_node *l = k->lamps; l < k->lamps + k->count; l++) {
            total += l->bound;
            if (l->doubt > worst->doubt) worst = l;
        }
        if (worst->doubt <= CUT_TOLERANCE * total) break;
        const emitter_node *children = &k->tree->nodes.items[worst->node->child];
        *worst = k->lamps[--k->count];
        add_lamp(k, &children[0]);
        add_lamp(k, &children[1]);
    }
}

static double unshadowed(const cut *k, const cut_node *l, const surfel *s)
{
    return emitter_light(k->tree, l->node, widen(s->position), unpack_normal(s->face),
                         unpack_normal(s->normal));
}

/* One ray from a surfel to a point of the lamp, weighted by the light that the point would give. */
static void probe(const cut *k, cut_node *l, const surfel *s, dvec3 numbers)
{
    const emitter *e = emitter_pick(k->tree, l->node, numbers.z);
    double root = sqrt(numbers.x);
    dvec3 point = add(scale(e->corner[0], 1 - root), add(scale(e->corner[1], root * numbers.y),
                                                         scale(e->corner[2], root * (1 - numbers.y))));
    const ray_tree *rays = k->set->surfels->rays;
    dvec3 offset = sub(add(point, scale(e->normal, ray_clearance(rays))), widen(s->position));
    double distance = length(offset), leaving = -dot(offset, e->normal),
           arriving = dot(offset, unpack_normal(s->normal));
    if (leaving <= 0 || arriving <= 0 || dot(offset, unpack_normal(s->face)) <= 0) return;

    ray r = {surfel_place(k->set->surfels, s), scale(offset, 1 / distance), 0, distance};
    dvec3 share = ray_transmittance(rays, &r);
    double weight = leaving * arriving / (distance * distance * distance * distance);
    l->passed = add(l->passed, scale(share, weight));
    l->weight += weight;
    l->least = mind(l->least, brightness(share)), l->most = maxd(l->most, brightness(share));
}

static void probe_cluster(const cut *k, cut_node *l, int count, sequence *numbers)
{
    uint32_t surfels = k->cluster->count;
    if (surfels == 0) return;
    uint32_t next = numbers->z % surfels;
    for (int i = 0; i < count; i++) {
        uint32_t member = (uint32_t)(((uint64_t)i * surfels / (uint32_t)count + next) % surfels);
        probe(k, l, cluster_surfel(k->set, k->cluster, member), sequence_next(numbers));
    }
}

static dvec3 share_of(const cut_node *l) { return scale(l->passed, l->weight > 0 ? 1 / l->weight : 0); }

static double light_seen(const cut *k)
{
    double sum = 0;
    for (const cut_node *l = k->lamps; l < k->lamps + k->count; l++)
        sum += l->light * brightness(share_of(l));
    return sum;
}

/* How much a lamp could matter, from 0 to 1, beside the light that is known to arrive. */
static double importance(double light, double seen) { return light > 0 ? light / maxd(light, seen) : 0; }

static void probe_lamps(cut *k, int rays)
{
    const cluster *c = k->cluster;
    sequence numbers = sequence_from(c->seed);
    double all = 0;
    for (cut_node *l = k->lamps; l < k->lamps + k->count; l++) {
        for (uint32_t i = 0; i < c->count; i += (l->light > 0) ? c->count : 1)
            l->light = unshadowed(k, l, cluster_surfel(k->set, c, i));
        if (l->light > 0) probe_cluster(k, l, FIRST_PROBES, &numbers);
        all += l->light;
    }
    double seen = light_seen(k);
    for (cut_node *l = k->lamps; l < k->lamps + k->count; l++)
        probe_cluster(k, l, (int)(rays * importance(l->light, l->most > 0 ? seen : all)), &numbers);
}

static dvec3 light_surfel(const cut *k, uint32_t member, double seen, int rays)
{
    const surfel *s = cluster_surfel(k->set, k->cluster, member);
    sequence numbers = sequence_from((uint64_t)(member + 1) << 32 | k->cluster->seed);
    dvec3 sum = {0, 0, 0};
    for (const cut_node *l = k->lamps; l < k->lamps + k->count; l++) {
        bool unprobed = l->light > 0 && l->weight == 0;
        double light = l->most > 0 || unprobed ? unshadowed(k, l, s) : 0, matters = importance(light, seen);
        if (light == 0) continue;
        cut_node own = {.node = l->node};
        if ((unprobed || l->least < l->most) && matters > FAINT)
            for (int i = (int)(rays * matters); i >= 0; i--) probe(k, &own, s, sequence_next(&numbers));
        sum = add(sum, scale(product(l->node->color, share_of(own.weight > 0 ? &own : l)), light));
    }
    return sum;
}

void emissive_cluster(const emitter_tree *t, const cluster_set *set, const cluster *c,
                      const emissive_effort *effort, vec3 *lux)
{
    cut k;
    k.tree = t, k.set = set, k.cluster = c, k.count = 0;
    if (t->nodes.count > 0) choose_cut(&k, effort->lamps);
    probe_lamps(&k, effort->rays);
    double seen = light_seen(&k);
    for (uint32_t i = 0; i < c->count; i++)
        lux[set->members[c->first + i]] = narrow(light_surfel(&k, i, seen, effort->rays));
}
