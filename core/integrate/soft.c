/* A light with a size is traced from a few points, as that many lights would be. A light footprint of their
 * polygons says which patches to visit in which tiles. A visit finds each texel's share of the light, by
 * filtering the polygons or by looking at the light, and shades it. Lights are taken in batches, to bound
 * memory. */
#include "core/integrate/soft.h"

#include "core/visibility/penumbra/query.h"

#define ROUND_BEAMS 32 /* for each thread: traced between two looks at the batch's size */

#define NEARLY_ALL 0.999f /* of a light: the rest is rounding */

/* Progress steps for each beam. */
#define TRACE_STEPS 2
#define SHADE_STEPS 3

typedef struct {
    shader *shader;
    penumbra_scratch *penumbra_scratch;
} soft_scratch;

struct soft {
    soft_job job;
    ray_tree *rays;
    adjacency adjacency;         /* empty at exact quality */
    light_points *points;        /* one for each light, as is the next */
    light_footprint *footprints; /* empty outside its batch, as is the next */
    binned_beam *sets;           /* one for each beam */
    start_beams beams;
    soft_scratch *scratches; /* one for each worker */
    int workers;
    int apron; /* the widest of any light */

    film_tiles *film_tiles;
    tile_cache *tile_cache; /* or NULL */
    progress *progress;
    size_t batch_start, round_start, batch_end; /* lights */
};

static size_t first_beam(const soft *s, size_t light)
{
    return light < s->job.light_count ? s->points[light].first_beam : s->beams.count;
}

static status trace_beam(void *context, size_t index, int worker, error *err)
{
    soft *s = context;
    size_t beam = first_beam(s, s->round_start) + index;
    if (!s->job.trace(s->job.context, &s->beams.items[beam], worker, &s->sets[beam])) return FAIL_MEMORY(err);
    if (!s->tile_cache || tile_cache_is_hashing(s->tile_cache))
        progress_advance(s->progress, TRACE_STEPS, worker);
    return STATUS_OK;
}

static status fill_batch(soft *s, pool *threads, error *err)
{
    size_t used = 0;
    while (s->batch_end < s->job.light_count && used < s->job.batch_bytes) {
        s->round_start = s->batch_end;
        size_t first = first_beam(s, s->round_start), count = 0;
        while (s->batch_end < s->job.light_count && count < ROUND_BEAMS * (size_t)s->workers)
            count = first_beam(s, ++s->batch_end) - first;
        TRY(pool_for(threads, count, trace_beam, s, err));
        for (size_t i = first; i < first + count; i++) used += binned_beam_bytes(&s->sets[i]);
    }
    return STATUS_OK;
}

static status light_footprint_light(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    soft *s = context;
    size_t light = s->batch_start + index;
    s->footprints[light] =
        (light_footprint){.points = &s->points[light], .sets = s->sets + first_beam(s, light)};
    const adjacency *t = s->job.quality == QUALITY_EXACT ? NULL : &s->adjacency;
    return light_footprint_take(&s->footprints[light], s->job.patches, s->film_tiles, t) ? STATUS_OK
                                                                                         : FAIL_MEMORY(err);
}

static void transmit(const soft *s, const soft_scratch *scratch, const sheet *h, tile *t)
{
    light_reach reach = {.rays = s->rays, .left = -(int)h->shift.x, .top = -(int)h->shift.y};
    for (int y = h->top; y < h->bottom; y++)
        for (int x = h->columns[y / LANES].from; x < h->columns[y / LANES].to; x++) {
            float share = scratch->penumbra_scratch->visible.share[y / LANES][x][y % LANES];
            reach.penumbra[y] |= (uint64_t)(share > 0 && share < NEARLY_ALL) << x;
        }
    shader_transmit(scratch->shader, h, &reach, t);
}

static bool pay_visit(const soft *s, const soft_scratch *scratch, const light_footprint *seen, const bin *k)
{
    const scene_patches *r = s->job.patches;
    const scene_light *light = &r->geometry->scene->lights.items[seen->points->light];
    if (k->patch == BIN_OF_SPLATS) {
        vec3 color = narrow(scale(light->color, 1.0 / seen->points->count));
        shader_add_splats(&(bin_ref){&seen->sets[k->instance], k}, color, s->film_tiles->tiles[k->tile]);
        return true;
    }
    const sheet *h = shader_sheet(scratch->shader, r, s->film_tiles, k);
    if (!h) return false;
    visit v = {r,
               &s->adjacency,
               s->rays,
               seen,
               scratch->shader,
               h,
               &patches_of(r, k->instance)->patches.items[k->patch],
               lamp_seen_from(&h->surface, light),
               TILE_SIZE,
               0};
    for (const column_span *c = h->columns; c < h->columns + TILE_BANDS; c++)
        if (c->from < c->to) v.left = mini(v.left, c->from), v.right = maxi(v.right, c->to);
    if (v.left >= v.right || v.lamp.position.z <= -v.lamp.size) return true;

    isa_path isa = s->job.isa;
    bool exact = s->job.quality == QUALITY_EXACT;
    if (!(exact ? ISA_CHOOSE(isa, visit_exact) : ISA_CHOOSE(isa, visit_filter))(scratch->penumbra_scratch,
                                                                                &v))
        return false;
    tile *t = s->film_tiles->tiles[k->tile],
         *target = shader_target(scratch->shader, r->geometry, h, &v.lamp, t);
    if (!target) return false;
    ISA_CHOOSE(isa, visit_shade)(&v, &scratch->penumbra_scratch->visible, narrow(light->color), target);
    if (target != t) transmit(s, scratch, h, t);
    return true;
}

