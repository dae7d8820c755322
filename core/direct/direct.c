/* Trace by light, shade by tile. Start beams are traced in order until their strokes fill a budget; the
 * strokes are sorted into tiles, and the tiles are shaded; and so on. No thread needs an atlas of its own,
 * and each texel sums its lights in one order, however they fell into threads and batches: those without a
 * size as the scene lists them, and then those with one.
 *
 * With a cache, the strokes come from it where they can, and all this is done twice: once to tell a retoucher
 * what would be drawn, and once to draw what it does not have.
 *
 * A crew first traces the beams that the cache lacks. If that was all of them, it then draws the tiles too,
 * a range at a time; otherwise few are stale, and the leader draws those. */
#include "core/direct/direct.h"

#include "core/cache/visibility.h"
#include "core/crew/beams.h"
#include "core/soft/soft.h"

#include <string.h>

#define BATCH_BYTES ((size_t)64 << 20)
#define HELPER_BATCH_BYTES ((size_t)512 << 20) /* so that most often one batch serves all its tasks */
#define TILES_PER_TASK 24

/* Progress steps for each source. */
#define TRACE_STEPS 3
#define SHADE_STEPS 2

/* Strokes come from sources: first each instance, whose strokes measure the area covered, and then each
 * start beam. */
typedef struct {
    const world *world;
    const receivers *receivers;
    canvas canvas;
    casting casting;
    visibility_store store; /* zeroed without a cache, as is the next */
    retoucher *retoucher;
    start_beams beams;
    ARRAY(uint32_t) sized; /* lights that have a size, which come after the others */
    soft *soft;
    shader **shaders; /* one for each worker */
    progress *progress;
    pool *threads;
    crew *crew;
    size_t first_tile, end_tile; /* that are being drawn */

    size_t source_count;
    stroke_set *sets; /* one for each source, empty outside its batch */
    size_t batch_start, batch_end;
    atomic_size_t next_source, batch_bytes;

    ARRAY(mark) marks; /* the batch's, by tile */
    size_t *tile_ends; /* in `marks` */
} lighting;

static size_t batch_budget(const lighting *l)
{
    return crew_helps(l->crew) ? HELPER_BATCH_BYTES : BATCH_BYTES;
}

static bool cast_beam(void *context, const start_beam *start, int worker, stroke_set *out)
{
    lighting *l = context;
    return l->store.cache ? visibility_strokes(&l->store, start, worker, out)
                          : casting_strokes(&l->casting, start, worker, out);
}

static bool make_strokes(lighting *l, size_t source, int worker)
{
    stroke_set *out = &l->sets[source];
    size_t instance_count = l->world->scene->instances.count;
    if (source < instance_count) {
        out->light = NO_LIGHT;
        out->print = l->retoucher ? l->store.objects[source].low : 0;
        return l->world->scene->instances.items[source].unseen ||
               strokes_from_instance(l->receivers, &l->canvas, (uint32_t)source, out);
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
        if (!make_strokes(l, source, worker)) return FAIL_MEMORY(err);
        atomic_fetch_add(&l->batch_bytes, stroke_set_bytes(&l->sets[source]));
        if (source >= l->world->scene->instances.count && (!l->retoucher || retouch_rehearses(l->retoucher)))
            progress_advance(l->progress, TRACE_STEPS, worker);
    }
    return STATUS_OK;
}

/* A counting sort, which keeps the sources' order within each tile. */
static bool sort_marks(lighting *l)
{
    const stroke_set *first = l->sets + l->batch_start, *end = l->sets + l->batch_end;
    size_t *ends = l->tile_ends, total = 0;
    memset(ends, 0, l->canvas.tile_count * sizeof *ends);
    for (const stroke_set *set = first; set < end; set++)
        for (size_t i = 0; i < set->strokes.count; i++) ends[set->strokes.items[i].tile]++;
    for (uint32_t t = 0; t < l->canvas.tile_count; t++) {
        total += ends[t];
        ends[t] = total - ends[t];
    }
    l->marks.count = 0;
    if (!array_reserve(&l->marks, total)) return false;
    l->marks.count = total;
    for (const stroke_set *set = first; set < end; set++)
        for (size_t i = 0; i < set->strokes.count; i++)
            l->marks.items[ends[set->strokes.items[i].tile]++] = (mark){set, &set->strokes.items[i]};
    return true;
}

