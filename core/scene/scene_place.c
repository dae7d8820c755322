#include "core/scene/scene_place.h"

typedef bool (*primitive_test)(const scene *s, const scene_primitive *p, uint32_t number);

static bool has_material(const scene *s, const scene_primitive *p, uint32_t material)
{
    (void)s;
    return p->material == material + 1;
}

static bool has_image(const scene *s, const scene_primitive *p, uint32_t image)
{
    for (int map = 0; p->material && map < MAP_COUNT; map++)
        if (s->materials.items[p->material - 1].maps[map].image == image + 1) return true;
    return false;
}

/* The middle of that primitive alone, since a mesh may be a whole level. */
static scene_place first_primitive(const scene *s, primitive_test is_wanted, uint32_t number)
{
    for (size_t i = 0; i < s->instances.count; i++) {
        const scene_instance *placed = &s->instances.items[i];
        const scene_mesh *mesh = scene_mesh_of(s, i);
        for (const scene_primitive *p = mesh->primitives; p < mesh->primitives + mesh->primitive_count; p++) {
            if (!is_wanted(s, p, number)) continue;
            scene_box bounds = SCENE_BOX_EMPTY;
            for (uint32_t t = p->first_triangle; t < p->first_triangle + p->triangle_count; t++) {
                dvec3 corners[3];
                scene_triangle_corners(s, i, t, corners);
                for (int k = 0; k < 3; k++) bounds = scene_box_with(bounds, corners[k]);
            }
            return (scene_place){placed->node, scene_box_centre(&bounds)};
        }
    }
    return SCENE_NOWHERE;
}

scene_place scene_place_of_instance(const scene *s, size_t instance)
{
    scene_box bounds = scene_instance_bounds(s, instance);
    return (scene_place){s->instances.items[instance].node, scene_box_centre(&bounds)};
}

scene_place scene_place_of_mesh(const scene *s, uint32_t mesh)
{
    for (size_t i = 0; i < s->instances.count; i++)
        if (scene_mesh_of(s, i)->number == mesh) return scene_place_of_instance(s, i);
    return SCENE_NOWHERE;
}

scene_place scene_place_of_material(const scene *s, uint32_t material)
{
    return first_primitive(s, has_material, material);
}

scene_place scene_place_of_image(const scene *s, uint32_t image)
{
    return first_primitive(s, has_image, image);
}
