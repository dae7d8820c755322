/* Finds the lights that a patch's normals face although no beam of theirs can reach it, and shades them.
 * Each texel of that costs rays, so only the lights that would show are taken. */
#include "core/integrate/direct.h"
#include "core/lights/light_tree.h"
#include "core/visibility/terminator.h"

#define FAINT 0.02f /* of a texel's light: a step that is less cannot be seen */

/* Most lights are hidden, so one texel in SCOUT_STRIDE is tested first, provided that there are at least
 * LEAST_SCOUTS of those. */
#define SCOUT_STRIDE 11
#define LEAST_SCOUTS 2

typedef struct {
    light_shares whole;
    receiver_sums unshadowed[TILE_BANDS];
} terminator_trial;

typedef struct {
    direct_pass *pass;
    light_tree lights;
    bool any_has_size;
    binned_beam *sets; /* one for each batch of patches: a bin for each tile that the batch touches */
    bins_by_tile sorted;
    terminator_trial *trials; /* one for each worker */
} terminator_job;

/* Choosing lights -------------------------------------------------------------------------------------- */

/* Whether any of the light is above the horizon of a patch's face, or of its normals if it is round. */
static bool is_above(const light_source *light, const surface *s, const patch *p, bool is_round)
{
    light_source local = light_in_frame(light, s->origin, s->axis);
    light_bounds b = light_bound(&local);
    if (b.radius > 0 && b.centre.z > -b.radius) return true;
    for (int k = 0; is_round && k < p->corner_count; k++) {
        dvec2 corner = widen2(p->corner[k]);
        if (dot(light_way(&b, field_at(&s->position, corner)), unit(field_at(&s->normal, corner))) >
            -b.radius)
            return true;
    }
    return false;
}

static int choose_lights(const terminator_job *job, uint32_t instance, const patch *p, shortlist *nearby,
                         const light_source **out)
{
    const lighting *l = job->pass->lighting;
    surface s = patch_surface(l->patches, instance, p);
    bool is_round = l->rounds_terminators && patch_is_round(p, &s);
    if (!is_round && !job->any_has_size) return 0;

    affine frame = surface_frame(&s);
    box2 bounds = patch_bounds(p);
    dvec3 middle = affine_point(&frame, field_at(&s.position, scale2(add2(bounds.low, bounds.high), 0.5)));
    shortlist_move(nearby, &job->lights, middle,
                   (box2_size(bounds).x + box2_size(bounds).y) / 2 * s.texel_size);
    int count = 0;
    for (int i = 0; i < nearby->count; i++) {
        const traced_light *light = &job->pass->lights[nearby->lights[i]];
        const light_source *unmerged = &job->pass->stated->items[nearby->lights[i]];
        if (!lighting_beams_reach(light, s.origin, s.axis[2]) && is_above(unmerged, &s, p, is_round))
            out[count++] = unmerged;
    }
    return count;
}

/* Shading ---------------------------------------------------------------------------------------------- */

/* Sets a bit for each texel where the light would show beside what is there. False if there is none. */
static bool find_wanted(const lighting *l, const light_query *q, texel_block *b, const tile *t,
                        terminator_trial *trial, uint64_t wanted[TILE_SIZE])
{
    shares_fill(b, &trial->whole);
    for (int band = 0; band < TILE_BANDS; band++)
        for (int x = b->columns[band].from; x < b->columns[band].to; x++)
            trial->unshadowed[band][x] = (vf3){0};
    ISA_CHOOSE(l->isa, shade_receivers)
    (q, (receiver_set){.texels = b}, &trial->whole, (shading_target){SHADE_LUX, trial->unshadowed, NULL});

    uint64_t any = 0;
    for (int x = b->left; x < b->right; x++) wanted[x] = 0;
    for (int band = 0; band < TILE_BANDS; band++)
        for (int x = b->columns[band].from; x < b->columns[band].to; x++) {
            const vf3 *more = &trial->unshadowed[band][x], *had = &t->sums[band][x];
            vi shows = (more->x + more->y + more->z) * t->covered[band][x] >
                       FAINT * (had->x + had->y + had->z) * trial->whole.area[band][x];
            any |= wanted[x] |= (uint64_t)vi_bits(shows) << band * LANES;
        }
    return any != 0;
}

static bool is_any_lit(const light_shares *shares)
{
    for (int band = 0; band < TILE_BANDS; band++)
        for (int x = shares->spans[band].from; x < shares->spans[band].to; x++) {
            const vf3 *tint = &shares->tint[band][x];
            if (vi_bits(tint->x + tint->y + tint->z > 0)) return true;
        }
    return false;
}

/* Some of the wanted texels, on a lattice. Returns how many. */
static int choose_scouts(const texel_block *b, const uint64_t *wanted, uint64_t *scouts)
{
    const uint64_t every_stride = 0x0080100200400801;
    int count = 0;
    for (int x = b->left; x < b->right; x++) {
        scouts[x] = wanted[x] & every_stride << 7 * x % SCOUT_STRIDE;
        count += __builtin_popcountll(scouts[x]);
    }
    return count;
}

