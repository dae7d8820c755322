/* The lighting is prepared in full. Direct light, polish and the gather then each do a sample of their work,
 * and its time is scaled up. All is for the first variant, since the others have few texels. */
#include "core/stages/estimate.h"

#include "core/base/scramble.h"
#include "core/integrate/indirect/trial.h"
#include "core/probes/octree.h"

#include <malloc.h>

/* A trial takes one thing in the first of these, but at least about as many as the second. */
enum { LIGHTS_PER_SAMPLE = 32, LEAST_LIGHTS = 64 };
enum { TILES_PER_SAMPLE = 8, LEAST_TILES = 48 };
enum { BEAMS_PER_SAMPLE = 5, LEAST_BEAMS = 24 };
enum { PATCHES_PER_SAMPLE = 64, LEAST_PATCHES = 128 };

/* Fitted to real bakes. tests/bench/foresight.py compares them anew. */
#define POLISHING 1.3             /* all of polish, over its plan */
#define SECONDS_PER_TEXEL 1e-7    /* to resolve, pad and write it */
#define SECONDS_PER_TRIANGLE 1e-6 /* to write it */
#define PROGRAM_BYTES 12e6
enum { BYTES_PER_TEXEL = 31, BYTES_PER_POLISHED_TEXEL = 9, BYTES_PER_GATHERED_TEXEL = 12 };

/* What each further group, layer or probe adds. */
#define GATHER_PER_GROUP 0.23 /* of the first group's */
#define GATHER_FOR_DIRECTION 0.07
#define SECONDS_PER_POLISHED_TEXEL 1.3e-7
#define GREY_IMAGE 0.3 /* of an image of light, to write it */
#define SECONDS_PER_PROBE 3e-5
#define TEXELS_PER_PROBE 40 /* whose gather costs as much */
enum { BYTES_FOR_GROUP = 30, BYTES_FOR_DIRECTION = 26, BYTES_FOR_GROUP_DIRECTION = 18, BYTES_FOR_GREY = 13 };

/* One thing out of each `step`. */
typedef struct {
    size_t step;
    double scale; /* all the things, over those */
} trial_sample;

/* Which one varies, since beams and tiles come in patterns. */
static bool is_taken(trial_sample s, size_t number)
{
    return number % s.step == scramble(number / s.step + 1) % s.step;
}

static trial_sample sample_of(size_t count, size_t per_sample, size_t least)
{
    trial_sample s = {(size_t)clampd((double)count / (double)least, 1, (double)per_sample), 1};
    size_t taken = 0;
    for (size_t i = 0; i < count; i++) taken += is_taken(s, i);
    if (taken > 0) s.scale = (double)count / (double)taken;
    return s;
}

/* Since *mark, which it moves to now. */
static double lap(double *mark)
{
    double before = *mark;
    return (*mark = report_cpu_seconds()) - before;
}

/* Direct light ----------------------------------------------------------------------------------------- */

typedef struct {
    direct_pass pass;
    trial_sample beams, tiles;
} direct_trial;

static bool trace_if_sampled(void *context, size_t beam, int worker, beam_trace *out)
{
    direct_trial *t = context;
    static const polygon_list nothing = {0};
    *out = (beam_trace){.polygons = &nothing};
    return !is_taken(t->beams, beam) ||
           trace_beam(t->pass.tracers[worker], t->pass.lighting, &t->pass.beams.items[beam], NULL, out);
}

/* The penumbra of a light with a size needs all of its beams. */
static trial_sample sample_beams(const direct_pass *d)
{
    for (size_t i = 0; i < d->lighting->lights->count; i++)
        if (d->lighting->lights->items[i].radius > 0) return (trial_sample){1, 1};
    return sample_of(d->beams.count, BEAMS_PER_SAMPLE, LEAST_BEAMS);
}

static bool shade_if_sampled(void *context, bin_ref *refs, size_t count, int worker)
{
    direct_trial *t = context;
    return !is_taken(t->tiles, refs->bin->tile) ||
           shade_bins(t->pass.shaders[worker], &t->pass.tiles, (bin_run){refs, refs + count}, ALL_CELLS);
}

typedef struct {
    double tracing, shading, terminators; /* seconds */
    double bin_bytes;
    double scale; /* all the beams, over those that were traced */
} direct_cost;

static bool shade_nothing(void *context, bin_ref *refs, size_t count, int worker)
{
    (void)context, (void)refs, (void)count, (void)worker;
    return true;
}

static status time_drawing(direct_trial *t, direct_cost *out, error *err)
{
    direct_pass *d = &t->pass;
    double mark = report_cpu_seconds();
    t->beams = sample_beams(d), out->scale = t->beams.scale;
    t->tiles = sample_of(d->tiles.tile_count, TILES_PER_SAMPLE, LEAST_TILES);
    direct_drawing how = {t, trace_if_sampled, shade_nothing, .batch_bytes = SIZE_MAX, .keeps_batch = true};
    TRY(direct_draw(d, &how, err));
    out->tracing = lap(&mark);
    for (size_t i = 0; i < d->source_count; i++) out->bin_bytes += (double)binned_beam_bytes(&d->sets[i]);

    how.shade = shade_if_sampled;
    TRY(direct_draw(d, &how, err));
    out->shading = lap(&mark) * t->tiles.scale;
    TRY(direct_add_terminators(d, err));
    out->terminators = lap(&mark) * t->tiles.scale;
    return STATUS_OK;
}

