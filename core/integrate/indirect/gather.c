/* A cell's clusters go through rounds together, so that their rays fill whole streams. In each round a
 * cluster is split, or takes more rays, or is done. Its halves keep the rays that started in them. */
#include "core/integrate/indirect/gather.h"

#include "core/integrate/indirect/survey.h"

#include <float.h>

#define USUAL_SURFELS 64.0
#define FIRST_RAYS 6  /* for each surfel across a cluster: enough to tell whether it should be split */
#define MOST_GROWTH 8 /* of its rays, in one round */
#define BATCH_RAYS ((size_t)3 * RAY_STREAM)
#define ANY_WAY 0.05f         /* the least that a near surface changes the light along any axis */
#define LEAST_ROUGHNESS 0.01f /* of the light */
#define LEAST_OPENNESS 0.03
#define RAYS_PER_KEPT 7 /* a prime, so that they are evenly spread; and no more than any cluster has */

/* Of a coarse cluster's gathered light: errors in darker parts are judged by this. */
#define DEEP_SHADE 0.5f

#define AO_LEVEL 2.0f /* by which errors in occlusion are judged: it only dims a part of the light */

/* The rest of a ray_sample, which is not needed until its cluster is done. */
typedef struct {
    vec3 turn;
    uint32_t source; /* its last surfel, */
    vec3 share;      /* and how much of that one's lux it brings */
} ray_findings;

/* Likewise, of one quantity. */
typedef struct {
    vec3 light, earlier;
} ray_color;

typedef struct {
    cluster cluster;
    size_t first; /* of its samples' numbers */
    uint32_t count;
    uint64_t seed;
    float expected[MAX_GATHERED]; /* the brightness that it was cut from */
} gather_node;

typedef struct {
    ARRAY(gather_node) nodes;
    number_list numbers;
} gather_round;

typedef struct {
    cluster cluster;
    kept_span kept;
    size_t first_light; /* among those that are done */
} fine_cluster;

typedef struct {
    const gather_job *job;
    const cluster_set *coarse;
    const grid_cell *cell;
    uint32_t first_coarse, quantities;
    lobe_set *lobes; /* for each of the cell's coarse clusters */
    uint32_t *spare; /* room for its members */
    gather_round now, next;
    ARRAY(ray_sample) samples;
    ARRAY(ray_findings) findings;
    ARRAY(ray_color) colors;    /* one for each quantity of each sample, as are the next two */
    ARRAY(float) light, direct; /* as in sample_list */
    ARRAY(fine_cluster) done;
    ARRAY(gathered_light) done_lights;
    gathered_cell *out;

    size_t queued; /* the last samples, whose rays are yet to be cast */
    ray rays[RAY_STREAM];
    vec3 normals[RAY_STREAM];
    path_vertices vertices;
    memo_tracer memo;
} cell_gatherer;

/* Rays ------------------------------------------------------------------------------------------------- */

/* Beside a wall light changes along the wall's normal. Under a shelf it may change any way. */
static vec3 changes_near(vec3 own, vec3 hit)
{
    float any = minf(dotf(own, hit) * dotf(own, hit) + ANY_WAY, 1);
    return mostf(productf(hit, hit), (vec3){any, any, any});
}

static void meet_surface(const cell_gatherer *g, const path_vertex *v, ray_sample *s, ray_findings *f,
                         ray_color *colors)
{
    const radiance_cache *view = g->job->view;
    vec3 changes = {1, 1, 1};
    float squared = v->distance * v->distance + 1e-12f;
    s->openness =
        v->surfel == SURFEL_NONE && view->coarse ? 0 : minf(v->distance / (float)g->cell->side, s->openness);
    if (v->surfel != SURFEL_NONE) {
        const reflector *r = reflectors_of(view, v->surfel);
        const vec3 *earlier = g->job->transport->earlier;
        f->source = v->surfel, f->share = productf(v->throughput, v->albedo);
        for (uint32_t k = 0; k < view->group_count; k++) {
            ray_color *c = &colors[k];
            c->light = addf(c->light, productf(f->share, radiance_cache_lux(view, v->surfel, k)));
            if (earlier)
                c->earlier =
                    addf(c->earlier,
                         productf(f->share,
                                  addf(r[k].direct, earlier[(size_t)r->cluster * view->group_count + k])));
        }
        const cluster *hit = &g->coarse->clusters.items[r->cluster];
        changes = changes_near(g->normals[v->ray], hit->normal);
        /* In a plain corner light is smooth, so a broad wall counts as further off than a thin post. */
        float breadth =
            maxf(minf(hit->extent.x, hit->extent.y), minf(maxf(hit->extent.x, hit->extent.y), hit->extent.z));
        squared += 2 * breadth * breadth * (1 - fabsf(dotf(g->normals[v->ray], hit->normal)));
    }
    s->nearness = mostf(s->nearness, scalef(changes, 1 / squared));
}

