/* Trace by light, shade by tile. Start beams are traced in order until their bins fill a budget; the bins are
 * sorted into tiles, and the tiles are shaded; and so on. So no thread needs an atlas of its own, and memory
 * does not grow with the number of lights. */
#include "core/integrate/direct.h"

#include "core/lights/light_merge.h"

#include <stdatomic.h>
#include <string.h>

struct merged_lighting {
    lighting lighting;
    light_set lights;
};

static size_t instance_count(const direct_pass *d)
{
    return d->lighting->patches->geometry->scene->instances.count;
}

static bool merge_lights(direct_pass *d)
{
    struct merged_lighting *m = d->merged = allocate(struct merged_lighting, 1);
    if (!m) return false;
    m->lighting = *d->lighting, m->lighting.lights = &m->lights;
    d->lighting = &m->lighting;
    return lights_merge(d->stated, m->lighting.rays, m->lighting.quality == QUALITY_PREVIEW, &m->lights);
}

status direct_open(const lighting *l, shading_kind kind, pool *threads, direct_pass *out, error *err)
{
    *out = (direct_pass){l, threads, kind, .stated = l->lights};
    if (l->quality != QUALITY_EXACT && !merge_lights(out)) return FAIL_MEMORY(err);
    l = out->lighting;
    size_t count = l->lights->count;
    out->lights = allocate(traced_light, count), out->footprints = allocate(light_footprint, count);
    out->tracers = allocate(trace_scratch *, threads->threads),
    out->shaders = shaders_create(l, kind, threads->threads);
    bool ok = out->lights && out->tracers && out->shaders && out->footprints &&
              film_tiles_create(l->patches->atlas, kind == SHADE_LUX_AND_DIRECTION, &out->tiles);
    for (int i = 0; ok && i < threads->threads; i++)
        ok = (out->tracers[i] = trace_scratch_create(l->isa)) != NULL;
    for (uint32_t i = 0; ok && i < count; i++) ok = lighting_aim(l, i, &out->beams, &out->lights[i]);
    out->source_count = instance_count(out) + out->beams.count;
    return ok && (out->sets = allocate(binned_beam, out->source_count)) ? STATUS_OK : FAIL_MEMORY(err);
}

static void drop_batch(direct_pass *d);

void direct_close(direct_pass *d)
{
    if (!d->lighting) return;
    drop_batch(d);
    for (int i = 0; d->tracers && i < d->threads->threads; i++) trace_scratch_free(d->tracers[i]);
    free(d->tracers);
    shaders_free(d->shaders, d->threads->threads);
    free(d->sets);
    free(d->footprints);
    free(d->lights);
    array_free(&d->beams);
    film_tiles_free(&d->tiles);
    if (d->merged) array_free(&d->merged->lights);
    free(d->merged);
    *d = (direct_pass){0};
}

void direct_complete_lights(const direct_pass *d, bool *is_drawn)
{
    for (const traced_light *l = d->lights; l < d->lights + d->lighting->lights->count; l++) {
        bool *own = is_drawn + direct_beam_source(d, l->first_beam);
        if (l->source->radius > 0 && memchr(own, true, l->beam_count)) memset(own, true, l->beam_count);
    }
}

/* Batches ---------------------------------------------------------------------------------------------- */

typedef struct {
    direct_pass *pass;
    const direct_drawing *how;
    atomic_size_t next_source, bytes;
} drawing;

/* The light with a size that a source is a beam of, or NULL. All of its beams must be in one batch. */
static const traced_light *sized_light_of(const direct_pass *d, size_t source)
{
    if (source < instance_count(d) || source >= d->source_count) return NULL;
    const traced_light *light = &d->lights[d->beams.items[source - instance_count(d)].light];
    return light->source->radius > 0 ? light : NULL;
}

static bool starts_sized_light(const direct_pass *d, size_t source)
{
    const traced_light *light = sized_light_of(d, source);
    return light && source == instance_count(d) + light->first_beam;
}

static bool make_bins(const drawing *w, size_t source, int worker)
{
    direct_pass *d = w->pass;
    const direct_drawing *how = w->how;
    binned_beam *out = &d->sets[source];
    bool is_drawn = !how->is_drawn || how->is_drawn[source];
    if (source < instance_count(d))
        return !is_drawn || bins_from_instance(d->lighting->patches, &d->tiles, (uint32_t)source, &out->bins);

    size_t number = source - instance_count(d);
    out->beam = &d->beams.items[number], out->light = &d->lights[out->beam->light];
    if (!is_drawn) return true;
    beam_trace trace = {0};
    bool ok = how->trace ? how->trace(how->context, number, worker, &trace)
                         : trace_beam(d->tracers[worker], d->lighting, out->beam, NULL, &trace);
    /* A footprint reads polygons beside the texels that it shades. */
    const cell_set *wanted = sized_light_of(d, source) ? NULL : how->wanted;
    ok = ok && bins_from_trace(d->lighting, &d->tiles, &trace, wanted, out);
    shadow_map_free(trace.map);
    if (how->tracing) progress_advance(how->tracing, DIRECT_TRACE_STEPS, worker);
    return ok;
}

