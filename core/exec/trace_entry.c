#include "core/exec/trace_entry.h"

#define MAX_SHADOW_MAP_SIDE (1 << 14)
#define MAX_COORDINATE 1e6f /* in a face's own coordinates, where its corners are about 1 apart */

static size_t blocks_along(int pixels) { return (size_t)(pixels - 1) / SHADOW_MAP_BLOCK + 1; }

static void record_shadow_map(record *r, shadow_map *m)
{
    depth_map *map = &m->map;
    record_value(r, map->width);
    record_value(r, map->height);
    record_value(r, map->corner);
    record_value(r, map->scale);
    record_array(r, map->inverse_depth);
    record_flag(r, &m->is_whole);
    r->failed |= map->width < 1 || map->width > MAX_SHADOW_MAP_SIDE || map->height < 1 ||
                 map->height > MAX_SHADOW_MAP_SIDE ||
                 map->inverse_depth.count != (size_t)map->width * (size_t)map->height + LANES;
    if (r->failed || m->is_whole) return;

    size_t blocks = blocks_along(map->width) * blocks_along(map->height);
    record_value(r, m->low);
    record_value(r, m->high);
    record_items(r, m->front, 2 * blocks);
    if (r->failed) return;
    m->back = m->front + blocks;
    m->block_columns = (int)blocks_along(map->width);
}

void record_trace(record *r, const start_beam *beam, stored_trace *t)
{
    bool has_map = t->map != NULL;
    record_flag(r, &t->has_transmitters);
    record_flag(r, &has_map);
    record_array(r, t->faces);
    record_array(r, t->polygons.corners);
    record_array(r, t->polygons.ends);
    record_array(r, t->clusters);
    if (!has_map || r->failed) return;
    if (r->reading && (t->map = allocate(shadow_map, 1))) t->map->map.beam = *beam;
    r->failed = !t->map;
    if (t->map) record_shadow_map(r, t->map);
}

static bool polygons_are_sound(const polygon_list *list)
{
    uint32_t start = 0;
    bool sound = true;
    for (size_t i = 0; i < list->ends.count; start = list->ends.items[i++])
        sound &= list->ends.items[i] >= start + 3 && list->ends.items[i] - start <= POLYGON_CORNERS / 2;
    for (size_t i = 0; i < list->corners.count; i++)
        sound &= fabsf(list->corners.items[i].x) + fabsf(list->corners.items[i].y) < MAX_COORDINATE;
    return sound && start == list->corners.count;
}

bool stored_trace_is_sound(const stored_trace *t, const beam_scene *w)
{
    size_t instances = w->scene->instances.count;
    bool sound = polygons_are_sound(&t->polygons);
    for (size_t i = 0; sound && i < t->faces.count; i++) {
        const lit_face *f = &t->faces.items[i];
        sound = f->instance < instances && f->face < beam_mesh_of(w, f->instance)->faces.faces.count &&
                (size_t)f->first_polygon + f->polygon_count <= t->polygons.ends.count;
    }
    for (size_t i = 0; sound && i < t->clusters.count; i++) {
        placed_cluster p = t->clusters.items[i];
        sound = p.instance < instances && p.cluster < beam_mesh_of(w, p.instance)->clusters.clusters.count;
    }
    return sound;
}

stored_trace stored_trace_view(const beam_trace *trace)
{
    return (stored_trace){{(lit_face *)trace->faces, trace->face_count, 0},
                          *trace->polygons,
                          {(placed_cluster *)trace->clusters, trace->cluster_count, 0},
                          trace->has_transmitters,
                          trace->map};
}

beam_trace stored_trace_lend(stored_trace *t)
{
    shadow_map *map = t->map;
    t->map = NULL;
    return (beam_trace){t->faces.items,    t->faces.count,      &t->polygons, t->clusters.items,
                        t->clusters.count, t->has_transmitters, map};
}

void stored_trace_free(stored_trace *t)
{
    array_free(&t->faces);
    polygon_list_free(&t->polygons);
    array_free(&t->clusters);
    shadow_map_free(t->map);
    *t = (stored_trace){0};
}