static void follow(const cell_gatherer *g, const path_vertex *v, size_t number)
{
    const radiance_cache *view = g->job->view;
    ray_color *colors = &g->colors.items[number * g->quantities];
    if (v->surfel == SURFEL_SKY) {
        vec3 sky_light = radiance_cache_light(view, v, view->sky_group);
        ray_color *c = &colors[view->sky_group];
        c->light = addf(c->light, sky_light), c->earlier = addf(c->earlier, sky_light);
    } else {
        meet_surface(g, v, &g->samples.items[number], &g->findings.items[number], colors);
    }
    if (g->job->ao_distance > 0) {
        vec3 *occluded = &colors[view->group_count].light;
        float share = v->distance < g->job->ao_distance
                          ? 1
                          : minf(occluded->x, maxf(1 - brightnessf(v->throughput), 0));
        *occluded = (vec3){share, share, share};
    }
    for (uint32_t k = 0; k < g->quantities; k++)
        g->light.items[number * g->quantities + k] = brightnessf(colors[k].light);
}

static bool cast_queued(cell_gatherer *g)
{
    if (!(g->job->memos ? memo_trace(&g->memo, g->job->view, g->rays, g->queued, &g->vertices)
                        : radiance_cache_trace(g->job->view, g->rays, g->queued, &g->vertices)))
        return false;
    for (const path_vertex *v = g->vertices.items; v != g->vertices.items + g->vertices.count; v++)
        follow(g, v, g->samples.count - g->queued + v->ray);
    g->queued = 0;
    return true;
}

static void add_sample(cell_gatherer *g, const aimed_ray *a)
{
    const radiance_cache *own = &g->job->transport->view;
    g->next.numbers.items[g->next.numbers.count++] = (uint32_t)g->samples.count;
    g->samples.items[g->samples.count++] =
        (ray_sample){cluster_surfels(g->coarse)[a->surfel].position, a->weight, .openness = 1};
    g->findings.items[g->findings.count++] = (ray_findings){.turn = a->turn};
    for (uint32_t k = 0; k < g->quantities; k++) {
        g->direct.items[g->direct.count++] =
            k < own->group_count ? brightnessf(reflectors_of(own, a->surfel)[k].direct) : 0;
        g->light.items[g->light.count++] = 0;
        g->colors.items[g->colors.count++] = (ray_color){0};
    }
}

static bool reserve_samples(cell_gatherer *g, size_t count)
{
    size_t values = count * g->quantities;
    if (!array_reserve(&g->next.numbers, count) || !array_reserve(&g->samples, count) ||
        !array_reserve(&g->findings, count) || !array_reserve(&g->colors, values) ||
        !array_reserve(&g->light, values + LANES) || !array_reserve(&g->direct, values + LANES))
        return false;
    vf_store(g->light.items + g->light.count + values, vf_splat(0));
    vf_store(g->direct.items + g->direct.count + values, vf_splat(0));
    return true;
}

/* To the last node of the next round, until it has at least so many. */
static bool add_rays(cell_gatherer *g, double wanted)
{
    gather_node *n = &g->next.nodes.items[g->next.nodes.count - 1];
    if (!(wanted > n->count)) return true;
    n->seed = scramble(n->seed + 1);
    ray_fan fan = {g->coarse->grid->surfels,
                   g->job->members + n->cluster.first,
                   n->cluster.count,
                   &g->lobes[n->cluster.coarse - g->first_coarse],
                   LANES * (uint32_t)ceil((wanted - n->count) / LANES),
                   n->seed};
    if (!reserve_samples(g, fan.ray_count)) return false;
    n->count += fan.ray_count;
    aim_kernel *aim = ISA_CHOOSE(g->job->view->isa, aim_kernel);
    for (uint32_t first = 0; first < fan.ray_count; first += LANES) {
        aimed_ray aimed[LANES];
        aim(&fan, first, g->rays + g->queued, aimed);
        for (const aimed_ray *a = aimed; a < aimed + LANES; a++) {
            g->normals[g->queued++] = n->cluster.normal;
            add_sample(g, a);
        }
        if (g->queued == RAY_STREAM && !cast_queued(g)) return false;
    }
    return true;
}