static status time_lights(bake *k, const light_set *lights, shading_kind kind, direct_cost *out, error *err)
{
    lighting l = k->lighting;
    l.lights = lights;
    direct_trial t = {0};
    status st = direct_open(&l, kind, k->request->threads, &t.pass, err);
    if (st == STATUS_OK) st = time_drawing(&t, out, err);
    direct_close(&t.pass);
    return st;
}

/* Suns cost far more than lamps, so all are tried. Covering the tiles costs the same for any lights. */
static status try_pass(bake *k, const light_pass *pass, bake_cost *cost, double *bin_bytes, error *err)
{
    light_set suns = {0}, lamps = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < pass->lights.count; i++) {
        const light_source *l = &pass->lights.items[i];
        ok = light_bound(l).w > 0 ? array_push(&lamps, *l) : array_push(&suns, *l);
    }
    trial_sample s = sample_of(lamps.count, LIGHTS_PER_SAMPLE, LEAST_LIGHTS);
    size_t taken = 0;
    for (size_t i = 0; i < lamps.count; i++)
        if (is_taken(s, i)) lamps.items[taken++] = lamps.items[i];
    lamps.count = taken;

    const light_set *sets[] = {&(light_set){0}, &suns, &lamps};
    const double scales[] = {1, 1, s.scale};
    direct_cost bare = {0};
    status st = ok ? STATUS_OK : FAIL_MEMORY(err);
    for (size_t i = 0; st == STATUS_OK && i < COUNT_OF(sets); i++) {
        direct_cost c = {0};
        if (i > 0 && sets[i]->count == 0) continue;
        st = time_lights(k, sets[i], pass->kind, &c, err);
        cost->cpu_seconds[STAGE_DIRECT] +=
            scales[i] * c.scale * maxd(c.tracing + c.shading - bare.tracing - bare.shading, 0);
        cost->cpu_seconds[STAGE_POLISH] += c.terminators;
        *bin_bytes += scales[i] * c.scale * (c.bin_bytes - bare.bin_bytes);
        if (i == 0) bare = c;
    }
    array_free(&suns);
    array_free(&lamps);
    return st;
}

/* A pass frees its bins before the next begins. */
static status try_direct(bake *k, bake_cost *cost, double *most_bin_bytes, error *err)
{
    for (size_t i = 0; i < k->passes.count; i++) {
        double bin_bytes = 0;
        TRY(try_pass(k, &k->passes.items[i], cost, &bin_bytes, err));
        *most_bin_bytes = maxd(*most_bin_bytes, bin_bytes);
    }
    return STATUS_OK;
}

/* Polish ----------------------------------------------------------------------------------------------- */

/* Of the batches of `part`, which stands in for the map's patches. */
static status time_plan(bake *k, const scene_patches *part, polisher *p, double *seconds, double *wall_bytes,
                        error *err)
{
    adjacency a = {0};
    double mark = report_cpu_seconds();
    p->map.patches = part;
    status st = adjacency_build(part, k->variant->rays, 0, k->request->threads, &a, err);
    if (st == STATUS_OK) st = polisher_plan(p, &a, k->request->threads, err);
    *seconds = lap(&mark);
    for (size_t i = 0; st == STATUS_OK && i < part->batches.count; i++)
        *wall_bytes += (double)(a.batches[i].walls.count * sizeof(wall));
    adjacency_free(&a);
    return st;
}

/* Makes a batch of each patch that is taken. */
static bool sample_patches(const scene_patches *all, scene_patches *part, trial_sample *s)
{
    size_t count = 0, number = 0;
    for (size_t i = 0; i < all->batches.count; i++)
        count += all->batches.items[i].end - all->batches.items[i].first;
    *s = sample_of(count, PATCHES_PER_SAMPLE, LEAST_PATCHES);
    for (const patch_batch *b = all->batches.items; b != all->batches.items + all->batches.count; b++)
        for (uint32_t i = b->first; i < b->end; i++)
            if (is_taken(*s, number++) && !array_push(&part->batches, (patch_batch){b->instance, i, i + 1}))
                return false;
    return true;
}