static bool shade_light(const terminator_job *job, const light_source *light, texel_block *b, tile *t,
                        int worker)
{
    const lighting *l = job->pass->lighting;
    visibility *v = job->pass->shaders[worker]->visibility;
    receiver_set r = {.texels = b};
    light_query q = light_query_for(light, r, (bin_run){0});
    uint64_t wanted[TILE_SIZE], scouts[TILE_SIZE];
    if (!find_wanted(l, &q, b, t, &job->trials[worker], wanted)) return true;

    const light_shares *shares;
    if (choose_scouts(b, wanted, scouts) >= LEAST_SCOUTS) {
        q.wanted = scouts;
        if (!(shares = visibility_find(v, &q, r))) return false;
        if (!is_any_lit(shares)) return true;
    }
    q.wanted = wanted;
    if (!(shares = visibility_find(v, &q, r))) return false;
    ISA_CHOOSE(l->isa, shade_receivers)(&q, r, shares, tile_target(job->pass->kind, t));
    return true;
}

static bool touches_tile(const scene_patches *r, const film_tiles *tiles, const bin *k)
{
    const patch *p = patch_at(r, k->instance, k->part);
    const tile_grid *grid = &tiles->pages[patch_place(r, k->instance, p).page];
    if (k->tile - grid->first_tile >= (uint32_t)(grid->columns * grid->rows)) return false;
    tile_offset at = bin_offset(r, tiles, k);
    return at.x < TILE_SIZE && at.y < TILE_SIZE && at.x + p->width > 0 && at.y + p->height > 0;
}

static status shade_tile(void *context, size_t index, int worker, error *err)
{
    const terminator_job *job = context;
    direct_pass *d = job->pass;
    const scene_patches *r = d->lighting->patches;
    block_cache *blocks = &d->shaders[worker]->blocks;
    if (!d->tiles.tiles[index]) return STATUS_OK;
    block_cache_begin_tile(blocks, ALL_CELLS);
    shortlist nearby = {0};

    for (size_t i = job->sorted.starts[index]; i < job->sorted.starts[index + 1]; i++)
        for (bin k = *job->sorted.refs[i].bin; k.count > 0; k.part++, k.count--) {
            const patch *p = patch_at(r, k.instance, k.part);
            if (!touches_tile(r, &d->tiles, &k) || patch_is_narrow(p)) continue;
            const light_source *lights[SHORTLIST_LENGTH];
            for (int n = 0, count = choose_lights(job, k.instance, p, &nearby, lights); n < count; n++) {
                texel_block *b = block_cache_get(blocks, r, &d->tiles, &k, d->lighting->isa);
                if (!b || !shade_light(job, lights[n], b, d->tiles.tiles[index], worker))
                    return FAIL_MEMORY(err);
            }
        }
    return STATUS_OK;
}

/* Binning ---------------------------------------------------------------------------------------------- */

static int by_tile(const void *left, const void *right)
{
    const bin *a = left, *b = right;
    return (a->tile > b->tile) - (a->tile < b->tile);
}

static status bin_batch(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const terminator_job *job = context;
    const scene_patches *r = job->pass->lighting->patches;
    const patch_batch *batch = &r->batches.items[index];
    bin_list all = {0}, *out = &job->sets[index].bins;
    bool ok = true;
    for (uint32_t i = batch->first; ok && i < batch->end && !instance_is_culled(r, batch->instance); i++) {
        const patch *p = patch_at(r, batch->instance, i);
        box2f whole = {{0, 0}, {(float)p->width, (float)p->height}};
        if (!patch_is_narrow(p))
            ok =
                bins_spread(r, &job->pass->tiles, (bin){.instance = batch->instance, .part = i}, whole, &all);
    }
    if (all.count) qsort(all.items, all.count, sizeof(bin), by_tile);
    for (size_t i = 0; ok && i < all.count; i++)
        if (i == 0 || all.items[i].tile != all.items[i - 1].tile)
            ok = array_push(out, (bin){all.items[i].tile, batch->instance, batch->first,
                                       .count = (uint16_t)(batch->end - batch->first)});
    array_free(&all);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static status shade_all(terminator_job *job, size_t batch_count, error *err)
{
    direct_pass *d = job->pass;
    TRY(pool_for(d->threads, batch_count, bin_batch, job, err));
    const binned_beam **sets = allocate(const binned_beam *, batch_count);
    for (size_t i = 0; sets && i < batch_count; i++) sets[i] = &job->sets[i];
    bool ok = sets && bins_sort(sets, batch_count, d->tiles.tile_count, &job->sorted);
    free(sets);
    return ok ? pool_for(d->threads, d->tiles.tile_count, shade_tile, job, err) : FAIL_MEMORY(err);
}

status direct_add_terminators(direct_pass *d, error *err)
{
    const lighting *l = d->lighting;
    terminator_job job = {.pass = d};
    for (size_t i = 0; i < l->lights->count; i++) job.any_has_size |= l->lights->items[i].radius > 0;
    if (l->lights->count == 0 || !(l->rounds_terminators || job.any_has_size)) return STATUS_OK;

    size_t batch_count = l->patches->batches.count;
    job.sets = allocate(binned_beam, batch_count);
    job.trials = allocate(terminator_trial, d->threads->threads);
    bool ok = job.sets && job.trials && light_tree_build(d->stated, ray_centre(l->rays), &job.lights);
    status st = ok ? shade_all(&job, batch_count, err) : FAIL_MEMORY(err);

    for (size_t i = 0; job.sets && i < batch_count; i++) binned_beam_free(&job.sets[i]);
    free(job.sets);
    free(job.trials);
    bins_by_tile_free(&job.sorted);
    light_tree_free(&job.lights);
    return st;
}
