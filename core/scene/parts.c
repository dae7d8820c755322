#include "core/scene/parts.h"

/* Subsets ------------------------------------------------------------------------------------------------ */

/* Appends a primitive with these triangles of `p`, and the vertices that they use. There must be room. */
static bool append_primitive(const scene_mesh *from, const scene_primitive *p, const uint32_t *triangles,
                             uint32_t count, scene_mesh *to)
{
    scene_primitive *copy = &to->primitives[to->primitive_count++];
    *copy = *p;
    copy->first_vertex = to->vertex_count, copy->first_triangle = to->triangle_count;
    copy->triangle_count = count;
    copy->paint = p->paint ? allocate(vertex_paint, mind(p->vertex_count, 3.0 * count)) : NULL;
    uint32_t *slots = allocate(uint32_t, p->vertex_count); /* one more than each vertex's new number */
    bool ok = slots && (copy->paint || !p->paint);

    for (uint32_t i = 0; ok && i < count; i++, to->triangle_count++) {
        to->source_triangles[to->triangle_count] = mesh_source_triangle(from, p, triangles[i]);
        for (int k = 0; k < 3; k++) {
            uint32_t old = from->triangles[triangles[i]].vertex[k], *slot = &slots[old - p->first_vertex];
            if (!*slot) {
                uint32_t v = to->vertex_count++;
                to->positions[v] = from->positions[old], to->normals[v] = from->normals[old];
                if (to->given_uv && from->given_uv) to->given_uv[v] = from->given_uv[old];
                if (p->paint) copy->paint[v - copy->first_vertex] = p->paint[old - p->first_vertex];
                *slot = v + 1;
            }
            to->triangles[to->triangle_count].vertex[k] = *slot - 1;
        }
    }
    copy->vertex_count = to->vertex_count - copy->first_vertex;
    free(slots);
    return ok;
}

bool mesh_subset(const scene_mesh *from, const uint32_t *triangles, uint32_t count, scene_mesh *out)
{
    size_t vertices = (size_t)mind(from->vertex_count, 3.0 * count);
    *out = (scene_mesh){.number = from->number,
                        .positions = allocate(vec3, vertices),
                        .normals = allocate(vec3, vertices),
                        .triangles = allocate(scene_triangle, count),
                        .primitives = allocate(scene_primitive, mind(from->primitive_count, count)),
                        .given_uv = from->given_uv ? allocate(vec2, vertices) : NULL,
                        .given_uv_is_textured = from->given_uv_is_textured,
                        .source_triangles = allocate(uint32_t, count)};
    bool ok = out->positions && out->normals && out->triangles && out->primitives && out->source_triangles &&
              (out->given_uv || !from->given_uv);
    for (uint32_t first = 0, end = 0; ok && first < count; first = end) {
        const scene_primitive *p = scene_primitive_of(from, triangles[first]);
        while (end < count && triangles[end] < p->first_triangle + p->triangle_count) end++;
        ok = append_primitive(from, p, triangles + first, end - first, out);
    }
    return ok;
}

/* Dividing ----------------------------------------------------------------------------------------------- */

bool triangle_groups_create(const scene *s, triangle_groups *out)
{
    uint32_t **items = allocate(uint32_t *, s->meshes.count);
    *out = (triangle_groups){items, items ? s->meshes.count : 0, 0};
    return items != NULL;
}

void triangle_groups_free(triangle_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++) free(groups->items[i]);
    array_free(groups);
}

typedef struct {
    scene parts; /* only its meshes and instances */
    ARRAY(uint32_t) group_of, origin_of;
    uint32_t *first_part; /* for each of the old meshes, and one more */
} division;

