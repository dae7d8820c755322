/* A cluster chooses a cut through the emitters' tree, as in Lightcuts (Walter and others, 2005): single
 * triangles nearby, and whole groups far off. The unshadowed light of each such lamp comes from a formula,
 * and rays only find the share of it that gets through (Heitz, Hill and McGuire, 2018). So there is no noise
 * in full light or full shadow; and where the cluster's probes all agree, its surfels cast no rays of their
 * own. */
#include "core/integrate/indirect/emissive.h"

#define CUT_TOLERANCE 5e-4   /* of the whole cut's light: a group that may err by less is not opened */
#define OTHER_TOLERANCE 5e-3 /* the same, of the other light */
#define FIRST_PROBES 8
#define FAINT 0.005 /* of a cluster's light: a lamp that gives less is shadowed alike at all its surfels */
#define NEGLIGIBLE 0.02 /* of the other light: emission that is less is the same at all the surfels */
#define CUT_ROUNDS 3

/* How much more doubtful a group is if it looks wide from the cluster. Its faintest part may be all that is
 * in view. */
#define WIDE 1024
#define MOST_SURFELS 64 /* that share their probes, unless the light is that faint */

typedef struct {
    const emitter_node *node;
    double bound, doubt;    /* about the most light that it could give, and how far its formula may be off */
    unshadowed_light light; /* at the cluster */
    dvec3 passed;           /* the probes' weights times what got through, */
    double weight;          /* and their weights */
    double least, most;     /* that got through on any probe */
    bool is_wide, is_probed;
    bool is_hidden; /* no probe has reached it, or if it has had none, the group that it came from */
} cut_node;

typedef struct {
    const emissive_job *job;
    const uint32_t *members;
    cluster cluster;
    double radius, spread; /* the furthest that a surfel is from its centre, and a face from its normal */
    double other_light;
    int count;
    cut_node lamps[EMISSIVE_MAX_CUT];
} cut;

static const surfel *surfel_of(const cut *k, uint32_t member)
{
    return &k->job->surfels->surfels.items[k->members[member]];
}

static void measure(cut *k)
{
    cluster_measure(k->job->surfels->surfels.items, k->members, &k->cluster);
    float radius = 0, spread = 0;
    for (uint32_t i = 0; i < k->cluster.count; i++) {
        vec3 offset = subf(surfel_of(k, i)->position, k->cluster.centre),
             lean = subf(unpack_normal(surfel_of(k, i)->face), k->cluster.normal);
        radius = maxf(radius, dotf(offset, offset)), spread = maxf(spread, dotf(lean, lean));
    }
    k->radius = sqrtf(radius), k->spread = sqrtf(spread);
}

/* Unless all the cluster's surfels have it below their horizon, or it is one triangle that they are all
 * behind. */
static void add_lamp(cut *k, const emitter_node *node, bool is_hidden)
{
    dvec3 offset = sub(node->centre, widen(k->cluster.centre));
    double distance = length(offset);
    if (dot(offset, widen(k->cluster.normal)) + node->radius + k->spread * (distance + 2 * k->radius) < 0 ||
        (node->count == 1 && dot(offset, node->facing) > k->radius))
        return;
    double near = k->radius + surfel_of(k, 0)->size / 2, gap = maxd(distance - node->radius, near),
           width = mind(node->radius / gap, 1), closest = maxd(distance, maxd(node->radius, near));
    double doubt = node->count > 1 ? node->power / (gap * gap) * (width * width + node->spread) : 0;
    bool is_wide = distance < 3 * node->radius && doubt > OTHER_TOLERANCE * k->other_light;
    k->lamps[k->count++] = (cut_node){.node = node,
                                      .bound = node->power / (closest * closest),
                                      .doubt = is_wide ? WIDE * doubt : doubt,
                                      .is_wide = is_wide,
                                      .is_hidden = is_hidden,
                                      .least = INFINITY};
}

