/* Trace by light, shade by tile. Start beams are traced in order until their bins fill a budget; the
 * bins are sorted into tiles, and the tiles are shaded; and so on. No thread needs an atlas of its own,
 * and each texel sums its lights in one order, however they fell into threads and batches: those without a
 * size as the scene lists them, and then those with one.
 *
 * With a cache, the bins come from it where they can, and all this is done twice: once to tell a tile cache
 * what would be drawn, and once to draw what it does not have.
 *
 * A farm first traces the beams that the cache lacks. If that was all of them, it then draws the tiles too,
 * a range at a time; otherwise few are stale, and the leader draws those. */
#include "core/integrate/direct.h"

#include "core/exec/beam_cache.h"
#include "core/exec/shared_beams.h"
#include "core/integrate/soft.h"

#include <string.h>

#define BATCH_BYTES ((size_t)64 << 20)
#define HELPER_BATCH_BYTES ((size_t)512 << 20) /* so that most often one batch serves all its tasks */
#define TILES_PER_TASK 24

/* Progress steps for each source. */
#define TRACE_STEPS 3
#define SHADE_STEPS 2

/* Bins come from sources: first each instance, whose bins measure the area covered, and then each
 * start beam. */
typedef struct {
    const beam_scene *geometry;
    const scene_patches *patches;
    film_tiles film_tiles;
    casting casting;
    beam_cache store; /* zeroed without a cache, as is the next */
    tile_cache *tile_cache;
    start_beams beams;
    ARRAY(uint32_t) sized; /* lights that have a size, which come after the others */
    soft *soft;
    shader **shaders; /* one for each worker */
    progress *progress;
    pool *threads;
    work_share *work_share;
    size_t first_tile, end_tile; /* that are being drawn */

    size_t source_count;
    binned_beam *sets; /* one for each source, empty outside its batch */
    size_t batch_start, batch_end;
    atomic_size_t next_source, batch_bytes;

    ARRAY(bin_ref) refs; /* the batch's, by tile */
    size_t *tile_ends;   /* in `refs` */
} lighting;

static size_t batch_budget(const lighting *l)
{
    return work_share_helps(l->work_share) ? HELPER_BATCH_BYTES : BATCH_BYTES;
}

static bool cast_beam(void *context, const start_beam *start, int worker, binned_beam *out)
{
    lighting *l = context;
    return l->store.cache ? beam_cache_bins(&l->store, start, worker, out)
                          : casting_bins(&l->casting, start, worker, out);
}

static bool make_bins(lighting *l, size_t source, int worker)
{
    binned_beam *out = &l->sets[source];
    size_t instance_count = l->geometry->scene->instances.count;
    if (source < instance_count) {
        out->light = NO_LIGHT;
        out->print = l->tile_cache ? l->store.objects[source].low : 0;
        return l->geometry->scene->instances.items[source].unseen ||
               bins_from_instance(l->patches, &l->film_tiles, (uint32_t)source, out);
    }
    return cast_beam(l, &l->beams.items[source - instance_count], worker, out);
}

/* Each worker runs one of these. A source that is claimed is finished, so the batch has no gaps. */
static status fill_batch(void *context, size_t index, int worker, error *err)
{
    (void)index;
    lighting *l = context;
    while (atomic_load(&l->batch_bytes) < batch_budget(l)) {
        size_t source = atomic_fetch_add(&l->next_source, 1);
        if (source >= l->source_count) break;
        if (!make_bins(l, source, worker)) return FAIL_MEMORY(err);
        atomic_fetch_add(&l->batch_bytes, binned_beam_bytes(&l->sets[source]));
        if (source >= l->geometry->scene->instances.count &&
            (!l->tile_cache || tile_cache_is_hashing(l->tile_cache)))
            progress_advance(l->progress, TRACE_STEPS, worker);
    }
    return STATUS_OK;
}

/* A counting sort, which keeps the sources' order within each tile. */
static bool sort_refs(lighting *l)
{
    const binned_beam *first = l->sets + l->batch_start, *end = l->sets + l->batch_end;
    size_t *ends = l->tile_ends, total = 0;
    memset(ends, 0, l->film_tiles.tile_count * sizeof *ends);
    for (const binned_beam *set = first; set < end; set++)
        for (size_t i = 0; i < set->bins.count; i++) ends[set->bins.items[i].tile]++;
    for (uint32_t t = 0; t < l->film_tiles.tile_count; t++) {
        total += ends[t];
        ends[t] = total - ends[t];
    }
    l->refs.count = 0;
    if (!array_reserve(&l->refs, total)) return false;
    l->refs.count = total;
    for (const binned_beam *set = first; set < end; set++)
        for (size_t i = 0; i < set->bins.count; i++)
            l->refs.items[ends[set->bins.items[i].tile]++] = (bin_ref){set, &set->bins.items[i]};
    return true;
}

