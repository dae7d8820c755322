#include "core/scene/scene.h"

#include "core/scene/light_image.h"

const char *const role_names[ROLE_COUNT] = {"static", "moving", "hidden", "backdrop", "outline", "lod"};
const char *const light_mode_names[MODE_COUNT] = {"baked", "indirect", "shadowmask", "none"};

static bool is_off(user_choice stated, bool by_role)
{
    return stated == CHOICE_AUTO ? by_role : stated == CHOICE_NO;
}

void instance_set_role(scene_instance *placed, object_role role)
{
    bool is_unlit = role.kind == ROLE_HIDDEN || role.kind == ROLE_BACKDROP;
    placed->role = role;
    placed->casts_no_shadow = is_off(role.casts_shadow, is_unlit || role.kind == ROLE_OUTLINE);
    placed->receives_no_light = is_off(role.receives_light, is_unlit);
}

void scene_mesh_free(scene_mesh *mesh)
{
    if (mesh->is_borrowed) return;
    free(mesh->source_triangles);
    for (uint32_t i = 0; i < mesh->primitive_count; i++) free(mesh->primitives[i].paint);
    free(mesh->positions);
    free(mesh->normals);
    free(mesh->given_uv);
    free(mesh->triangles);
    free(mesh->primitives);
}

static void image_free(scene_image *image)
{
    bitmap_free(&image->bitmap);
    for (alpha_reading *r = image->readings, *next; r; r = next) {
        next = r->next;
        pyramid_free(&r->pyramid);
        free(r);
    }
}

void scene_free(scene *s)
{
    for (size_t i = 0; i < s->meshes.count; i++) scene_mesh_free(&s->meshes.items[i]);
    for (size_t i = 0; i < s->images.count; i++) image_free(&s->images.items[i]);
    array_free(&s->images);
    array_free(&s->meshes);
    for (size_t i = 0; i < s->light_images.count; i++) light_image_free(s->light_images.items[i]);
    array_free(&s->light_images);
    array_free(&s->instances);
    array_free(&s->lights);
    array_free(&s->materials);
}

bool scene_derive(const scene *from, scene *out)
{
    *out = (scene){.materials = {from->materials.items, from->materials.count, 0},
                   .images = {from->images.items, from->images.count, 0},
                   .bounce_scale = from->bounce_scale};
    bool ok = true;
    for (size_t i = 0; ok && i < from->meshes.count; i++)
        if ((ok = array_push(&out->meshes, from->meshes.items[i]))) out->meshes.items[i].is_borrowed = true;
    for (size_t i = 0; ok && i < from->instances.count; i++)
        ok = array_push(&out->instances, from->instances.items[i]);
    return ok;
}

void scene_derived_free(scene *s)
{
    for (size_t i = 0; i < s->meshes.count; i++) scene_mesh_free(&s->meshes.items[i]);
    array_free(&s->meshes);
    array_free(&s->instances);
    *s = (scene){0};
}

const scene_primitive *scene_primitive_of(const scene_mesh *mesh, uint32_t triangle)
{
    const scene_primitive *low = mesh->primitives;
    for (uint32_t count = mesh->primitive_count; count > 1; count -= count / 2)
        low = low[count / 2].first_triangle <= triangle ? low + count / 2 : low;
    return low;
}

double scene_triangle_area(const scene_mesh *mesh, uint32_t triangle, const affine *turn)
{
    const uint32_t *v = mesh->triangles[triangle].vertex;
    const vec3 *p = mesh->positions;
    return length(affine_vector(turn, area_normal(widen(p[v[0]]), widen(p[v[1]]), widen(p[v[2]])))) / 2;
}

double scene_true_area(const scene *s, size_t instance)
{
    const scene_mesh *mesh = scene_mesh_of(s, instance);
    affine turn = affine_for_normals(&s->instances.items[instance].world);
    double area = 0;
    for (uint32_t t = 0; t < mesh->triangle_count; t++) area += scene_triangle_area(mesh, t, &turn);
    return area;
}

double scene_instance_area(const scene *s, size_t instance)
{
    const scene_instance *placed = &s->instances.items[instance];
    return placed->receives_no_light
               ? 0
               : scene_true_area(s, instance) * placed->texel_scale * placed->texel_scale;
}

double scene_area(const scene *s)
{
    double area = 0;
    for (size_t i = 0; i < s->instances.count; i++) area += scene_instance_area(s, i);
    return area;
}

int scene_instance_compare(const void *left, const void *right)
{
    const scene_instance *a = left, *b = right;
    if (a->node != b->node) return a->node < b->node ? -1 : 1;
    return (a->copy > b->copy) - (a->copy < b->copy);
}

void vertex_light_free(vertex_light *v)
{
    for (size_t i = 0; i < v->instances.count; i++) free(v->instances.items[i]);
    array_free(&v->instances);
}

scene_box scene_instance_bounds(const scene *s, size_t instance)
{
    const scene_mesh *mesh = scene_mesh_of(s, instance);
    scene_box b = SCENE_BOX_EMPTY;
    for (uint32_t k = 0; k < mesh->vertex_count; k++)
        b = scene_box_with(b, affine_point(&s->instances.items[instance].world, widen(mesh->positions[k])));
    return b;
}

scene_box scene_bounds(const scene *s)
{
    scene_box b = SCENE_BOX_EMPTY;
    for (size_t i = 0; i < s->instances.count; i++) b = scene_box_union(b, scene_instance_bounds(s, i));
    return b;
}