/* The batch's shading steps, shared out by marks. */
static size_t steps_before(const lighting *l, size_t mark_index)
{
    size_t first_beam = l->world->scene->instances.count;
    if (l->batch_start > first_beam) first_beam = l->batch_start;
    return l->batch_end > first_beam ? SHADE_STEPS * (l->batch_end - first_beam) * mark_index / l->marks.count
                                     : 0;
}

static status shade_tile(void *context, size_t index, int worker, error *err)
{
    lighting *l = context;
    index += l->first_tile;
    size_t from = index ? l->tile_ends[index - 1] : 0, to = l->tile_ends[index];
    if (from == to) return STATUS_OK;
    mark *marks = l->marks.items + from;
    size_t count = l->retoucher ? retouch_offer_marks(l->retoucher, marks, to - from) : to - from;
    if (count > 0) {
        tile spare;
        cell_set wanted = retouch_shield(l->retoucher, (uint32_t)index, &spare);
        if (!shader_draw(l->shaders[worker], l->receivers, &l->canvas, marks, count, wanted))
            return FAIL_MEMORY(err);
        retouch_unshield(l->retoucher, (uint32_t)index, &spare);
    }
    if (!retouch_rehearses(l->retoucher))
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
    return st != STATUS_OK || sort_marks(l) ? st : FAIL_MEMORY(err);
}

static void drop_batch(lighting *l)
{
    for (; l->batch_start < l->batch_end; l->batch_start++) stroke_set_free(&l->sets[l->batch_start]);
}

static status draw(lighting *l, pool *threads, error *err)
{
    bool will_draw_again = retouch_rehearses(l->retoucher) || crew_helps(l->crew);
    bool held = l->batch_start < l->batch_end; /* such a drawing, if it took one batch, leaves it in hand */
    for (l->batch_start = 0; l->batch_start < l->source_count; drop_batch(l)) {
        if (!held) TRY(take_batch(l, threads, err));
        TRY(pool_for(threads, l->end_tile - l->first_tile, shade_tile, l, err));
        if (will_draw_again && l->batch_end - l->batch_start == l->source_count) break;
    }
    return soft_draw(l->soft, &l->canvas, l->retoucher, threads, l->progress, err);
}

/* Lights with a size draw on every tile that exists, so those of a helper's last task must go. */
static status draw_tiles(void *context, size_t first, size_t end, error *err)
{
    lighting *l = context;
    for (size_t i = l->first_tile; i < l->end_tile; i++) free(l->canvas.tiles[i]), l->canvas.tiles[i] = NULL;
    l->first_tile = first, l->end_tile = end;
    return draw(l, l->threads, err);
}

static void record_tile(void *context, size_t index, record *r)
{
    tile **t = &((lighting *)context)->canvas.tiles[index];
    bool is_drawn = *t != NULL;
    record_flag(r, &is_drawn);
    if (is_drawn && !*t && !(*t = allocate_aligned(sizeof **t))) r->failed = true;
    if (is_drawn && *t) record_bytes(r, *t, sizeof **t);
}

static status share_tiles(lighting *l, error *err)
{
    crew_loop loop = {l,
                      l->canvas.tile_count,
                      TILES_PER_TASK,
                      .make_range = draw_tiles,
                      .record = record_tile,
                      .is_fleeting = true,
                      .progress = l->progress,
                      .steps = SHADE_STEPS * (l->beams.count + soft_beams(l->soft)->count)};
    return crew_share(l->crew, &loop, l->threads, err);
}

