#include "core/io/gltf/paint.h"

#include "core/io/gltf/texcoord.h"

#include <float.h>

static status find_colors(const gltf *doc, const primitive *p, const accessor **out, error *err)
{
    uint32_t number;
    TRY(item_index(&p->attributes, "COLOR_0", doc->accessors.count, &number, err));
    uint32_t width = number != GLTF_NONE && doc->accessors.items[number].width == 3 ? 3 : 4;
    return accessor_find(doc, &p->attributes, "COLOR_0", width, out, err);
}

/* Exporters leave NaNs on faces that were never unwrapped, and those are no reason to refuse a level. */
static float finite_or_zero(double x) { return fabs(x) <= FLT_MAX ? (float)x : 0; }

static vec2 place_in_map(const material_map *map, const accessor *coordinates, uint32_t vertex)
{
    double uv[2] = {0, 0};
    if (coordinates) accessor_read(coordinates, vertex, uv);
    dvec2 at = add2(map->offset, add2(scale2(map->per_u, uv[0]), scale2(map->per_v, uv[1])));
    return (vec2){finite_or_zero(at.x), finite_or_zero(at.y)};
}

status paint_read(const gltf *doc, const primitive *p, const scene_material *m, const posed_vertex *vertices,
                  scene_primitive *out, error *err)
{
    const accessor *colors, *coordinates[MAP_COUNT] = {0};
    TRY(find_colors(doc, p, &colors, err));
    bool varies = colors != NULL;
    for (int k = 0; k < MAP_COUNT; k++) {
        if (!m->maps[k].image) continue;
        texcoord_key key = texcoord_key_of(m->maps[k].texcoord);
        TRY(accessor_find(doc, &p->attributes, key.text, 2, &coordinates[k], err));
        varies = true;
    }
    if (!varies) return STATUS_OK;

    out->paint = allocate(vertex_paint, out->vertex_count);
    if (!out->paint) return FAIL_MEMORY(err);
    for (uint32_t v = 0; v < out->vertex_count; v++) {
        vertex_paint *paint = &out->paint[v];
        double c[4] = {1, 1, 1, 1};
        if (colors) accessor_read(colors, vertices[v].source, c);
        paint->color = narrow((dvec3){clampd(c[0], 0, 1), clampd(c[1], 0, 1), clampd(c[2], 0, 1)});
        paint->alpha = (float)clampd(c[3], 0, 1);
        for (int k = 0; k < MAP_COUNT; k++)
            paint->uv[k] = place_in_map(&m->maps[k], coordinates[k], vertices[v].source);
    }
    return STATUS_OK;
}
