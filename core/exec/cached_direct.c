/* There are two drawings. The first shades nothing: it marks the cells of each source that the cache has no
 * marks for. Those tell which cells are stale, and the second draws the sources that touch them. */
#include "core/exec/cached_direct.h"

#include "core/exec/tile_cache.h"

typedef struct {
    direct_pass *pass;
    beam_cache beams;
    mark_table marks;
    tile_cache *tiles;
    bool *is_drawn; /* for each source, in the drawing at hand */
} cached_drawing;

static bool trace(void *context, size_t beam, int worker, beam_trace *out)
{
    cached_drawing *w = context;
    return beam_cache_trace(&w->beams, beam, worker, out,
                            &w->marks.hashes[direct_beam_source(w->pass, beam)]);
}

static bool mark(void *context, bin_ref *refs, size_t count, int worker)
{
    (void)worker;
    return marks_add(&((cached_drawing *)context)->marks, (bin_run){refs, refs + count});
}

static bool shade_stale(void *context, bin_ref *refs, size_t count, int worker)
{
    return tile_cache_shade(((cached_drawing *)context)->tiles, refs, count, worker);
}

static size_t drawn_beams(const cached_drawing *w)
{
    size_t count = 0;
    for (size_t i = 0; i < w->pass->beams.count; i++) count += w->is_drawn[direct_beam_source(w->pass, i)];
    return count;
}

static status draw(cached_drawing *w, progress *p, error *err)
{
    size_t unknown = marks_recall(&w->marks, w->is_drawn);
    direct_drawing how = {
        w, trace, mark, w->is_drawn, .keeps_batch = unknown == w->pass->source_count, .tracing = p};
    progress_expect_part(p, DIRECT_TRACE_STEPS * drawn_beams(w), 0.6);
    TRY(direct_draw(w->pass, &how, err));
    if (unknown > 0) marks_keep(&w->marks);

    TRY(tile_cache_recall(w->tiles, err));
    tile_cache_choose_sources(w->tiles, w->is_drawn);
    how = (direct_drawing){w, trace, shade_stale, w->is_drawn, tile_cache_stale(w->tiles), .shading = p};
    progress_expect_part(p, DIRECT_SHADE_STEPS * w->pass->beams.count, 1);
    TRY(direct_draw(w->pass, &how, err));
    return tile_cache_keep(w->tiles, err);
}

status direct_draw_cached(direct_pass *d, uint32_t number, cache *c, progress *p, size_t *traced, error *err)
{
    cached_drawing w = {d, .is_drawn = allocate(bool, d->source_count)};
    bool ok = w.is_drawn && beam_cache_open(c, d, &w.beams) && marks_create(&w.beams, number, &w.marks) &&
              (w.tiles = tile_cache_create(&w.marks));
    status st = ok ? draw(&w, p, err) : FAIL_MEMORY(err);
    *traced = 0;
    for (size_t i = 0; ok && i < d->stated->count; i++) *traced += atomic_load(&w.beams.traced[i]);

    tile_cache_free(w.tiles);
    marks_free(&w.marks);
    beam_cache_free(&w.beams);
    free(w.is_drawn);
    return st;
}