/* A light's sets have the whole scene in their prints, so any one stands for all. */
static bool is_wanted(const soft *s, const light_footprint *seen, const bin *k)
{
    bin_ref m = {&seen->sets[k->patch == BIN_OF_SPLATS ? k->instance : 0], k};
    if (s->tile_cache &&
        !tile_cache_offer_visit(s->tile_cache, s->job.patches, &m, m.set->print + (uint64_t)s->apron))
        return false;
    return s->film_tiles->tiles[k->tile] != NULL; /* one that nothing covers has not been made */
}

static status shade_tile(void *context, size_t index, int worker, error *err)
{
    soft *s = context;
    const soft_scratch *scratch = &s->scratches[worker];
    shader_begin_tile(scratch->shader, ALL_CELLS);
    tile spare;
    tile_cache_shield(s->tile_cache, (uint32_t)index, &spare);
    for (size_t light = s->batch_start; light < s->batch_end; light++) {
        const light_footprint *seen = &s->footprints[light];
        for (size_t i = light_footprint_first_visit(seen, (uint32_t)index);
             i < seen->visits.count && seen->visits.items[i].tile == index; i++)
            if (is_wanted(s, seen, &seen->visits.items[i]) &&
                !pay_visit(s, scratch, seen, &seen->visits.items[i]))
                return FAIL_MEMORY(err);
    }
    tile_cache_unshield(s->tile_cache, (uint32_t)index, &spare);
    if (tile_cache_is_hashing(s->tile_cache)) return STATUS_OK;
    size_t steps = SHADE_STEPS * (first_beam(s, s->batch_end) - first_beam(s, s->batch_start));
    size_t tiles = s->film_tiles->tile_count;
    progress_advance(s->progress, steps * (index + 1) / tiles - steps * index / tiles, worker);
    return STATUS_OK;
}

static void drop_batch(soft *s)
{
    for (size_t i = first_beam(s, s->batch_start); i < first_beam(s, s->batch_end); i++)
        binned_beam_free(&s->sets[i]);
    for (; s->batch_start < s->batch_end; s->batch_start++)
        light_footprint_free(&s->footprints[s->batch_start]);
}

status soft_draw(soft *s, film_tiles *c, tile_cache *re, pool *threads, progress *p, error *err)
{
    s->film_tiles = c, s->tile_cache = re, s->progress = p;
    bool will_draw_again = tile_cache_is_hashing(re) || s->job.draws_often;
    bool held = s->batch_start < s->batch_end; /* such a drawing, if it took one batch, leaves it in hand */
    if (!held) s->batch_start = s->batch_end = 0;
    for (; s->batch_start < s->job.light_count; drop_batch(s)) {
        if (!held) TRY(fill_batch(s, threads, err));
        if (!held) TRY(pool_for(threads, s->batch_end - s->batch_start, light_footprint_light, s, err));
        TRY(pool_for(threads, c->tile_count, shade_tile, s, err));
        if (will_draw_again && s->batch_end - s->batch_start == s->job.light_count) break;
    }
    return STATUS_OK;
}

const start_beams *soft_beams(const soft *s) { return &s->beams; }
size_t soft_steps(const soft *s) { return (TRACE_STEPS + SHADE_STEPS) * s->beams.count; }

static bool equip(soft *s, int workers)
{
    s->footprints = allocate(light_footprint, s->job.light_count);
    s->sets = allocate(binned_beam, s->beams.count);
    s->scratches = allocate(soft_scratch, workers);
    bool ok = s->footprints && s->sets && s->scratches;
    while (ok && s->workers < workers) {
        soft_scratch *scratch = &s->scratches[s->workers++];
        *scratch = (soft_scratch){shader_create(s->job.isa), allocate_aligned(sizeof(penumbra_scratch))};
        ok = scratch->shader && scratch->penumbra_scratch;
    }
    return ok;
}

status soft_plan(const soft_job *job, pool *threads, soft **out, error *err)
{
    soft *s = *out = allocate(soft, 1);
    if (!s) return FAIL_MEMORY(err);
    s->job = *job;
    if (job->light_count == 0) return STATUS_OK;

    TRY(ray_tree_build(job->patches->geometry->scene, job->isa, threads, &s->rays, err));
    if (!(s->points = allocate(light_points, job->light_count))) return FAIL_MEMORY(err);
    for (size_t i = 0; i < job->light_count; i++) {
        if (!light_points_choose(job->patches, s->rays, job->quality, job->lights[i], &s->beams,
                                 &s->points[i]))
            return FAIL_MEMORY(err);
        s->apron = maxi(s->apron, s->points[i].apron);
    }
    if (s->apron > 0) TRY(adjacency_build(job->patches, s->apron, threads, &s->adjacency, err));
    return equip(s, threads->threads) ? STATUS_OK : FAIL_MEMORY(err);
}

static void penumbra_scratch_free(penumbra_scratch *e)
{
    if (!e) return;
    array_free(&e->contributors);
    array_free(&e->found);
    array_free(&e->ranks);
    array_free(&e->blockers);
    array_free(&e->shortlists);
    array_free(&e->suspects);
    array_free(&e->pieces);
    free(e);
}

void soft_free(soft *s)
{
    if (!s) return;
    if (s->batch_start < s->batch_end) drop_batch(s);
    for (int i = 0; i < s->workers; i++) {
        shader_free(s->scratches[i].shader);
        penumbra_scratch_free(s->scratches[i].penumbra_scratch);
    }
    free(s->scratches);
    array_free(&s->beams);
    free(s->sets);
    free(s->footprints);
    free(s->points);
    adjacency_free(&s->adjacency);
    ray_tree_free(s->rays);
    free(s);
}