/* The batch's shading steps, shared out by bins. */
static size_t steps_before(const lighting *l, size_t ref_index)
{
    size_t first_beam = l->geometry->scene->instances.count;
    if (l->batch_start > first_beam) first_beam = l->batch_start;
    return l->batch_end > first_beam ? SHADE_STEPS * (l->batch_end - first_beam) * ref_index / l->refs.count
                                     : 0;
}

static status shade_tile(void *context, size_t index, int worker, error *err)
{
    lighting *l = context;
    index += l->first_tile;
    size_t from = index ? l->tile_ends[index - 1] : 0, to = l->tile_ends[index];
    if (from == to) return STATUS_OK;
    bin_ref *refs = l->refs.items + from;
    size_t count = l->tile_cache ? tile_cache_offer_bins(l->tile_cache, refs, to - from) : to - from;
    if (count > 0) {
        tile spare;
        cell_set wanted = tile_cache_shield(l->tile_cache, (uint32_t)index, &spare);
        if (!shader_draw(l->shaders[worker], l->patches, &l->film_tiles, refs, count, wanted))
            return FAIL_MEMORY(err);
        tile_cache_unshield(l->tile_cache, (uint32_t)index, &spare);
    }
    if (!tile_cache_is_hashing(l->tile_cache))
        progress_advance(l->progress, steps_before(l, to) - steps_before(l, from), worker);
    return STATUS_OK;
}

static status take_batch(lighting *l, pool *threads, error *err)
{
    atomic_store(&l->batch_bytes, 0);
    atomic_store(&l->next_source, l->batch_start);
    status st = pool_for(threads, (size_t)threads->threads, fill_batch, l, err);
    size_t claimed = atomic_load(&l->next_source);
    l->batch_end = claimed < l->source_count ? claimed : l->source_count;
    return st != STATUS_OK || sort_refs(l) ? st : FAIL_MEMORY(err);
}

static void drop_batch(lighting *l)
{
    for (; l->batch_start < l->batch_end; l->batch_start++) binned_beam_free(&l->sets[l->batch_start]);
}

static status draw(lighting *l, pool *threads, error *err)
{
    bool will_draw_again = tile_cache_is_hashing(l->tile_cache) || work_share_helps(l->work_share);
    bool held = l->batch_start < l->batch_end; /* such a drawing, if it took one batch, leaves it in hand */
    for (l->batch_start = 0; l->batch_start < l->source_count; drop_batch(l)) {
        if (!held) TRY(take_batch(l, threads, err));
        TRY(pool_for(threads, l->end_tile - l->first_tile, shade_tile, l, err));
        if (will_draw_again && l->batch_end - l->batch_start == l->source_count) break;
    }
    return soft_draw(l->soft, &l->film_tiles, l->tile_cache, threads, l->progress, err);
}

/* Lights with a size draw on every tile that exists, so those of a helper's last task must go. */
static status draw_tiles(void *context, size_t first, size_t end, error *err)
{
    lighting *l = context;
    for (size_t i = l->first_tile; i < l->end_tile; i++)
        free(l->film_tiles.tiles[i]), l->film_tiles.tiles[i] = NULL;
    l->first_tile = first, l->end_tile = end;
    return draw(l, l->threads, err);
}

static void record_tile(void *context, size_t index, record *r)
{
    tile **t = &((lighting *)context)->film_tiles.tiles[index];
    bool is_drawn = *t != NULL;
    record_flag(r, &is_drawn);
    if (is_drawn && !*t && !(*t = allocate_aligned(sizeof **t))) r->failed = true;
    if (is_drawn && *t) record_bytes(r, *t, sizeof **t);
}

static status share_tiles(lighting *l, error *err)
{
    shared_loop loop = {l,
                        l->film_tiles.tile_count,
                        TILES_PER_TASK,
                        .make_range = draw_tiles,
                        .record = record_tile,
                        .is_fleeting = true,
                        .progress = l->progress,
                        .steps = SHADE_STEPS * (l->beams.count + soft_beams(l->soft)->count)};
    return work_share_loop(l->work_share, &loop, l->threads, err);
}

