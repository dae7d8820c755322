#include "core/io/gltf/primitive.h"

#include <stdio.h>

status primitive_count(const item *mesh, uint32_t *out, error *err)
{
    json_t *list;
    TRY(item_require(mesh, "primitives", err));
    TRY(item_list(mesh, "primitives", &list, err));
    *out = (uint32_t)json_array_size(list);
    return STATUS_OK;
}

item primitive_target(const primitive *p, size_t number)
{
    item target = p->self;
    target.json = json_array_get(p->targets, number);
    return target;
}

static status check_lengths(const gltf *doc, const item *attributes, uint32_t vertex_count, error *err)
{
    const char *name;
    json_t *value;
    json_object_foreach (attributes->json, name, value) {
        uint32_t number;
        TRY(item_as_index(attributes, name, value, doc->accessors.count, &number, err));
        uint32_t count = doc->accessors.items[number].count;
        if (count != vertex_count)
            return REFUSE(attributes, err, "%.40s is accessor %u, which has %u elements for %u vertices",
                          name, number, count, vertex_count);
    }
    return STATUS_OK;
}

static status count_triangles(primitive *p, error *err)
{
    uint32_t corners = p->indices ? p->indices->count : p->positions->count;
    if (p->indices && (!component_is_unsigned(p->indices->type) || p->indices->normalized))
        return REFUSE(&p->self, err, "its indices, accessor %u, must be unsigned integers",
                      p->indices->number);
    if (p->mode == MODE_TRIANGLES && corners % 3)
        return REFUSE(&p->self, err, "its %u corners do not make whole triangles", corners);
    if (corners >= 3) p->triangle_count = p->mode == MODE_TRIANGLES ? corners / 3 : corners - 2;
    return STATUS_OK;
}

status primitive_open(const gltf *doc, const item *mesh, uint32_t number, primitive *p, error *err)
{
    *p = (primitive){.self = *mesh, .mode = MODE_TRIANGLES};
    p->self.json = json_array_get(item_get(mesh, "primitives"), number);
    p->self.primitive = number;

    TRY(item_whole(&p->self, "mode", &p->mode, err));
    if (p->mode > MODE_FAN) return REFUSE(&p->self, err, "there is no mode %u", p->mode);
    TRY(item_require(&p->self, "attributes", err));
    TRY(item_object(&p->self, "attributes", &p->attributes, err));
    TRY(accessor_find(doc, &p->attributes, "POSITION", 3, &p->positions, err));
    if (p->mode < MODE_TRIANGLES || !p->positions) return STATUS_OK;

    TRY(accessor_find(doc, &p->attributes, "NORMAL", 3, &p->normals, err));
    TRY(accessor_find(doc, &p->self, "indices", 1, &p->indices, err));
    TRY(item_index(&p->self, "material", json_array_size(doc->materials), &p->material, err));
    TRY(item_list(&p->self, "targets", &p->targets, err));
    TRY(check_lengths(doc, &p->attributes, p->positions->count, err));
    for (size_t i = 0; i < json_array_size(p->targets); i++) {
        item target = primitive_target(p, i);
        TRY(check_lengths(doc, &target, p->positions->count, err));
    }
    return count_triangles(p, err);
}

/* Where in the list of indices a triangle's corner is. */
static uint32_t corner_position(uint32_t mode, uint32_t triangle, uint32_t corner)
{
    switch (mode) {
    case MODE_STRIP: return triangle + (triangle % 2 && corner ? 3 - corner : corner);
    case MODE_FAN: return corner == 2 ? 0 : triangle + corner + 1;
    default: return 3 * triangle + corner;
    }
}

status primitive_triangle(const primitive *p, uint32_t triangle, uint32_t vertices[3], error *err)
{
    for (uint32_t k = 0; k < 3; k++) {
        vertices[k] = corner_position(p->mode, triangle, k);
        if (!p->indices) continue;
        vertices[k] = (uint32_t)component_read(p->indices->type, accessor_element(p->indices, vertices[k]));
        if (vertices[k] >= p->positions->count)
            return REFUSE(&p->self, err, "accessor %u holds the index %u, but there are only %u vertices",
                          p->indices->number, vertices[k], p->positions->count);
    }
    return STATUS_OK;
}

status primitive_influences(const gltf *doc, const primitive *p, influences *out, error *err)
{
    for (out->count = 0;; out->count++) {
        char joints_key[32], weights_key[32];
        const accessor *joints, *weights;
        snprintf(joints_key, sizeof joints_key, "JOINTS_%zu", out->count);
        snprintf(weights_key, sizeof weights_key, "WEIGHTS_%zu", out->count);
        TRY(accessor_find(doc, &p->attributes, joints_key, 4, &joints, err));
        TRY(accessor_find(doc, &p->attributes, weights_key, 4, &weights, err));
        if (!joints || !weights) return STATUS_OK;

        if (!component_is_unsigned(joints->type) || joints->normalized)
            return REFUSE(&p->self, err, "%s must be unsigned integers", joints_key);
        if (out->count == MAX_INFLUENCE_SETS)
            return REFUSE_LIMIT(&p->self, err, "it has more than %d sets of joints", MAX_INFLUENCE_SETS);
        out->joints[out->count] = joints;
        out->weights[out->count] = weights;
    }
}