static int by_value(const void *left, const void *right)
{
    const uint64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

/* Takes the mesh over, and leaves it empty. */
static bool add_whole(division *d, scene_mesh *mesh, uint32_t group)
{
    if (!array_push(&d->group_of, group) || !array_push(&d->parts.meshes, *mesh)) return false;
    *mesh = (scene_mesh){0};
    return true;
}

static bool divide_mesh(division *d, scene_mesh *mesh, const uint32_t *groups)
{
    uint32_t count = mesh->triangle_count, same = 0;
    while (groups && same < count && groups[same] == groups[0]) same++;
    if (!groups || same == count) return add_whole(d, mesh, groups ? groups[0] : 0);

    uint64_t *order = allocate(uint64_t, count);
    uint32_t *triangles = allocate(uint32_t, count);
    bool ok = order && triangles;
    for (uint32_t t = 0; ok && t < count; t++) order[t] = (uint64_t)groups[t] << 32 | t;
    if (ok) qsort(order, count, sizeof *order, by_value);
    for (uint32_t first = 0, end = 0; ok && first < count; first = end) {
        uint32_t group = (uint32_t)(order[first] >> 32);
        for (; end < count && order[end] >> 32 == group; end++) triangles[end] = (uint32_t)order[end];
        ok = array_push(&d->group_of, group) && array_push(&d->parts.meshes, (scene_mesh){0}) &&
             mesh_subset(mesh, triangles + first, end - first,
                         &d->parts.meshes.items[d->parts.meshes.count - 1]);
    }
    free(order);
    free(triangles);
    return ok;
}

/* The GPU instances of each part stay together. */
static bool divide_instances(division *d, const scene *s)
{
    const scene_instance *first = s->instances.items, *last = first + s->instances.count;
    for (const scene_instance *end = first; first < last; first = end) {
        for (end++; end < last && end->copy > 1 && end->mesh == first->mesh;) end++;
        for (uint32_t part = d->first_part[first->mesh]; part < d->first_part[first->mesh + 1]; part++)
            for (const scene_instance *i = first; i < end; i++) {
                if (!array_push(&d->parts.instances, *i) ||
                    !array_push(&d->origin_of, (uint32_t)(i - s->instances.items)))
                    return false;
                d->parts.instances.items[d->parts.instances.count - 1].mesh = part;
            }
    }
    return true;
}

bool scene_divide_tracing(scene *s, const triangle_groups *groups, uint32_t **group_of, uint32_t **origin_of)
{
    division d = {.first_part = allocate(uint32_t, s->meshes.count + 1)};
    bool ok = d.first_part != NULL;
    for (size_t i = 0; ok && i < s->meshes.count; i++) {
        ok = divide_mesh(&d, &s->meshes.items[i], groups->items[i]);
        d.first_part[i + 1] = (uint32_t)d.parts.meshes.count;
    }
    ok = ok && divide_instances(&d, s);

    scene old = {.meshes = s->meshes, .instances = s->instances};
    s->meshes = d.parts.meshes, s->instances = d.parts.instances;
    scene_free(&old);
    free(d.first_part);
    *group_of = d.group_of.items, *origin_of = d.origin_of.items;
    return ok;
}

bool scene_divide(scene *s, const triangle_groups *groups, uint32_t **group_of)
{
    uint32_t *origin_of;
    bool ok = scene_divide_tracing(s, groups, group_of, &origin_of);
    free(origin_of);
    return ok;
}

bool scene_keep(scene *s, const bool *keep)
{
    uint32_t *slots = allocate(uint32_t, s->meshes.count); /* one more than each mesh's new number */
    if (!slots) return false;
    size_t instances = 0, meshes = 0;
    for (size_t i = 0; i < s->instances.count; i++)
        if (keep[i]) slots[(s->instances.items[instances++] = s->instances.items[i]).mesh] = 1;
    for (size_t i = 0; i < s->meshes.count; i++)
        if (slots[i])
            s->meshes.items[meshes] = s->meshes.items[i], slots[i] = (uint32_t)++meshes;
        else
            scene_mesh_free(&s->meshes.items[i]);
    for (size_t i = 0; i < instances; i++) s->instances.items[i].mesh = slots[s->instances.items[i].mesh] - 1;
    s->instances.count = instances, s->meshes.count = meshes;
    free(slots);
    return true;
}
