#include "core/exec/direct_plan.h"

#include "core/base/scramble.h"
#include "core/exec/beam_cache.h"
#include "core/exec/tile_cache.h"

#include <string.h>

#define BEAMS_PER_PART 48 /* eight point lights' */
#define TILES_PER_PART 24
#define HELPER_BATCH_BYTES ((size_t)512 << 20) /* so that most often one batch serves all its tasks */

struct cached_drawing {
    direct_pass *pass;
    progress *progress;
    uint32_t number;
    beam_cache beams;
    tile_cache *tiles; /* NULL on a helper */
    uint64_t *hashes;  /* one for each of the pass's sources */

    uint8_t *is_shared; /* for each beam, whether helpers trace it */
    ARRAY(size_t) shared;
};

static size_t instance_count(const direct_pass *d) { return d->source_count - d->beams.count; }

static bool trace(void *context, size_t beam, int worker, beam_trace *out)
{
    cached_drawing *w = context;
    return beam_cache_trace(&w->beams, beam, worker, out, &w->hashes[instance_count(w->pass) + beam]);
}

static direct_drawing drawing_of(cached_drawing *w)
{
    direct_drawing how = direct_whole_drawing(w->pass, NULL);
    how.context = w, how.trace = trace, how.keeps_batch = true;
    return how;
}

/* Tracing by helpers ----------------------------------------------------------------------------------- */

static status look_up(void *context, size_t beam, int worker, error *err)
{
    (void)err;
    cached_drawing *w = context;
    w->is_shared[beam] = !beam_cache_has(&w->beams, beam, worker);
    return STATUS_OK;
}

/* The leader keeps a small edit to itself: it has traced that before a helper has loaded the scene. */
static status choose_beams(const plan_step *s, error *err)
{
    cached_drawing *w = s->context;
    size_t count = w->pass->beams.count, lacking = 0;
    TRY(pool_for(w->pass->threads, count, look_up, w, err));
    for (size_t i = 0; i < count; i++) lacking += w->is_shared[i];
    if (lacking < BEAMS_PER_PART && lacking < count) memset(w->is_shared, 0, count);
    return STATUS_OK;
}

static void record_choice(const plan_step *s, size_t item, record *r)
{
    (void)item;
    cached_drawing *w = s->context;
    record_bytes(r, w->is_shared, w->pass->beams.count);
}

static status list_beams(const plan_step *s, error *err)
{
    cached_drawing *w = s->context;
    for (size_t i = 0; i < w->pass->beams.count; i++)
        if (w->is_shared[i] && !array_push(&w->shared, i)) return FAIL_MEMORY(err);
    progress_expect_part(w->progress, w->shared.count, 0.5);
    return STATUS_OK;
}

static size_t count_beams(const plan_step *s) { return ((cached_drawing *)s->context)->shared.count; }