/* Splitting -------------------------------------------------------------------------------------------- */

/* What is below a place along an axis, or else what is not. */
typedef struct {
    int axis;
    float place;
    bool is_lower;
} axis_side;

#define EVERYWHERE ((axis_side){0, INFINITY, true})

static bool is_within(axis_side h, vec3 position)
{
    return (vec3_along(position, h.axis) < h.place) == h.is_lower;
}

/* To the next round, with those of another node's samples that start on one side. */
static bool add_node(cell_gatherer *g, gather_node n, const gather_node *from, axis_side h)
{
    n.first = g->next.numbers.count, n.count = 0;
    if (!array_reserve(&g->next.numbers, from->count)) return false;
    for (size_t i = from->first; i < from->first + from->count; i++) {
        uint32_t number = g->next.numbers.items[n.first + n.count] = g->now.numbers.items[i];
        n.count += is_within(h, g->samples.items[number].position);
    }
    g->next.numbers.count += n.count;
    return array_push(&g->next.nodes, n);
}

/* Moves the members that are on one side to the front, and keeps their order. Returns how many they are.
 */
static uint32_t partition(const cell_gatherer *g, const cluster *c, axis_side h)
{
    uint32_t *members = g->job->members + c->first, lower = 0, upper = 0;
    for (uint32_t i = 0; i < c->count; i++) {
        uint32_t member = members[i];
        bool is_lower = is_within(h, cluster_surfels(g->coarse)[member].position);
        members[lower] = g->spare[upper] = member;
        lower += is_lower, upper += !is_lower;
    }
    memcpy(members + lower, g->spare, upper * sizeof *g->spare);
    return lower;
}

/* Of those along which the cluster is more than a texel long, the one with the most of something; or -1. */
static int axis_to_split(const cell_gatherer *g, const cluster *c, vec3 amounts)
{
    int axis = -1;
    for (int k = 0; k < 3; k++)
        if (vec3_along(c->extent, k) > 0.75f * cluster_surfels(g->coarse)[c->leader].size &&
            (axis < 0 || vec3_along(amounts, k) > 1.01f * vec3_along(amounts, axis)))
            axis = k;
    return axis;
}

static double first_rays(const cluster *c) { return maxd(FIRST_RAYS * sqrt(c->count), RAYS_PER_KEPT); }

/* `lower` of its members, which come first, are on the lower side. */
static bool split(cell_gatherer *g, const gather_node *n, axis_side h, uint32_t lower,
                  const cluster_survey *found)
{
    for (int side = 0; side < 2; side++, h.is_lower = false) {
        gather_node half = *n;
        half.cluster.first += side ? lower : 0, half.cluster.count = side ? n->cluster.count - lower : lower;
        for (uint32_t k = 0; k < g->quantities; k++) half.expected[k] = found[k].mean;
        half.seed = scramble(n->seed + 2 + (uint64_t)side);
        cluster_measure(cluster_surfels(g->coarse), g->job->members, &half.cluster);
        if (!add_node(g, half, n, h) || !add_rays(g, first_rays(&half.cluster))) return false;
    }
    return true;
}

/* Finishing -------------------------------------------------------------------------------------------- */

typedef struct {
    vec3 lux;
    double squares;
} light_tally;

/* Returns the brightness that it adds. */
static float tally_light(light_tally *t, vec3 light, float weight)
{
    float value = weight * brightnessf(light);
    t->lux = addf(t->lux, scalef(light, weight)), t->squares += (double)value * value;
    return value;
}