/* Some of the plan costs the same for any patches, so it is first made for none. */
static status try_polish(bake *k, bake_cost *cost, double *wall_bytes, error *err)
{
    const scene_patches *all = k->lighting.patches;
    scene_patches none = *all, part = *all;
    memset(&none.batches, 0, sizeof none.batches), part.batches = none.batches;
    trial_sample s = {0};
    polisher p = {0}, bare = {0};
    double mark = report_cpu_seconds(), fixed = 0, sampled = 0;
    status st = texel_map_build(all, k->variant->rays, k->request->threads, &p.map, err);
    double mapping = lap(&mark);
    bare.map = p.map;
    if (st == STATUS_OK && !sample_patches(all, &part, &s)) st = FAIL_MEMORY(err);
    if (st == STATUS_OK) st = time_plan(k, &none, &bare, &fixed, wall_bytes, err);
    if (st == STATUS_OK) st = time_plan(k, &part, &p, &sampled, wall_bytes, err);
    cost->cpu_seconds[STAGE_POLISH] += POLISHING * (mapping + fixed + maxd(sampled - fixed, 0) * s.scale);
    *wall_bytes *= s.scale;
    bare.map = (texel_map){0};
    polisher_free(&bare);
    polisher_free(&p);
    array_free(&part.batches);
    return st;
}

/* The whole -------------------------------------------------------------------------------------------- */

/* Not the process's peak, which starts at that of whatever program ran it. */
static double held_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return PROGRAM_BYTES + (double)(heap.uordblks + heap.hblkhd);
}

static status try_gather(bake *k, gather_cost *out, error *err)
{
    indirect_job job = bake_indirect_job(k);
    return gather_trial(&job, &k->lighting, report_cpu_seconds, out, err);
}

/* To the cost of a bake of one group's irradiance. */
static void add_layers(const bake *k, double texels, bake_cost *cost)
{
    const layer_plan *l = &k->layers;
    double more_groups = l->group_count - 1, greys = l->mask_count + l->has_ao, live = 0;
    for (size_t i = 0; i < k->passes.count; i++) live += k->passes.items[i].channel == CHANNEL_LIVE;
    double more_images = light_image_count(l) - 1 + GREY_IMAGE * ((l->mask_count > 0) + l->has_ao);

    cost->cpu_seconds[STAGE_INDIRECT] *=
        (1 + GATHER_PER_GROUP * more_groups) * (1 + GATHER_FOR_DIRECTION * l->has_direction);
    if (k->request->settings.polish)
        cost->cpu_seconds[STAGE_POLISH] += SECONDS_PER_POLISHED_TEXEL * texels * (more_groups + greys);
    cost->cpu_seconds[STAGE_WRITE] += SECONDS_PER_TEXEL * texels * more_images;
    cost->peak_bytes +=
        texels * (BYTES_FOR_GROUP * more_groups + BYTES_FOR_GREY * (greys + live) +
                  l->has_direction * (BYTES_FOR_DIRECTION + BYTES_FOR_GROUP_DIRECTION * more_groups));
}

/* A cell has about one probe, which is held twice while it is written. */
static status add_probes(const bake *k, double texels, bake_cost *cost, error *err)
{
    double spacing = k->request->settings.probes;
    if (spacing == 0) return STATUS_OK;
    probe_grid grid;
    probe_cells cells = {0};
    probe_scene world = bake_probe_scene(k);
    status st = octree_choose_cells(&world, maxd(spacing, 0), &grid, &cells, err);
    double count = cost->probes = (double)cells.count, *seconds = &cost->cpu_seconds[STAGE_INDIRECT];
    *seconds += count * (SECONDS_PER_PROBE + TEXELS_PER_PROBE * *seconds / maxd(texels, 1));
    cost->peak_bytes += 2 * count * (double)(sizeof(light_probe) + k->layers.group_count * sizeof(harmonics));
    array_free(&cells);
    return st;
}

status bake_estimate(bake *k, double texels, double triangles, bake_cost *out, error *err)
{
    report *r = &k->baker->report;
    TRY(bake_choose_sides(k, err));
    TRY(bake_prepare_lighting(k, err));
    report_charge(r, STAGE_DIRECT);
    *out = (bake_cost){.peak_bytes = held_bytes()};
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        out->cpu_seconds[stage] = (double)r->cpu_us[stage] / 1e6;

    bool polishes = k->request->settings.polish, gathers = bake_gathers(k);
    double bin_bytes = 0, polish_bytes = 0;
    gather_cost gather = {0};
    TRY(try_direct(k, out, &bin_bytes, err));
    if (polishes) TRY(try_polish(k, out, &polish_bytes, err));
    if (gathers) TRY(try_gather(k, &gather, err));

    out->cpu_seconds[STAGE_INDIRECT] = gather.cpu_seconds;
    out->cpu_seconds[STAGE_WRITE] = SECONDS_PER_TEXEL * texels + SECONDS_PER_TRIANGLE * triangles;
    out->peak_bytes += texels * (BYTES_PER_TEXEL + polishes * BYTES_PER_POLISHED_TEXEL +
                                 gathers * BYTES_PER_GATHERED_TEXEL) +
                       maxd(mind(bin_bytes, DIRECT_BATCH_BYTES), maxd(polish_bytes, gather.bytes));
    add_layers(k, texels, out);
    return add_probes(k, texels, out, err);
}
