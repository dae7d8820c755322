#include "core/io/gltf/view.h"

#include "core/base/text.h"
#include "core/io/gltf/hierarchy.h"
#include "core/io/gltf/map.h"
#include "core/io/gltf/primitive.h"

#include <string.h>

static status read_camera(const gltf *doc, const item *node, const affine *world, camera *out, error *err)
{
    item root = item_root(doc->root), lens;
    json_t *cameras;
    uint32_t number;
    TRY(item_list(&root, "cameras", &cameras, err));
    TRY(item_link(node, "camera", json_array_size(cameras), &number, err));
    item definition = item_at(cameras, "camera", number);
    TRY(item_object(&definition, "perspective", &lens, err));
    if (!lens.json) return REFUSE(&definition, err, "only perspective cameras are supported");

    double fov = 0, aspect = CAMERA_ASPECT;
    TRY(item_number(&lens, "yfov", &fov, err));
    TRY(item_number(&lens, "aspectRatio", &aspect, err));
    if (!(fov > 1e-3 && fov < 3 && aspect > 0.01 && aspect < 100))
        return REFUSE(&definition, err, "its yfov must be from 0.001 to 3, and its aspectRatio 0.01 to 100");
    if (!isnormal(dot(world->z, world->z)) || !isfinite(length(world->y) + length(world->origin)))
        return REFUSE(node, err, "its scale leaves its camera with no direction");
    *out = camera_aimed(world->origin, scale(world->z, -1), world->y, fov, aspect);
    return STATUS_OK;
}

/* Some exporters put the camera on a child of the node that has the user's name. */
static status find_node(const gltf *doc, const placement *nodes, const char *name, camera *out, error *err)
{
    text_guess guess = {.typed = name};
    for (int generation = 0; generation < 2; generation++)
        for (uint32_t i = 0; i < json_array_size(doc->nodes); i++) {
            item node = item_at(doc->nodes, "node", i);
            uint32_t holder = generation ? nodes[i].parent : i;
            if (!item_get(&node, "camera") || !nodes[i].in_scene || holder == GLTF_NONE) continue;
            const char *called = item_at(doc->nodes, "node", holder).name;
            if (called && strcmp(called, name) == 0)
                return read_camera(doc, &node, &nodes[i].world, out, err);
            if (called) text_guess_offer(&guess, called);
        }
    if (!guess.nearest) return FAIL(err, STATUS_USAGE, "the scene has no camera node named \"%s\"", name);
    return FAIL(err, STATUS_USAGE, "the scene has no camera node named \"%s\"; the nearest is \"%.128s\"",
                name, guess.nearest);
}

status gltf_find_camera(const gltf *doc, const camera_choice *choice, camera *out, error *err)
{
    if (choice->kind == CAMERA_AIMED) {
        *out = camera_aimed(choice->eye, sub(choice->target, choice->eye), (dvec3){0, 1, 0},
                            choice->fov_degrees * (PI / 180), CAMERA_ASPECT);
        return STATUS_OK;
    }
    placement *nodes = allocate(placement, json_array_size(doc->nodes));
    status st = nodes ? hierarchy_place(doc, nodes, err) : FAIL_MEMORY(err);
    if (st == STATUS_OK) st = find_node(doc, nodes, choice->node, out, err);
    free(nodes);
    return st;
}

status gltf_read_corners(const gltf *doc, const scene_mesh *mesh, const scene_primitive *p, const char *name,
                         uint32_t width, float *out, bool *found, error *err)
{
    item owner = item_at(doc->meshes, "mesh", mesh->number);
    primitive source;
    const accessor *values;
    TRY(primitive_open(doc, &owner, p->number, &source, err));
    TRY(accessor_find(doc, &source.attributes, name, width, &values, err));
    *found = values != NULL;
    for (uint32_t t = 0; values && t < p->triangle_count; t++) {
        uint32_t vertex[3];
        TRY(primitive_triangle(&source, t, vertex, err));
        for (int k = 0; k < 3; k++) {
            double value[ACCESSOR_MAX_WIDTH];
            accessor_read(values, vertex[k], value);
            for (uint32_t i = 0; i < width; i++) *out++ = isfinite(value[i]) ? (float)value[i] : 0;
        }
    }
    return STATUS_OK;
}

status gltf_read_normal_map(const gltf *doc, size_t material, normal_map *out, error *err)
{
    item owner = item_at(doc->materials, "material", material), reference;
    *out = (normal_map){.scale = 1};
    TRY(map_read(doc, &owner, "normalTexture", &out->map, err));
    if (!out->map.image) return STATUS_OK;
    TRY(item_object(&owner, "normalTexture", &reference, err));
    TRY(item_number(&reference, "scale", &out->scale, err));
    out->file = gltf_image_file(doc, out->map.image - 1);
    return STATUS_OK;
}