static estimate estimate_of(const light_tally *t, uint32_t rays, vec3 relative_turn, float relative_roughness)
{
    float per_ray = 1 / (float)rays, mean = brightnessf(t->lux) * per_ray;
    return (estimate){scalef(t->lux, per_ray), (float)rays, scalef(relative_turn, mean),
                      (float)sqrt(maxd(t->squares * per_ray - (double)mean * mean, 0)),
                      relative_roughness * mean};
}

static bool keep_rays(cell_gatherer *g, const gather_node *n, kept_span *out)
{
    const float steps = UINT16_MAX * LEAST_BY_COSINE; /* no weight is above the inverse of that */
    uint32_t first = (uint32_t)(n->seed % RAYS_PER_KEPT), count = (n->count - first - 1) / RAYS_PER_KEPT + 1;
    if (!array_reserve(&g->out->kept, count)) return false;
    out->first = (uint32_t)g->out->kept.count, out->share_unit = 1 / (steps * (float)count);
    for (size_t i = n->first + first; i < n->first + n->count; i += RAYS_PER_KEPT) {
        const ray_findings *f = &g->findings.items[g->now.numbers.items[i]];
        vec3 share = leastf(scalef(f->share, steps * g->samples.items[g->now.numbers.items[i]].weight),
                            (vec3){UINT16_MAX, UINT16_MAX, UINT16_MAX});
        kept_ray *next = &g->out->kept.items[g->out->kept.count];
        *next = (kept_ray){.share = {(uint16_t)share.x, (uint16_t)share.y, (uint16_t)share.z}};
        kept_ray_set_source(next, f->source);
        g->out->kept.count += brightnessf(share) > 0;
    }
    out->count = (uint32_t)g->out->kept.count - out->first;
    return true;
}

/* Of one that has some light. Even light has no gradient, so what the same rays give for that is only noise,
 * and is taken off. */
static gathered_light tally_quantity(const cell_gatherer *g, const gather_node *n, uint32_t quantity,
                                     float relative_roughness)
{
    light_tally all = {0}, earlier = {0};
    vec3 turn = {0, 0, 0}, even_turn = turn;
    for (const uint32_t *i = g->now.numbers.items + n->first; i < g->now.numbers.items + n->first + n->count;
         i++) {
        const ray_color *c = &g->colors.items[(size_t)*i * g->quantities + quantity];
        float weight = g->samples.items[*i].weight, value = tally_light(&all, c->light, weight);
        tally_light(&earlier, c->earlier, weight);
        turn = addf(turn, scalef(g->findings.items[*i].turn, value));
        even_turn = addf(even_turn, scalef(g->findings.items[*i].turn, weight));
    }
    turn =
        subf(scalef(turn, 1 / maxf(brightnessf(all.lux), FLT_MIN)), scalef(even_turn, 1 / (float)n->count));
    return (gathered_light){estimate_of(&all, n->count, turn, relative_roughness),
                            estimate_of(&earlier, n->count, turn, relative_roughness)};
}

/* Returns room for its lights, or NULL if memory runs out. */
static gathered_light *add_done(cell_gatherer *g, const cluster *c, kept_span kept)
{
    if (!array_push(&g->done, (fine_cluster){*c, kept, g->done_lights.count}) ||
        !array_reserve(&g->done_lights, g->quantities))
        return NULL;
    g->done_lights.count += g->quantities;
    return memset(g->done_lights.items + g->done_lights.count - g->quantities, 0,
                  g->quantities * sizeof(gathered_light));
}

static bool finish(cell_gatherer *g, const gather_node *n, const cluster_survey *found)
{
    kept_span kept = {0};
    gathered_light *lights =
        !g->job->keeps_rays || keep_rays(g, n, &kept) ? add_done(g, &n->cluster, kept) : NULL;
    for (uint32_t k = 0; lights && k < g->quantities; k++) {
        int axis = axis_to_split(g, &n->cluster, found[k].roughness);
        float roughness = axis < 0 ? 0 : vec3_along(found[k].roughness, axis);
        if (found[k].mean > 0)
            lights[k] = tally_quantity(g, n, k, LEAST_ROUGHNESS + roughness / 2 / found[k].mean);
        else
            lights[k].all.rays = lights[k].earlier.rays = (float)n->count;
    }
    return lights != NULL;
}

/* Rounds ----------------------------------------------------------------------------------------------- */

