/* A pass has one entry, with the marks of the last bake that had its atlas. */
#include "core/exec/marks.h"

#include "core/base/scramble.h"
#include "core/exec/atlas_entry.h"

#include <string.h>

#define NO_SOURCE UINT64_MAX

static direct_pass *pass_of(const mark_table *m) { return m->beams->pass; }

static void name_sources(mark_table *m)
{
    const direct_pass *d = pass_of(m);
    const scene *s = d->lighting->patches->geometry->scene;
    /* Where an object stands has no bearing on the texels that it covers. */
    for (size_t i = 0; i < s->instances.count; i++)
        m->names[i] = m->hashes[i] = scramble(m->beams->objects.meshes[s->instances.items[i].mesh].low + i);
    for (size_t i = 0; i < d->beams.count; i++)
        m->names[direct_beam_source(d, i)] = beam_cache_name(m->beams, i).low;
}

bool marks_create(const beam_cache *beams, uint32_t number, mark_table *out)
{
    const direct_pass *d = beams->pass;
    *out = (mark_table){beams,
                        key_begin("pass"),
                        beams->objects.all,
                        allocate(uint64_t, d->source_count),
                        allocate(uint64_t, d->source_count),
                        allocate(tile_marks, d->tiles.tile_count)};
    if (!out->names || !out->hashes || !out->tiles) return false;
    name_sources(out);

    const scene_patches *r = d->lighting->patches;
    const uint32_t how[] = {d->lighting->quality, d->kind, number};
    KEY_ADD(&out->pass_key, how);
    KEY_ADD_ITEMS(&out->scene, r->is_culled, r->is_culled ? r->geometry->scene->instances.count : 0);
    key_add_rounding(&out->scene, d->lighting->rays);
    return key_add_atlas(&out->pass_key, r->geometry->scene, r->atlas);
}

static void clear_tiles(mark_table *m)
{
    for (uint32_t i = 0; m->tiles && i < pass_of(m)->tiles.tile_count; i++) array_free(&m->tiles[i]);
}

void marks_free(mark_table *m)
{
    clear_tiles(m);
    free(m->tiles);
    free(m->hashes);
    free(m->names);
    *m = (mark_table){0};
}

/* Marking ---------------------------------------------------------------------------------------------- */

/* A run's polygons are summed along rows together, so their rounding may reach any texel between them. */
cell_set cells_of_run(const direct_pass *d, bin_run run)
{
    const bin *k = run.first->bin;
    tile_extent all = k->kind == BIN_PENUMBRA ? patch_extent(d->lighting->patches, &d->tiles, k) : k->extent;
    for (const bin_ref *ref = run.first + 1; ref < run.end; ref++) all = extent_union(all, ref->bin->extent);
    return cells_of_extent(all);
}

/* Adds one if there is none. NULL if memory runs out. */
static cell_mark *mark_of(tile_marks *list, uint64_t source)
{
    size_t at = list->count;
    while (at > 0 && list->items[at - 1].source > source) at--;
    if (at > 0 && list->items[at - 1].source == source) return &list->items[at - 1];
    if (!array_reserve(list, 1)) return NULL;
    memmove(list->items + at + 1, list->items + at, (list->count++ - at) * sizeof *list->items);
    list->items[at] = (cell_mark){source, 0};
    return &list->items[at];
}

bool marks_add(mark_table *m, bin_run bins)
{
    cell_mark *mark = NULL;
    for (bin_run run = {.end = bins.first}; run.end < bins.end;) {
        run = bin_run_from(run.end, bins.end);
        if (bins.end - run.first > 8) __builtin_prefetch(run.first[8].bin);
        size_t source = direct_source_of(pass_of(m), run.first);
        if (!mark || mark->source != source) mark = mark_of(&m->tiles[run.first->bin->tile], source);
        if (!mark) return false;
        if (run.first->bin->kind != BIN_PATCH) mark->cells |= cells_of_run(pass_of(m), run);
    }
    return true;
}

/* The entry -------------------------------------------------------------------------------------------- */

typedef struct {
    cache_key scene;
    uint64_t count;
    uint64_t *names, *hashes;
} kept_sources;

static void record_marks(record *r, kept_sources *sources, mark_table *m)
{
    record_value(r, sources->scene);
    r->failed |= !key_equals(sources->scene, m->scene);
    record_value(r, sources->count);
    record_items(r, sources->names, sources->count);
    record_items(r, sources->hashes, sources->count);
    for (uint32_t i = 0; i < pass_of(m)->tiles.tile_count; i++) record_array(r, m->tiles[i]);
}

void marks_keep(mark_table *m)
{
    record r = {0};
    record_marks(&r, &(kept_sources){m->scene, pass_of(m)->source_count, m->names, m->hashes}, m);
    record_put(&r, m->beams->cache, m->pass_key);
}

typedef struct {
    uint64_t name, source;
} named_source;

static int by_name(const void *left, const void *right)
{
    const named_source *a = left, *b = right;
    return (a->name > b->name) - (a->name < b->name);
}

/* Turns each kept name into the number that its source has now. One that has changed places with another is
 * left unknown, so that the marks stay in order. */
static bool renumber(mark_table *m, kept_sources *kept, bool *is_unknown)
{
    size_t count = pass_of(m)->source_count;
    named_source *sorted = allocate(named_source, count);
    if (!sorted) return false;
    for (size_t i = 0; i < count; i++) sorted[i] = (named_source){m->names[i], i};
    qsort(sorted, count, sizeof *sorted, by_name);
    for (uint64_t i = 0, next = 0; i < kept->count; i++) {
        const named_source *now =
            bsearch(&(named_source){kept->names[i], 0}, sorted, count, sizeof *sorted, by_name);
        kept->names[i] = now && now->source >= next ? now->source : NO_SOURCE;
        if (kept->names[i] == NO_SOURCE) continue;
        is_unknown[now->source] = false, m->hashes[now->source] = kept->hashes[i];
        next = now->source + 1;
    }
    free(sorted);
    return true;
}

static void keep_known(tile_marks *list, const kept_sources *kept)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        cell_mark mark = list->items[i];
        if (mark.source < kept->count && (mark.source = kept->names[mark.source]) != NO_SOURCE)
            list->items[count++] = mark;
    }
    list->count = count;
}

size_t marks_recall(mark_table *m, bool *is_unknown)
{
    const direct_pass *d = pass_of(m);
    memset(is_unknown, true, d->source_count);
    kept_sources kept = {0};
    record r = record_get(m->beams->cache, m->pass_key);
    record_marks(&r, &kept, m);
    if (!record_end(&r) || !renumber(m, &kept, is_unknown)) clear_tiles(m);
    for (uint32_t i = 0; i < d->tiles.tile_count; i++) keep_known(&m->tiles[i], &kept);
    free(kept.names);
    free(kept.hashes);

    direct_complete_lights(d, is_unknown);
    size_t unknown = 0;
    for (size_t i = 0; i < d->source_count; i++) unknown += is_unknown[i];
    return unknown;
}