static status redraw(lighting *l, cache *earlier, size_t steps, direct_counts *counts, error *err)
{
    pool *threads = l->threads;
    bool is_fresh = false;
    if (!beam_cache_open(earlier, &l->casting, &l->store)) return FAIL_MEMORY(err);
    if (l->work_share) {
        progress_begin(l->progress, l->progress->stage, l->progress->from, l->progress->to);
        TRY(work_share_trace_beams(l->work_share, &l->store, &l->beams, soft_beams(l->soft), threads,
                                   l->progress, &is_fresh, err));
        progress_expect_part(l->progress, steps, 1);
    }
    if (work_share_helps(l->work_share)) return share_tiles(l, err);

    if (!(l->tile_cache = tile_cache_create(earlier, l->store.ground, &l->film_tiles)))
        return FAIL_MEMORY(err);
    TRY(draw(l, threads, err));
    TRY(tile_cache_recall(l->tile_cache, threads, err));
    if (tile_cache_wants_any(l->tile_cache)) TRY(is_fresh ? share_tiles(l, err) : draw(l, threads, err));
    drop_batch(l);

    size_t traced = 0;
    for (size_t i = 0; i < l->geometry->scene->lights.count; i++) traced += atomic_load(&l->store.traced[i]);
    counts->reused = counts->traced - traced, counts->traced = traced;
    return tile_cache_keep(l->tile_cache, threads, err);
}

static bool aim_lights(lighting *l, direct_counts *counts)
{
    const scene *s = l->geometry->scene;
    *counts = (direct_counts){0};
    for (uint32_t i = 0; i < s->lights.count; i++) {
        dvec3 color = s->lights.items[i].color;
        bool shines = color.x + color.y + color.z > 0 && !s->lights.items[i].unseen;
        if (shines &&
            !(s->lights.items[i].size > 0 ? array_push(&l->sized, i)
                                          : start_beams_add(&l->beams, s, i, &l->geometry->top.bounds)))
            return false;
        ++*(shines ? &counts->traced : &counts->skipped);
    }
    return true;
}

static bool equip(lighting *l, isa_path isa, int workers)
{
    l->source_count = l->geometry->scene->instances.count + l->beams.count;
    l->end_tile = l->film_tiles.tile_count;
    l->sets = allocate(binned_beam, l->source_count);
    l->tile_ends = allocate(size_t, l->film_tiles.tile_count);
    l->shaders = allocate(shader *, workers);
    bool ok = l->sets && l->tile_ends && l->shaders;
    for (int i = 0; ok && i < workers; i++) ok = (l->shaders[i] = shader_create(isa)) != NULL;
    return ok;
}

static void lighting_free(lighting *l, int workers)
{
    for (int i = 0; l->shaders && i < workers; i++) shader_free(l->shaders[i]);
    free(l->shaders);
    free(l->tile_ends);
    drop_batch(l);
    free(l->sets);
    array_free(&l->refs);
    array_free(&l->beams);
    array_free(&l->sized);
    soft_free(l->soft);
    tile_cache_free(l->tile_cache);
    beam_cache_free(&l->store);
    casting_free(&l->casting);
    film_tiles_free(&l->film_tiles);
}

status direct_light(const scene_patches *r, const settings *s, cache *earlier, work_share *others,
                    isa_path isa, pool *threads, progress *p, page *pages, direct_counts *counts, error *err)
{
    const atlas *a = r->atlas;
    lighting l = {.geometry = r->geometry,
                  .patches = r,
                  .progress = p,
                  .threads = threads,
                  .work_share = earlier ? others : NULL};
    status st = casting_prepare(r, &l.film_tiles, s->quality, isa, threads, &l.casting, err);
    if (st == STATUS_OK &&
        !(film_tiles_create(a, &l.film_tiles) && aim_lights(&l, counts) && equip(&l, isa, threads->threads)))
        st = FAIL_MEMORY(err);
    soft_job job = {r,
                    l.sized.items,
                    l.sized.count,
                    s->quality,
                    isa,
                    cast_beam,
                    &l,
                    batch_budget(&l),
                    work_share_helps(l.work_share)};
    if (st == STATUS_OK) st = soft_plan(&job, threads, &l.soft, err);

    /* Developing the pages is given a twentieth of the steps. */
    size_t steps = (TRACE_STEPS + SHADE_STEPS) * l.beams.count + (st == STATUS_OK ? soft_steps(l.soft) : 0),
           page_steps = steps / (20 * a->pages.count + 1) + 1;
    steps += page_steps * a->pages.count;
    progress_expect(p, steps);
    if (st == STATUS_OK) st = earlier ? redraw(&l, earlier, steps, counts, err) : draw(&l, threads, err);
    for (uint32_t i = 0; st == STATUS_OK && i < a->pages.count; i++) {
        st = film_resolve(&l.film_tiles, i, s->padding, threads, &pages[i], err);
        progress_advance(p, page_steps, 0);
    }
    lighting_free(&l, threads->threads);
    return st;
}