/* Errors may be the larger, the less of a picture a cluster is likely to be. */
static double prominence_of(double surfels, double openness)
{
    return surfels / USUAL_SURFELS * (openness + LEAST_OPENNESS);
}

/* Rays are shared out for the least error in all, so a small or very noisy cluster falls short of the aim. */
double gather_usual_rays(const gather_effort *effort, double surfels, double openness, double noise)
{
    double prominence = prominence_of(surfels, openness), ratio = noise / effort->noise;
    return clampd(mind(ratio * ratio, effort->usual_rays * noise * sqrt(prominence * sqrt(prominence))),
                  FIRST_RAYS * sqrt(surfels), effort->most_rays);
}

/* Their levels are those that their errors are judged by. */
static void survey_node(const cell_gatherer *g, const gather_node *n, cluster_survey *out)
{
    const radiance_cache *view = &g->job->transport->view;
    const cluster_light *lights = lights_of(g->job->transport, n->cluster.coarse);
    for (uint32_t first = 0; first < g->quantities; first += LANES) {
        sample_list list = {g->samples.items,  g->light.items + first,          g->direct.items + first,
                            g->quantities,     g->now.numbers.items + n->first, n->count,
                            vf_splat(AO_LEVEL)};
        uint32_t end = (uint32_t)mini((int)view->group_count, (int)first + LANES);
        for (uint32_t k = first; k < end; k++)
            list.least_level[k - first] =
                maxf(lights[k].least_level, DEEP_SHADE * brightnessf(lights[k].lux));
        ISA_CHOOSE(view->isa, survey_kernel)(&n->cluster, &list, out + first);
        for (uint32_t k = first; k < end; k++) out[k].level *= lights[k].leniency;
    }
}

static bool advance(cell_gatherer *g, const gather_node *n)
{
    const gather_effort *effort = &g->job->effort;
    cluster_survey found[MAX_GATHERED + LANES];
    survey_node(g, n, found);
    vec3 roughness = {0, 0, 0}; /* as a share of the level, as is the next */
    double noise = 0, openness = 0;
    for (uint32_t k = 0; k < g->quantities; k++) {
        const cluster_survey *f = &found[k];
        /* A cluster that is much darker than expected may have missed something. */
        double surprise = maxd(n->expected[k] - f->mean, 0);
        noise = maxd(noise, sqrt((double)f->deviation * f->deviation + surprise * surprise) / f->level);
        roughness = mostf(roughness, scalef(f->roughness, 1 / f->level)), openness = f->openness;
    }

    int axis = axis_to_split(g, &n->cluster, roughness);
    if (axis < 0 ||
        !(vec3_along(roughness, axis) * sqrt(prominence_of(n->cluster.count, openness)) > effort->detail))
        axis =
            n->cluster.count > effort->most_surfels ? axis_to_split(g, &n->cluster, n->cluster.extent) : -1;
    if (axis >= 0) {
        /* Off the centre, which a row of texels often runs through. That, or rounding, may leave one half
         * empty. */
        float aside = 0.07f * cluster_surfels(g->coarse)[n->cluster.leader].size;
        axis_side h = {axis, vec3_along(n->cluster.centre, axis) + aside, true};
        uint32_t lower = partition(g, &n->cluster, h);
        if (lower > 0 && lower < n->cluster.count) return split(g, n, h, lower, found);
    }

    double wanted = gather_usual_rays(effort, n->cluster.count, openness, noise);
    if (wanted > 1.3 * n->count)
        return add_node(g, *n, n, EVERYWHERE) && add_rays(g, mind(wanted, MOST_GROWTH * n->count));
    return finish(g, n, found);
}

static bool only_reflects(const cell_gatherer *g, const cluster *c)
{
    for (uint32_t i = c->first; i < c->first + c->count; i++)
        if (cluster_surfels(g->coarse)[g->coarse->members[i]].page < g->job->kept_pages) return false;
    return true;
}