static status trace_shared(const plan_step *s, size_t item, int worker, error *err)
{
    cached_drawing *w = s->context;
    beam_trace made = {0};
    bool ok = trace(w, w->shared.items[item], worker, &made);
    shadow_map_free(made.map);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

/* An entry that a full cache has not kept goes empty, and whoever needs that beam traces it again. */
static void record_beam(const plan_step *s, size_t item, record *r)
{
    cached_drawing *w = s->context;
    const start_beam *beam = &w->pass->beams.items[w->shared.items[item]];
    cache *c = w->beams.cache;
    cache_key key = beam_cache_key(&w->beams, beam);
    bytes entry = {0};
    if (!r->reading && !c->get(c, key, &entry)) entry.count = 0;
    record_array(r, entry);
    if (r->reading && entry.count > 0) c->put(c, key, span_of(&entry));
    atomic_store(&w->beams.traced[beam->light], true);
    array_free(&entry);
}

/* Shading by helpers ----------------------------------------------------------------------------------- */

/* Helpers shade whole tiles, which pays only if no beam was known. */
static bool helpers_shade(const cached_drawing *w)
{
    return w->shared.count > 0 && w->shared.count == w->pass->beams.count;
}

static size_t count_tiles(const plan_step *s)
{
    const cached_drawing *w = s->context;
    return helpers_shade(w) && (!w->tiles || tile_cache_lacks_any(w->tiles)) ? w->pass->tiles.tile_count : 0;
}

static status shade_tiles(const plan_step *s, size_t first, size_t end, error *err)
{
    cached_drawing *w = s->context;
    film_tiles_clear(&w->pass->tiles);
    direct_drawing how = drawing_of(w);
    how.first_tile = first, how.end_tile = end, how.batch_bytes = HELPER_BATCH_BYTES;
    return direct_draw(w->pass, &how, err);
}

static void record_tile(const plan_step *s, size_t number, record *r)
{
    film_tiles *tiles = &((cached_drawing *)s->context)->pass->tiles;
    bool is_drawn = tiles->tiles[number] != NULL;
    record_flag(r, &is_drawn);
    if (!is_drawn || r->failed) return;
    tile *t = film_tile(tiles, number);
    r->failed = !t;
    if (t) record_bytes(r, t, film_tile_size(tiles));
}

/* The leader's steps ----------------------------------------------------------------------------------- */

static bool hash_bins(void *context, bin_ref *refs, size_t count, int worker)
{
    (void)worker;
    cached_drawing *w = context;
    tile_cache_hash(w->tiles, (bin_run){refs, refs + count}, w->hashes);
    return true;
}

static status recall_tiles(const plan_step *s, error *err)
{
    cached_drawing *w = s->context;
    direct_pass *d = w->pass;
    if (!(w->tiles = tile_cache_create(w->beams.cache, d, w->number))) return FAIL_MEMORY(err);
    /* Where an object stands has no bearing on the texels that it covers. */
    const scene_instance *placed = d->lighting->patches->geometry->scene->instances.items;
    for (size_t i = 0; i < instance_count(d); i++)
        w->hashes[i] = scramble(w->beams.objects.meshes[placed[i].mesh].low + i);

    direct_drawing how = drawing_of(w);
    how.shade = hash_bins, how.tracing = w->progress;
    progress_expect_part(w->progress, DIRECT_TRACE_STEPS * d->beams.count, 0.6);
    TRY(direct_draw(d, &how, err));
    progress_expect_part(w->progress,
                         helpers_shade(w) ? d->tiles.tile_count : DIRECT_SHADE_STEPS * d->beams.count, 1);
    return tile_cache_recall(w->tiles, err);
}

static bool shade_stale(void *context, bin_ref *refs, size_t count, int worker)
{
    return tile_cache_shade(((cached_drawing *)context)->tiles, refs, count, worker);
}

static status finish_tiles(const plan_step *s, error *err)
{
    cached_drawing *w = s->context;
    direct_drawing how = drawing_of(w);
    how.shade = shade_stale, how.shading = w->progress;
    if (!helpers_shade(w) && tile_cache_lacks_any(w->tiles)) TRY(direct_draw(w->pass, &how, err));
    direct_drop_batch(w->pass);
    return tile_cache_keep(w->tiles, err);
}

cached_drawing *direct_plan(direct_pass *d, uint32_t number, cache *c, bool has_helpers, progress *p,
                            work_plan *steps)
{
    cached_drawing *w = allocate(cached_drawing, 1);
    if (!w) return NULL;
    *w = (cached_drawing){d, p, number, .hashes = allocate(uint64_t, d->source_count),
                          .is_shared = allocate(uint8_t, d->beams.count)};
    uint32_t id = DIRECT_PLAN + IDS_PER_PASS * number;
    const plan_step tracing[] = {
        {STEP_LEADER, id, w, .run = choose_beams, .record = record_choice},
        {STEP_SETUP, 0, w, .run = list_beams},
        {STEP_TASKS, id + 1, w, .count = count_beams, .items_per_part = BEAMS_PER_PART, .make = trace_shared,
         .progress_steps = 1, .record = record_beam, .feeds_tasks = true},
    };
    const plan_step shading[] = {
        {STEP_LEADER, 0, w, .run = recall_tiles},
        {STEP_TASKS, id + 2, w, .count = count_tiles, .items_per_part = TILES_PER_PART,
         .make_range = shade_tiles, .progress_steps = 1, .record = record_tile},
        {STEP_LEADER, 0, w, .run = finish_tiles},
    };
    bool ok = w->hashes && w->is_shared && beam_cache_open(c, d, &w->beams);
    for (size_t i = 0; ok && has_helpers && i < COUNT_OF(tracing); i++) ok = array_push(steps, tracing[i]);
    for (size_t i = 0; ok && i < COUNT_OF(shading); i++) ok = array_push(steps, shading[i]);
    if (ok) return w;
    cached_drawing_free(w);
    return NULL;
}

void cached_drawing_free(cached_drawing *w)
{
    if (!w) return;
    beam_cache_free(&w->beams);
    tile_cache_free(w->tiles);
    free(w->hashes);
    free(w->is_shared);
    array_free(&w->shared);
    free(w);
}

size_t cached_drawing_traced(const cached_drawing *w)
{
    size_t traced = 0;
    for (size_t i = 0; i < w->pass->stated->count; i++) traced += atomic_load(&w->beams.traced[i]);
    return traced;
}