static status redraw(lighting *l, cache *earlier, size_t steps, direct_counts *counts, error *err)
{
    pool *threads = l->threads;
    bool is_fresh = false;
    if (!visibility_open(earlier, &l->casting, &l->store)) return FAIL_MEMORY(err);
    if (l->crew) {
        progress_begin(l->progress, l->progress->stage, l->progress->from, l->progress->to);
        TRY(crew_trace_beams(l->crew, &l->store, &l->beams, soft_beams(l->soft), threads, l->progress,
                             &is_fresh, err));
        progress_expect_part(l->progress, steps, 1);
    }
    if (crew_helps(l->crew)) return share_tiles(l, err);

    if (!(l->retoucher = retouch_create(earlier, l->store.ground, &l->canvas))) return FAIL_MEMORY(err);
    TRY(draw(l, threads, err));
    TRY(retouch_recall(l->retoucher, threads, err));
    if (retouch_wants_any(l->retoucher)) TRY(is_fresh ? share_tiles(l, err) : draw(l, threads, err));
    drop_batch(l);

    size_t traced = 0;
    for (size_t i = 0; i < l->world->scene->lights.count; i++) traced += atomic_load(&l->store.traced[i]);
    counts->reused = counts->traced - traced, counts->traced = traced;
    return retouch_keep(l->retoucher, threads, err);
}

static bool aim_lights(lighting *l, direct_counts *counts)
{
    const scene *s = l->world->scene;
    *counts = (direct_counts){0};
    for (uint32_t i = 0; i < s->lights.count; i++) {
        dvec3 color = s->lights.items[i].color;
        bool shines = color.x + color.y + color.z > 0 && !s->lights.items[i].unseen;
        if (shines &&
            !(s->lights.items[i].size > 0 ? array_push(&l->sized, i)
                                          : start_beams_add(&l->beams, s, i, &l->world->top.bounds)))
            return false;
        ++*(shines ? &counts->traced : &counts->skipped);
    }
    return true;
}

static bool equip(lighting *l, isa_path isa, int workers)
{
    l->source_count = l->world->scene->instances.count + l->beams.count;
    l->end_tile = l->canvas.tile_count;
    l->sets = allocate(stroke_set, l->source_count);
    l->tile_ends = allocate(size_t, l->canvas.tile_count);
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
    array_free(&l->marks);
    array_free(&l->beams);
    array_free(&l->sized);
    soft_free(l->soft);
    retouch_free(l->retoucher);
    visibility_free(&l->store);
    casting_free(&l->casting);
    canvas_free(&l->canvas);
}

status direct_light(const receivers *r, const settings *s, cache *earlier, crew *others, isa_path isa,
                    pool *threads, progress *p, page *pages, direct_counts *counts, error *err)
{
    const atlas *a = r->atlas;
    lighting l = {.world = r->world,
                  .receivers = r,
                  .progress = p,
                  .threads = threads,
                  .crew = earlier ? others : NULL};
    status st = casting_prepare(r, &l.canvas, s->quality, isa, threads, &l.casting, err);
    if (st == STATUS_OK &&
        !(canvas_create(a, &l.canvas) && aim_lights(&l, counts) && equip(&l, isa, threads->threads)))
        st = FAIL_MEMORY(err);
    soft_job job = {r,  l.sized.items,    l.sized.count,     s->quality, isa, cast_beam,
                    &l, batch_budget(&l), crew_helps(l.crew)};
    if (st == STATUS_OK) st = soft_plan(&job, threads, &l.soft, err);

    /* Developing the pages is given a twentieth of the steps. */
    size_t steps = (TRACE_STEPS + SHADE_STEPS) * l.beams.count + (st == STATUS_OK ? soft_steps(l.soft) : 0),
           page_steps = steps / (20 * a->pages.count + 1) + 1;
    steps += page_steps * a->pages.count;
    progress_expect(p, steps);
    if (st == STATUS_OK) st = earlier ? redraw(&l, earlier, steps, counts, err) : draw(&l, threads, err);
    for (uint32_t i = 0; st == STATUS_OK && i < a->pages.count; i++) {
        st = canvas_develop(&l.canvas, i, s->padding, threads, &pages[i], err);
        progress_advance(p, page_steps, 0);
    }
    lighting_free(&l, threads->threads);
    return st;
}