/* Opens the most doubtful groups, up to so many lamps. Returns the sum of their bounds. */
static double refine_cut(cut *k, int most)
{
    for (;;) {
        cut_node *worst = k->lamps;
        double total = 0, doubt = 0;
        for (cut_node *l = k->lamps; l < k->lamps + k->count; l++) {
            total += l->is_hidden ? 0 : l->bound;
            if ((l->is_wide || !l->is_hidden) && l->doubt > doubt) worst = l, doubt = l->doubt;
        }
        if (k->count >= most || doubt <= CUT_TOLERANCE * total + OTHER_TOLERANCE * k->other_light)
            return total;
        const emitter_node *children = &k->job->tree->nodes.items[worst->node->child];
        bool is_hidden = worst->is_hidden;
        *worst = k->lamps[--k->count];
        add_lamp(k, &children[0], is_hidden);
        add_lamp(k, &children[1], is_hidden);
    }
}

static unshadowed_light unshadowed(const cut *k, const cut_node *l, const surfel *s)
{
    emitter_receiver to = {widen(s->position), widen(unpack_normal(s->face)), widen(unpack_normal(s->normal)),
                           k->job->out.directions != NULL};
    return emitter_light(k->job->tree, l->node, &to);
}

/* One ray from a surfel to a point of the lamp, weighted by the light that the point would give. */
static void probe(const cut *k, cut_node *l, const surfel *s, dvec3 numbers)
{
    const emitter *e = emitter_pick(k->job->tree, l->node, numbers.z);
    double root = sqrt(numbers.x);
    dvec3 point = add(scale(e->corner[0], 1 - root), add(scale(e->corner[1], root * numbers.y),
                                                         scale(e->corner[2], root * (1 - numbers.y))));
    const ray_tree *rays = k->job->surfels->rays;
    dvec3 offset = sub(add(point, scale(e->normal, ray_clearance(rays))), widen(s->position));
    double distance = length(offset), leaving = -dot(offset, e->normal),
           arriving = dot(offset, widen(unpack_normal(s->normal)));
    if (leaving <= 0 || arriving <= 0 || dot(offset, widen(unpack_normal(s->face))) <= 0) return;

    ray r = {surfel_place(k->job->surfels, s), scale(offset, 1 / distance), 0, distance};
    dvec3 share = ray_transmittance(rays, &r);
    double weight = leaving * arriving / (distance * distance * distance * distance);
    l->passed = add(l->passed, scale(share, weight));
    l->weight += weight;
    l->least = mind(l->least, brightness(share)), l->most = maxd(l->most, brightness(share));
}

static void probe_cluster(const cut *k, cut_node *l, int count, sequence *numbers)
{
    uint32_t surfels = k->cluster.count, next = numbers->z % surfels;
    for (int i = 0; i < count; i++) {
        uint32_t member = (uint32_t)(((uint64_t)i * surfels / (uint32_t)count + next) % surfels);
        probe(k, l, surfel_of(k, member), sequence_next(numbers));
    }
}

static dvec3 share_of(const cut_node *l) { return scale(l->passed, l->weight > 0 ? 1 / l->weight : 0); }

static double light_seen(const cut *k)
{
    double sum = k->other_light;
    for (const cut_node *l = k->lamps; l < k->lamps + k->count; l++)
        sum += l->light.lux * brightness(share_of(l));
    return sum;
}

/* How much a lamp could matter, from 0 to 1, beside the light that is known to arrive. */
static double importance(double light, double seen) { return light > 0 ? light / maxd(light, seen) : 0; }

/* Those that have had no probes yet. */
static void probe_lamps(cut *k, sequence *numbers)
{
    uint32_t surfels = k->cluster.count, step = surfels / FIRST_PROBES + 1;
    double all = k->other_light;
    for (cut_node *l = k->lamps; l < k->lamps + k->count; l++) {
        if (l->is_probed) continue;
        l->light = unshadowed(k, l, &k->job->surfels->surfels.items[k->cluster.leader]);
        for (uint32_t i = 0; l->light.lux == 0 && i < surfels; i += step)
            l->light = unshadowed(k, l, surfel_of(k, i));
        all += l->light.lux;
        double matters = importance(l->light.lux, FAINT * FIRST_PROBES * k->other_light);
        probe_cluster(k, l, (int)ceil(FIRST_PROBES * matters), numbers);
    }
    double seen = light_seen(k);
    for (cut_node *l = k->lamps; l < k->lamps + k->count; l++) {
        double matters = importance(l->light.lux, l->most > 0 ? seen : maxd(all, seen));
        if (!l->is_probed) probe_cluster(k, l, (int)(k->job->effort.rays * matters), numbers);
        l->is_probed = true, l->is_hidden = l->most == 0;
    }
}

