#include "core/exec/scene_keys.h"

#include "core/scene/light_image.h"
#include "core/scene/material.h"

#include <assert.h>
#include <string.h>

/* A member that is left out of a key makes rebakes stale. So whoever adds one to these structs adds it below,
 * if it bears on a bake's result, and only then corrects the size here. */
static_assert(sizeof(scene_mesh) == 72 && sizeof(scene_primitive) == 40, "a new member may belong in a key");
static_assert(sizeof(scene_instance) == 184, "a new member may belong in a key");
static_assert(sizeof(scene_material) == 384, "a new member may belong in a key");

static cache_key shape_key(const scene_mesh *mesh)
{
    cache_key key = {0};
    KEY_ADD_ITEMS(&key, mesh->positions, mesh->vertex_count);
    KEY_ADD_ITEMS(&key, mesh->normals, mesh->vertex_count);
    KEY_ADD_ITEMS(&key, mesh->triangles, mesh->triangle_count);
    for (const scene_primitive *p = mesh->primitives; p < mesh->primitives + mesh->primitive_count; p++) {
        const uint32_t runs[] = {p->first_vertex, p->vertex_count, p->first_triangle, p->triangle_count};
        KEY_ADD(&key, runs);
    }
    return key;
}

cache_key light_form_key(const light_source *light)
{
    light_source form = *light;
    form.node = 0, form.color = (dvec3){0, 0, 0}, form.blend = (light_blend){0};
    form.mode = 0, form.group = 0, form.photometry = NULL, form.cookie = (light_cookie){0};
    return key_of((span){(const uint8_t *)&form, sizeof form});
}

void key_add_emission(cache_key *key, const light_source *light)
{
    const uint64_t images[] = {light->photometry ? light->photometry->hash : 0,
                               light->cookie.image ? light->cookie.image->hash : 0};
    KEY_ADD(key, light->color);
    KEY_ADD(key, light->blend);
    KEY_ADD(key, images);
    KEY_ADD(key, light->cookie.origin);
    KEY_ADD(key, light->cookie.side);
}

void key_add_lights(cache_key *key, const light_set *lights)
{
    for (const light_source *l = lights->items; l < lights->items + lights->count; l++) {
        const cache_key form = light_form_key(l);
        const int use[] = {l->mode, l->group};
        KEY_ADD(key, form);
        KEY_ADD(key, use);
        key_add_emission(key, l);
    }
}

static cache_key image_key(const bitmap *image)
{
    cache_key key = {0};
    KEY_ADD(&key, image->width);
    KEY_ADD_ITEMS(&key, image->pixels, (size_t)image->width * (size_t)image->height);
    return key;
}

static void add_material(cache_key *key, const scene_material *m, const cache_key *images)
{
    const double numbers[] = {m->alpha,      m->alpha_cutoff, m->transmission, m->metallic,
                              m->alpha_mode, m->double_sided, m->unlit};
    KEY_ADD(key, numbers);
    KEY_ADD(key, m->color);
    KEY_ADD(key, m->emission);
    for (const material_map *map = m->maps; map < m->maps + MAP_COUNT; map++) {
        const int how[] = {map->image != 0, map->sampler.wrap[0], map->sampler.wrap[1], map->sampler.nearest};
        KEY_ADD(key, how);
        if (map->image) KEY_ADD(key, images[map->image - 1]);
    }
}

static cache_key mesh_key(const scene *s, const scene_mesh *mesh, const cache_key *images, bool with_looks)
{
    cache_key key = shape_key(mesh);
    if (with_looks) KEY_ADD(&key, s->bounce_scale);
    for (const scene_primitive *p = mesh->primitives; p < mesh->primitives + mesh->primitive_count; p++) {
        KEY_ADD(&key, p->see_through);
        if (!p->see_through && !with_looks) continue;
        add_material(&key, material_of(s, p), images);
        KEY_ADD_ITEMS(&key, p->paint, p->paint ? p->vertex_count : 0);
    }
    return key;
}

