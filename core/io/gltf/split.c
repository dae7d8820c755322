#include "core/io/gltf/split.h"

#include <string.h>

static bool same_vertex(const split_vertex *a, const split_vertex *b)
{
    return a->uv.x == b->uv.x && a->uv.y == b->uv.y && a->at.x == b->at.x && a->at.y == b->at.y &&
           memcmp(a->source, b->source, sizeof a->source) == 0;
}

static size_t hash_vertex(const split_vertex *v)
{
    uint32_t words[5];
    memcpy(words, v->source, sizeof v->source);
    memcpy(words + 3, &v->uv, sizeof v->uv);
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(words); i++) hash = (hash ^ words[i]) * 0x9E3779B97F4A7C15u;
    return hash >> 32;
}

/* There is room already, and the table has a power of two of slots, of which some stay empty. */
static uint32_t find_or_add(split *s, const split_vertex *v)
{
    for (size_t at = hash_vertex(v);; at++) {
        uint32_t *slot = &s->table.items[at & (s->table.count - 1)];
        if (!*slot) {
            s->vertices.items[s->vertices.count++] = *v;
            return (*slot = (uint32_t)s->vertices.count) - 1;
        }
        if (same_vertex(&s->vertices.items[*slot - 1], v)) return *slot - 1;
    }
}

static bool start(split *s, size_t corners)
{
    size_t slots = 8;
    while (slots < 2 * corners) slots *= 2;
    s->vertices.count = s->indices.count = s->table.count = 0;
    s->has_cuts = s->lacks_normals = false;
    if (!array_reserve(&s->table, slots) || !array_reserve(&s->indices, corners)) return false;
    memset(s->table.items, 0, slots * sizeof(uint32_t));
    s->table.count = slots;
    return true;
}

static const dvec2 triangle_corners[3] = {{0, 0}, {1, 0}, {0, 1}};

static split_vertex vertex_at(split *s, const primitive *p, const uint32_t triangle[3], dvec2 at, vec2 uv)
{
    for (int k = 0; k < 3; k++) {
        if (at.x != triangle_corners[k].x || at.y != triangle_corners[k].y) continue;
        uint32_t v = triangle[k];
        dvec3 normal = p->normals ? accessor_read_vec3(p->normals, v) : (dvec3){0, 0, 0};
        if (!p->normals || dot(normal, normal) > 0) return (split_vertex){.uv = uv, .source = {v, v, v}};

        /* It will take its face's normal, so it remembers its face. */
        s->lacks_normals = true;
        return (split_vertex){.uv = uv, .source = {v, triangle[(k + 1) % 3], triangle[(k + 2) % 3]}};
    }
    s->has_cuts = true;
    return (split_vertex){at, uv, {triangle[0], triangle[1], triangle[2]}};
}

status split_triangles(split *out, const primitive *p, const atlas_layout *layout,
                       const split_triangle *triangles, size_t count, bool are_backs, error *err)
{
    if (!start(out, 3 * count)) return FAIL_MEMORY(err);
    out->is_reversed = are_backs;
    for (size_t i = 0; i < count; i++) {
        const chart_triangle *placed = &layout->pieces.items[triangles[i].index];
        const dvec2 *corners =
            placed->cut == ATLAS_UNCUT ? triangle_corners : layout->cuts.items[placed->cut].corner;
        uint32_t triangle[3];
        TRY(primitive_triangle(p, triangles[i].triangle, triangle, err));
        if (are_backs) memcpy(triangle, (uint32_t[]){triangle[0], triangle[2], triangle[1]}, sizeof triangle);
        if (!array_reserve(&out->vertices, 3)) return FAIL_MEMORY(err);
        for (int k = 0; k < 3; k++) {
            split_vertex v = vertex_at(out, p, triangle, corners[k], placed->uv[k]);
            out->indices.items[out->indices.count++] = find_or_add(out, &v);
        }
    }
    return STATUS_OK;
}

void split_free(split *s)
{
    array_free(&s->vertices);
    array_free(&s->indices);
    array_free(&s->table);
}