/* The emitters in other rooms would use the cut up, so it goes on for those that are in view. */
static void probe_and_refine(cut *k, uint64_t seed)
{
    sequence numbers = sequence_from(seed);
    probe_lamps(k, &numbers);
    for (int round = 1; round < CUT_ROUNDS; round++) {
        int hidden = 0, wide = 0;
        for (const cut_node *l = k->lamps; l < k->lamps + k->count; l++)
            hidden += l->is_hidden, wide += l->is_wide;
        if (wide == 0 && light_seen(k) <= (1 + NEGLIGIBLE) * k->other_light) return;
        refine_cut(k, mini(k->job->effort.lamps + hidden, EMISSIVE_MAX_CUT));
        probe_lamps(k, &numbers);
    }
}

typedef struct {
    dvec3 lux, direction;
} emitted_light;

static void add_light(emitted_light *sum, const cut_node *l, unshadowed_light light)
{
    dvec3 color = product(l->node->color, share_of(l));
    sum->lux = add(sum->lux, scale(color, light.lux));
    sum->direction = add(sum->direction, scale(light.direction, brightness(color)));
}

static emitted_light light_surfel(const cut *k, const surfel *s, double seen, uint64_t seed)
{
    sequence numbers = sequence_from(seed);
    emitted_light sum = {0};
    for (const cut_node *l = k->lamps; l < k->lamps + k->count; l++) {
        bool unprobed = l->weight == 0 && l->bound > FAINT * k->other_light;
        unshadowed_light light = l->most > 0 || unprobed ? unshadowed(k, l, s) : (unshadowed_light){0};
        double matters = importance(light.lux, seen);
        if (light.lux == 0) continue;
        cut_node own = {.node = l->node};
        if ((unprobed || l->least < l->most) && matters > FAINT)
            for (int i = (int)(k->job->effort.rays * matters); i >= 0; i--)
                probe(k, &own, s, sequence_next(&numbers));
        add_light(&sum, own.weight > 0 ? &own : l, light);
    }
    return sum;
}

static emitted_light mean_light(const cut *k)
{
    emitted_light sum = {0};
    for (const cut_node *l = k->lamps; l < k->lamps + k->count; l++) add_light(&sum, l, l->light);
    return sum;
}

/* False if the surfels are too many for light that is not faint. */
static bool light_together(const emissive_job *job, const uint32_t *members, uint32_t count,
                           double other_light, uint64_t seed)
{
    cut k;
    k.job = job, k.members = members, k.cluster = (cluster){.count = count}, k.other_light = other_light,
    k.count = 0;
    measure(&k);
    add_lamp(&k, job->tree->nodes.items, false);
    bool is_faint = refine_cut(&k, job->effort.lamps) <= NEGLIGIBLE * other_light;
    if (!is_faint && count > MOST_SURFELS) return false;
    probe_and_refine(&k, seed);
    double seen = light_seen(&k);
    emitted_light mean = mean_light(&k);
    is_faint |= seen < (1 + NEGLIGIBLE) * other_light;
    for (uint32_t i = 0; i < count; i++) {
        emitted_light own = is_faint ? mean : light_surfel(&k, surfel_of(&k, i), seen, scramble(seed) + i);
        job->out.lux[members[i]] = narrow(own.lux);
        if (job->out.directions) job->out.directions[members[i]] = narrow(own.direction);
    }
    return true;
}

void emissive_light(const emissive_job *job, const uint32_t *members, uint32_t count, double other_light,
                    uint64_t seed)
{
    if (job->tree->nodes.count == 0 || light_together(job, members, count, other_light, seed)) return;
    uint32_t parts = (count + MOST_SURFELS - 1) / MOST_SURFELS;
    for (uint64_t i = 0; i < parts; i++) {
        uint32_t first = (uint32_t)(i * count / parts), end = (uint32_t)((i + 1) * count / parts);
        light_together(job, members + first, end - first, other_light, scramble(seed) + i);
    }
}
