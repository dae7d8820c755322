/* Only the vertices that triangles use are copied. Many primitives may index one large accessor, and
 * copying all of it for each would take quadratic time and memory. */
#include "core/io/gltf/mesh.h"

#include "core/io/gltf/paint.h"
#include "core/scene/material.h"

#include <float.h>
#include <string.h>

typedef ARRAY(vec3) vec3_array;

status mesh_count_triangles(const gltf *doc, const item *mesh, size_t *out, error *err)
{
    uint32_t count;
    TRY(primitive_count(mesh, &count, err));
    *out = 0;
    for (uint32_t i = 0; i < count; i++) {
        primitive p;
        TRY(primitive_open(doc, mesh, i, &p, err));
        *out += p.triangle_count;
    }
    return STATUS_OK;
}

static bool make_slots(mesh_reader *r, size_t count)
{
    if (count <= r->slots.count) return true;
    size_t more = count - r->slots.count;
    if (!array_reserve(&r->slots, more)) return false;
    memset(r->slots.items + r->slots.count, 0, more * sizeof(uint32_t));
    r->slots.count = count;
    return true;
}

static posed_vertex read_vertex(const primitive *p, uint32_t source)
{
    posed_vertex v = {.source = source, .position = accessor_read_vec3(p->positions, source)};
    if (p->normals) v.normal = accessor_read_vec3(p->normals, source);
    return v;
}

/* Gathers the vertices in the order of their first use, and numbers them from `first_vertex`. */
static status read_triangles(mesh_reader *r, const primitive *p, uint32_t first_vertex, scene_triangle *out,
                             error *err)
{
    r->vertices.count = 0;
    if (!make_slots(r, p->positions->count)) return FAIL_MEMORY(err);
    for (uint32_t t = 0; t < p->triangle_count; t++) {
        uint32_t source[3];
        TRY(primitive_triangle(p, t, source, err));
        for (int k = 0; k < 3; k++) {
            uint32_t *slot = &r->slots.items[source[k]];
            if (!*slot) {
                if (!array_push(&r->vertices, read_vertex(p, source[k]))) return FAIL_MEMORY(err);
                *slot = (uint32_t)r->vertices.count;
            }
            out[t].vertex[k] = first_vertex + *slot - 1;
        }
    }
    for (size_t i = 0; i < r->vertices.count; i++) r->slots.items[r->vertices.items[i].source] = 0;
    return STATUS_OK;
}

static bool fits_floats(dvec3 v)
{
    return fabs(v.x) <= FLT_MAX && fabs(v.y) <= FLT_MAX && fabs(v.z) <= FLT_MAX;
}

static status keep_vertices(const mesh_reader *r, const primitive *p, vec3_array *positions,
                            vec3_array *normals, error *err)
{
    for (size_t i = 0; i < r->vertices.count; i++) {
        const posed_vertex *v = &r->vertices.items[i];
        if (!fits_floats(v->position))
            return REFUSE(&p->self, err, "the POSITION of vertex %u is not finite", v->source);
        if (!fits_floats(v->normal))
            return REFUSE(&p->self, err, "the NORMAL of vertex %u is not finite", v->source);
        if (!array_push(positions, narrow(v->position)) || !array_push(normals, narrow(unit(v->normal))))
            return FAIL_MEMORY(err);
    }
    return STATUS_OK;
}

static bool pad_given_uv(mesh_reader *r, size_t count)
{
    while (r->given_uv.count < count)
        if (!array_push(&r->given_uv, (vec2){NAN, NAN})) return false;
    return true;
}

static status read_given_uv(mesh_reader *r, const gltf *doc, const primitive *p, scene_mesh *out, error *err)
{
    const accessor *given;
    TRY(accessor_find(doc, &p->attributes, "TEXCOORD_1", 2, &given, err));
    if (!given || texcoord_is_morphed(p, 1)) return STATUS_OK;
    if (!r->sets_read) r->sets_read = texcoord_read_by_each(doc);
    if (!r->sets_read || !pad_given_uv(r, out->vertex_count)) return FAIL_MEMORY(err);

    out->given_uv_is_textured |= texcoord_choose(doc, p, r->sets_read) != 1;
    for (size_t i = 0; i < r->vertices.count; i++) {
        double uv[2];
        accessor_read(given, r->vertices.items[i].source, uv);
        if (!array_push(&r->given_uv, (vec2){(float)uv[0], (float)uv[1]})) return FAIL_MEMORY(err);
    }
    return STATUS_OK;
}

static status keep_given_uv(mesh_reader *r, scene_mesh *out, error *err)
{
    if (r->given_uv.count == 0) return STATUS_OK;
    if (!pad_given_uv(r, out->vertex_count)) return FAIL_MEMORY(err);
    out->given_uv = r->given_uv.items;
    r->given_uv.items = NULL;
    array_free(&r->given_uv);
    return STATUS_OK;
}

status mesh_read(mesh_reader *r, const gltf *doc, const item *mesh, const pose *shape, size_t triangle_count,
                 scene_mesh *out, error *err)
{
    vec3_array positions = {0}, normals = {0};
    uint32_t count;
    TRY(primitive_count(mesh, &count, err));
    *out = (scene_mesh){.number = mesh->number,
                        .triangles = allocate(scene_triangle, triangle_count),
                        .primitives = allocate(scene_primitive, count)};
    if (!out->triangles || !out->primitives) return FAIL_MEMORY(err);

    status st = STATUS_OK;
    for (uint32_t i = 0; st == STATUS_OK && i < count; i++) {
        primitive p;
        st = primitive_open(doc, mesh, i, &p, err);
        if (st != STATUS_OK || p.triangle_count == 0) continue;
        st = read_triangles(r, &p, out->vertex_count, out->triangles + out->triangle_count, err);
        if (st == STATUS_OK) st = pose_apply(doc, shape, &p, r->vertices.items, r->vertices.count, err);
        if (st == STATUS_OK) st = keep_vertices(r, &p, &positions, &normals, err);
        if (st == STATUS_OK) st = read_given_uv(r, doc, &p, out, err);

        scene_primitive *kept = &out->primitives[out->primitive_count++];
        *kept = (scene_primitive){.number = i,
                                  .first_vertex = out->vertex_count,
                                  .vertex_count = (uint32_t)r->vertices.count,
                                  .first_triangle = out->triangle_count,
                                  .triangle_count = p.triangle_count,
                                  .material = p.material == GLTF_NONE ? 0 : p.material + 1};
        if (st == STATUS_OK)
            st = paint_read(doc, &p, material_of(r->scene, kept), r->vertices.items, kept, err);
        out->vertex_count = (uint32_t)positions.count;
        out->triangle_count += p.triangle_count;
    }
    out->positions = positions.items;
    out->normals = normals.items;
    return st == STATUS_OK ? keep_given_uv(r, out, err) : st;
}

void mesh_reader_free(mesh_reader *r)
{
    free(r->sets_read);
    array_free(&r->given_uv);
    array_free(&r->slots);
    array_free(&r->vertices);
}
