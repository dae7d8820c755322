#include "core/io/gltf/irradiance.h"

#include "core/io/gltf/primitive.h"

#include <string.h>

/* The scene has only the vertices that triangles use, in an order of its own. The rest stay dark. */
static status write_attribute(output *out, const primitive *p, const scene_triangle *triangles,
                              const vec3 *lux, json_t *attributes, error *err)
{
    new_accessor added;
    TRY(output_add_accessor(out, json_pack("{ss si}", "type", "VEC3", "componentType", (int)COMPONENT_FLOAT),
                            p->positions->count, sizeof(vec3), false, &added, err));
    for (uint32_t t = 0; t < p->triangle_count; t++) {
        uint32_t source[3];
        TRY(primitive_triangle(p, t, source, err));
        for (int k = 0; k < 3; k++)
            memcpy(added.data + (size_t)source[k] * added.stride, &lux[triangles[t].vertex[k]], sizeof(vec3));
    }
    return gltf_set_whole(attributes, "_IRRADIANCE", added.number) ? STATUS_OK : FAIL_MEMORY(err);
}

status irradiance_write(output *out, const scene *s, const scene_instance *placed, const vec3 *lux,
                        error *err)
{
    const scene_mesh *baked = &s->meshes.items[placed->mesh];
    item mesh = item_at(out->doc->meshes, "mesh", baked->number);
    json_t *meshes = json_object_get(out->root, "meshes"), *copy = json_deep_copy(mesh.json);
    json_t *node = json_array_get(json_object_get(out->root, "nodes"), placed->node);
    if (json_array_append_new(meshes, copy) != 0 ||
        !gltf_set_whole(node, "mesh", json_array_size(meshes) - 1))
        return FAIL_MEMORY(err);

    for (const scene_primitive *b = baked->primitives; b < baked->primitives + baked->primitive_count; b++) {
        primitive p;
        TRY(primitive_open(out->doc, &mesh, b->number, &p, err));
        json_t *attributes =
            json_object_get(json_array_get(json_object_get(copy, "primitives"), b->number), "attributes");
        TRY(write_attribute(out, &p, baked->triangles + b->first_triangle, lux, attributes, err));
    }
    return STATUS_OK;
}
