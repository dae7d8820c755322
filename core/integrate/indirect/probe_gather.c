/* Samples come in rounds, until their noise is small beside all the light that the probe has. */
#include "core/integrate/indirect/probe_gather.h"

#define MOST_ROUNDS 8
#define EMITTER_SAMPLES 32 /* in a round */
#define OTHER_GROUPS                                                                                         \
    0.25 /* of their light, by which a dim group's noise is judged once it has had half its rounds */

/* Emitters' samples are not even over the directions, so a normal's cosine adds to their noise. */
#define COSINE_SPREAD (8.0 / 3)

/* Each sample is an estimate of the light from all directions. */
typedef struct {
    harmonics sum;
    double level_sum, squares;
} probe_tally;

static void tally_sample(probe_tally *t, vec3 direction, vec3 fluence)
{
    double level = brightnessf(fluence);
    if (level == 0) return;
    harmonics_add_light(&t->sum, direction, fluence);
    t->level_sum += level, t->squares += level * level;
}

static double level_with(const harmonics *known, const probe_tally *t, int count)
{
    return brightnessf(harmonics_fluence(known)) + t->level_sum / count;
}

/* `spread` multiplies the mean square. */
static bool is_settled(const probe_tally *t, int count, double spread, double allowed)
{
    double mean = t->level_sum / count;
    return (spread * t->squares / count - mean * mean) / count <= allowed * allowed;
}

static bool gather_round(const radiance_cache *view, dvec3 position, sequence *numbers,
                         path_vertices *vertices, probe_tally *tallies)
{
    ray rays[RAY_STREAM];
    for (int i = 0; i < RAY_STREAM; i += 2) {
        dvec3 u = sequence_next(numbers), way = hemisphere_point((dvec2){u.x, u.y});
        rays[i] = (ray){position, way, 0, INFINITY},
        rays[i + 1] = (ray){position, scale(way, -1), 0, INFINITY};
    }
    if (!radiance_cache_trace(view, rays, RAY_STREAM, vertices)) return false;
    for (const path_vertex *v = vertices->items; v != vertices->items + vertices->count; v++)
        for (uint32_t g = 0; g < view->group_count; g++)
            tally_sample(&tallies[g], narrow(rays[v->ray].direction),
                         scalef(radiance_cache_light(view, v, g), 4));
    return true;
}

static bool all_are_settled(const probe_gather *how, harmonics *const *light, const probe_tally *tallies,
                            int rounds)
{
    int count = rounds * RAY_STREAM;
    double all = 0;
    for (uint32_t g = 0; g < how->view->group_count; g++) all += level_with(light[g], &tallies[g], count);
    for (uint32_t g = 0; g < how->view->group_count; g++) {
        double level = maxd(level_with(light[g], &tallies[g], count),
                            2 * rounds >= MOST_ROUNDS ? OTHER_GROUPS * all : 0);
        if (!is_settled(&tallies[g], count, 1, how->noise * level)) return false;
    }
    return true;
}

static bool add_gathered(const probe_gather *how, dvec3 position, sequence *numbers, harmonics *const *light)
{
    probe_tally tallies[MAX_LIGHT_GROUPS] = {0};
    path_vertices vertices = {0};
    int rounds = 0;
    bool ok;
    do ok = gather_round(how->view, position, numbers, &vertices, tallies);
    while (++rounds < MOST_ROUNDS && ok && !all_are_settled(how, light, tallies, rounds));
    for (uint32_t g = 0; g < how->view->group_count; g++)
        harmonics_add(light[g], &tallies[g].sum, 1 / (float)(rounds * RAY_STREAM));
    array_free(&vertices);
    return ok;
}

/* Rays that are all blocked tell nothing of their noise, so those go on while they could matter. */
static void add_emitted(const probe_gather *how, const emitter_tree *emitters, dvec3 position,
                        sequence *numbers, harmonics *light)
{
    const ray_tree *rays = how->view->rays;
    probe_tally t = {0};
    double unshadowed = 0, allowed;
    int count = 0;
    do {
        for (int i = 0; i < EMITTER_SAMPLES; i++, count++) {
            emitter_sample s =
                emitter_sample_from(emitters, sub(position, ray_centre(rays)), sequence_next(numbers));
            if (!(brightness(s.fluence) > 0)) continue;
            ray r = {position, unit(s.way), 0, length(s.way) - 2 * ray_clearance(rays)};
            tally_sample(&t, narrow(r.direction), narrow(product(s.fluence, ray_transmittance(rays, &r))));
            unshadowed += brightness(s.fluence);
        }
        allowed = how->noise * level_with(light, &t, count);
    } while (count < MOST_ROUNDS * EMITTER_SAMPLES &&
             !(is_settled(&t, count, COSINE_SPREAD, allowed) && unshadowed / count / count <= 2 * allowed));
    harmonics_add(light, &t.sum, 1 / (float)count);
}

bool gather_at_probe(const probe_gather *how, dvec3 position, uint64_t seed, harmonics *const *light)
{
    sequence numbers = sequence_from(seed);
    if (how->gathers && !add_gathered(how, position, &numbers, light)) return false;
    for (uint32_t g = 0; g < how->view->group_count; g++)
        if (how->emitters[g].nodes.count > 0)
            add_emitted(how, &how->emitters[g], position, &numbers, light[g]);
    return true;
}