static bool begin(cell_gatherer *g, uint32_t number, const guide *lobes_from)
{
    const transport *t = g->job->transport;
    const cluster *c = &g->coarse->clusters.items[number];
    uint32_t groups = t->view.group_count;
    if (only_reflects(g, c)) {
        gathered_light *rough = add_done(g, c, (kept_span){0});
        for (uint32_t k = 0; rough && k < g->quantities; k++) rough[k].all.rays = rough[k].earlier.rays = 1;
        for (uint32_t k = 0; rough && k < groups; k++)
            rough[k].all.lux = lights_of(t, number)[k].lux,
            rough[k].earlier.lux = t->gathered[(size_t)number * groups + k];
        return rough != NULL;
    }
    guide_lobes(lobes_from, c->centre, c->normal, &g->lobes[number - g->first_coarse]);
    gather_node n = {*c, g->next.numbers.count, .seed = ~g->cell->seed + (number - g->first_coarse)};
    for (uint32_t k = 0; k < groups; k++) n.expected[k] = brightnessf(lights_of(t, number)[k].lux);
    return array_push(&g->next.nodes, n) && add_rays(g, first_rays(c));
}

static bool run_rounds(cell_gatherer *g)
{
    while (g->next.nodes.count > 0) {
        if (!cast_queued(g)) return false;
        gather_round spent = g->now;
        g->now = g->next, g->next = spent;
        g->next.nodes.count = g->next.numbers.count = 0;
        for (size_t i = 0; i < g->now.nodes.count; i++)
            if (!advance(g, &g->now.nodes.items[i])) return false;
    }
    g->samples.count = g->findings.count = g->colors.count = g->light.count = g->direct.count = 0;
    return true;
}

static int by_first_member(const void *left, const void *right)
{
    const fine_cluster *a = left, *b = right;
    return (a->cluster.first > b->cluster.first) - (a->cluster.first < b->cluster.first);
}

/* A few coarse clusters go at a time, so that their samples stay in the processor's cache. */
static bool gather_all(cell_gatherer *g, uint32_t end, const guide *lobes_from)
{
    for (uint32_t i = g->first_coarse; i < end; i++)
        if (!begin(g, i, lobes_from) || (g->samples.count >= BATCH_RAYS && !run_rounds(g))) return false;
    if (!run_rounds(g) || !array_trim(&g->out->kept) || !array_reserve(&g->out->clusters, g->done.count) ||
        !array_reserve(&g->out->spans, g->done.count) ||
        !array_reserve(&g->out->lights, g->done_lights.count))
        return false;
    if (g->done.count > 0) qsort(g->done.items, g->done.count, sizeof *g->done.items, by_first_member);
    for (const fine_cluster *f = g->done.items; f < g->done.items + g->done.count; f++) {
        g->out->clusters.items[g->out->clusters.count++] = f->cluster;
        g->out->spans.items[g->out->spans.count++] = f->kept;
        for (uint32_t k = 0; k < g->quantities; k++)
            g->out->lights.items[g->out->lights.count++] = g->done_lights.items[f->first_light + k];
    }
    return true;
}

bool gather_cell(const gather_job *job, size_t cell_number, const guide *lobes_from, gathered_cell *out)
{
    const cluster_set *coarse = job->transport->view.coarse;
    const grid_cell *cell = &coarse->grid->cells.items[cell_number];
    uint32_t first = coarse->first[cell_number], end = coarse->first[cell_number + 1];
    memcpy(job->members + cell->first, coarse->members + cell->first, cell->count * sizeof *job->members);

    cell_gatherer g = {job,
                       coarse,
                       cell,
                       first,
                       gather_quantities(job),
                       allocate(lobe_set, end - first),
                       allocate(uint32_t, cell->count),
                       .out = out};
    bool ok = (!job->memos || memo_begin(&job->memos[cell_number], &g.memo)) && g.lobes && g.spare &&
              gather_all(&g, end, lobes_from);
    if (job->memos) ok &= memo_end(&g.memo);
    array_free(&g.now.nodes), array_free(&g.now.numbers);
    array_free(&g.next.nodes), array_free(&g.next.numbers);
    array_free(&g.samples), array_free(&g.findings);
    array_free(&g.colors), array_free(&g.light), array_free(&g.direct);
    array_free(&g.done), array_free(&g.done_lights), array_free(&g.vertices);
    free(g.lobes);
    free(g.spare);
    return ok;
}

void gathered_cell_free(gathered_cell *g)
{
    array_free(&g->clusters);
    array_free(&g->spans);
    array_free(&g->lights);
    array_free(&g->kept);
}