/* Claims the next source, unless the batch is full and may end there. */
static bool claim_source(drawing *w, size_t *source)
{
    const direct_pass *d = w->pass;
    size_t most = w->how->batch_bytes ? w->how->batch_bytes : DIRECT_BATCH_BYTES;
    *source = atomic_load(&w->next_source);
    do {
        bool may_end = !sized_light_of(d, *source) || starts_sized_light(d, *source);
        if (*source == d->source_count || (may_end && atomic_load(&w->bytes) >= most)) return false;
    } while (!atomic_compare_exchange_weak(&w->next_source, source, *source + 1));
    return true;
}

/* Each worker runs one of these. A source that is claimed is finished, so the batch has no gaps. */
static status fill_batch(void *context, size_t index, int worker, error *err)
{
    (void)index;
    drawing *w = context;
    for (size_t source; claim_source(w, &source);) {
        TRY(pool_heed_stop(w->pass->threads, err));
        if (!make_bins(w, source, worker)) return FAIL_MEMORY(err);
        atomic_fetch_add(&w->bytes, binned_beam_bytes(&w->pass->sets[source]));
    }
    return STATUS_OK;
}

static status make_footprint(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    direct_pass *d = context;
    size_t source = d->batch_start + index;
    if (!starts_sized_light(d, source)) return STATUS_OK;
    const traced_light *light = sized_light_of(d, source);
    light_footprint *out = &d->footprints[light - d->lights];
    return footprint_build(d->lighting, &d->tiles, light, &d->sets[source], out) ? STATUS_OK
                                                                                 : FAIL_MEMORY(err);
}

/* The polygons of a light with a size are not shaded themselves: its footprint reads them. */
static bool sort_batch(direct_pass *d)
{
    ARRAY(const binned_beam *) sets = {0};
    bool ok = true;
    for (size_t source = d->batch_start; ok && source < d->batch_end; source++) {
        if (starts_sized_light(d, source))
            ok = array_push(&sets, &d->footprints[d->sets[source].beam->light].reached);
        if (sized_light_of(d, source)) bins_drop_polygons(&d->sets[source].bins);
        ok = ok && array_push(&sets, &d->sets[source]);
    }
    ok = ok && bins_sort(sets.items, sets.count, d->tiles.tile_count, &d->sorted);
    array_free(&sets);
    return ok;
}

static status take_batch(drawing *w, error *err)
{
    direct_pass *d = w->pass;
    atomic_store(&w->bytes, 0);
    atomic_store(&w->next_source, d->batch_start);
    status st = pool_for(d->threads, (size_t)d->threads->threads, fill_batch, w, err);
    d->batch_end = atomic_load(&w->next_source);
    TRY(st);
    TRY(pool_for(d->threads, d->batch_end - d->batch_start, make_footprint, d, err));
    return sort_batch(d) ? STATUS_OK : FAIL_MEMORY(err);
}

static void drop_batch(direct_pass *d)
{
    for (; d->batch_start < d->batch_end; d->batch_start++) {
        if (starts_sized_light(d, d->batch_start))
            footprint_free(&d->footprints[sized_light_of(d, d->batch_start) - d->lights]);
        binned_beam_free(&d->sets[d->batch_start]);
    }
    bins_by_tile_free(&d->sorted);
}

/* The batch's shading steps, shared out by bins. */
static size_t steps_before(const direct_pass *d, size_t ref)
{
    size_t first = d->batch_start > instance_count(d) ? d->batch_start : instance_count(d);
    return d->batch_end > first ? DIRECT_SHADE_STEPS * (d->batch_end - first) * ref / d->sorted.count : 0;
}

static status shade_tile(void *context, size_t index, int worker, error *err)
{
    const drawing *w = context;
    const direct_drawing *how = w->how;
    direct_pass *d = w->pass;
    size_t from = d->sorted.starts[index], to = d->sorted.starts[index + 1];
    if (from == to) return STATUS_OK;
    bin_ref *refs = d->sorted.refs + from;
    bool ok = how->shade
                  ? how->shade(how->context, refs, to - from, worker)
                  : shade_bins(d->shaders[worker], &d->tiles, (bin_run){refs, refs + (to - from)}, ALL_CELLS);
    if (how->shading) progress_advance(how->shading, steps_before(d, to) - steps_before(d, from), worker);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

status direct_draw(direct_pass *d, const direct_drawing *how, error *err)
{
    drawing w = {.pass = d, .how = how};
    bool is_held = d->batch_start < d->batch_end;
    if (!is_held) d->batch_start = d->batch_end = 0;
    for (; d->batch_start < d->source_count; drop_batch(d)) {
        if (!is_held) TRY(take_batch(&w, err));
        TRY(pool_for(d->threads, d->tiles.tile_count, shade_tile, &w, err));
        if (how->keeps_batch && d->batch_end - d->batch_start == d->source_count) break;
    }
    return STATUS_OK;
}

status direct_resolve(direct_pass *d, film *f, int channel, size_t first_page, error *err)
{
    for (size_t i = 0; i < d->tiles.atlas->pages.count; i++)
        TRY(film_resolve(&d->tiles, i, f, &f->pages.items[first_page + i], channel, TILES_FREED, d->threads,
                         err));
    return STATUS_OK;
}
