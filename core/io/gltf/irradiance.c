#include "core/io/gltf/irradiance.h"

#include "core/io/gltf/primitive.h"

#include <stdio.h>
#include <string.h>

/* Where the numbers of an attribute are: NULL for zeros, or else one in each vec3 of a plane. */
typedef struct {
    char name[32];
    int width;
    const float *components[4];
} attribute_source;

static attribute_source source_of_lux(const vec3 *plane)
{
    return (attribute_source){"_IRRADIANCE", 3, {&plane->x, &plane->y, &plane->z}};
}

/* The scene has only the vertices that triangles use, in an order of its own. The rest stay dark. */
static status write_attribute(output *out, const primitive *p, const scene_triangle *triangles,
                              const attribute_source *from, json_t *attributes, error *err)
{
    new_accessor added;
    TRY(output_add_accessor(out,
                            json_pack("{ss si}", "type", from->width == 3 ? "VEC3" : "VEC4", "componentType",
                                      (int)COMPONENT_FLOAT),
                            p->positions->count, (size_t)from->width * sizeof(float), false, &added, err));
    for (uint32_t t = 0; t < p->triangle_count; t++) {
        uint32_t source[3];
        TRY(primitive_triangle(p, t, source, err));
        for (int k = 0; k < 3; k++)
            for (size_t c = 0; c < COUNT_OF(from->components) && from->components[c]; c++)
                memcpy(added.data + (size_t)source[k] * added.stride + c * sizeof(float),
                       from->components[c] + (size_t)3 * triangles[t].vertex[k], sizeof(float));
    }
    return gltf_set_whole(attributes, from->name, added.number) ? STATUS_OK : FAIL_MEMORY(err);
}

static status write_attributes(output *out, const primitive *p, const scene_triangle *triangles,
                               const vertex_light *light, const vec3 *planes, size_t plane_size,
                               json_t *attributes, error *err)
{
    attribute_source from = source_of_lux(planes);
    TRY(write_attribute(out, p, triangles, &from, attributes, err));
    for (uint32_t g = 0; g < light->group_count; g++) {
        from = source_of_lux(planes += plane_size);
        snprintf(from.name, sizeof from.name, "_IRRADIANCE_%u", g);
        TRY(write_attribute(out, p, triangles, &from, attributes, err));
    }
    from = (attribute_source){"_SHADOWMASK", .width = 4};
    for (uint32_t c = 0; c < light->mask_count; c++) from.components[c] = &(planes += plane_size)->x;
    return light->mask_count ? write_attribute(out, p, triangles, &from, attributes, err) : STATUS_OK;
}

status irradiance_write(output *out, const scene *s, size_t instance, const vertex_light *light, error *err)
{
    const scene_instance *placed = &s->instances.items[instance];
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
        TRY(write_attributes(out, &p, baked->triangles + b->first_triangle, light,
                             vertex_light_of(light, instance), baked->vertex_count, attributes, err));
    }
    return STATUS_OK;
}