cache_key *mesh_keys(const scene *s, bool with_looks)
{
    cache_key *images = allocate(cache_key, s->images.count);
    cache_key *keys = images ? allocate(cache_key, s->meshes.count) : NULL;
    for (size_t i = 0; keys && i < s->images.count; i++) images[i] = image_key(&s->images.items[i].bitmap);
    for (size_t i = 0; keys && i < s->meshes.count; i++)
        keys[i] = mesh_key(s, &s->meshes.items[i], images, with_looks);
    free(images);
    return keys;
}

cache_key instance_key(const scene *s, uint32_t instance, const cache_key *meshes)
{
    const scene_instance *placed = &s->instances.items[instance];
    cache_key key = meshes[placed->mesh];
    const double facts[] = {placed->casts_no_shadow, placed->receives_no_light,
                            placed->detail,          placed->texel_scale,
                            placed->decal,           placed->group};
    KEY_ADD(&key, facts);
    KEY_ADD(&key, placed->world);
    const overhang_set *set = placed->overhangs;
    if (!set) return key;
    KEY_ADD_ITEMS(&key, set->triangles.items, set->triangles.count);
    KEY_ADD_ITEMS(&key, set->polygons.corners.items, set->polygons.corners.count);
    return key;
}

bool key_add_objects(cache_key *key, const scene *s, bool with_looks)
{
    cache_key *meshes = mesh_keys(s, with_looks);
    if (!meshes) return false;
    for (uint32_t i = 0; i < s->instances.count; i++) {
        cache_key object = instance_key(s, i, meshes);

        KEY_ADD(key, object);
        KEY_ADD(key, s->instances.items[i].mesh);
    }
    free(meshes);
    return true;
}

static void add_mesh_as_read(cache_key *key, const scene_mesh *mesh)
{
    const uint32_t facts[] = {mesh->number, mesh->given_uv_is_textured};
    KEY_ADD(key, facts);
    KEY_ADD_ITEMS(key, mesh->given_uv, mesh->given_uv ? mesh->vertex_count : 0);
    for (const scene_primitive *p = mesh->primitives; p < mesh->primitives + mesh->primitive_count; p++) {
        KEY_ADD(key, p->number);
        KEY_ADD(key, p->material);
    }
}

static void add_instance_as_read(cache_key *key, const scene_instance *placed)
{
    const object_role *r = &placed->role;
    const uint32_t facts[] = {placed->node, placed->copy, r->kind,  r->casts_shadow,     r->receives_light,
                              r->mover,     r->family,    r->level, r->has_level_by_name};
    KEY_ADD(key, facts);
    key_add(key, r->reason, r->reason ? strlen(r->reason) + 1 : 0);
}

static void add_maps_as_read(cache_key *key, const scene_material *m)
{
    for (const material_map *map = m->maps; map < m->maps + MAP_COUNT; map++) {
        const dvec2 facts[] = {{map->image, map->texcoord}, map->offset, map->per_u, map->per_v};
        KEY_ADD(key, facts);
    }
}

bool key_as_read(const gltf *doc, const scene *s, cache_key *out)
{
    *out = (cache_key){0};
    for (size_t i = 0; i < s->meshes.count; i++) add_mesh_as_read(out, &s->meshes.items[i]);
    for (size_t i = 0; i < s->instances.count; i++) add_instance_as_read(out, &s->instances.items[i]);
    for (size_t i = 0; i < s->materials.count; i++) add_maps_as_read(out, &s->materials.items[i]);
    for (size_t i = 0; i < s->images.count; i++) {
        span file = gltf_image_file(doc, i);
        const char *name = gltf_image_name(doc, i); /* which is in the warning if it cannot be read */
        key_add(out, file.data, file.size);
        key_add(out, name, strlen(name));
    }
    return key_add_objects(out, s, true);
}
