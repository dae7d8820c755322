#include "core/scene/scene.h"

void scene_mesh_free(scene_mesh *mesh)
{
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
        ok = array_push(&out->meshes, from->meshes.items[i]);
    for (size_t i = 0; ok && i < from->instances.count; i++)
        ok = array_push(&out->instances, from->instances.items[i]);
    return ok;
}

void scene_derived_free(scene *s)
{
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

static double instance_area(const scene_mesh *mesh, const affine *world)
{
    affine turn = affine_for_normals(world);
    double area = 0;
    for (uint32_t t = 0; t < mesh->triangle_count; t++) area += scene_triangle_area(mesh, t, &turn);
    return area;
}

double scene_area(const scene *s)
{
    double area = 0;
    for (size_t i = 0; i < s->instances.count; i++) {
        const scene_instance *instance = &s->instances.items[i];
        if (instance->receives_no_light) continue;
        area += instance_area(&s->meshes.items[instance->mesh], &instance->world) * instance->texel_scale *
                instance->texel_scale;
    }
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

scene_box scene_bounds(const scene *s)
{
    scene_box b = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    for (size_t i = 0; i < s->instances.count; i++) {
        const scene_instance *placed = &s->instances.items[i];
        const scene_mesh *mesh = &s->meshes.items[placed->mesh];
        for (uint32_t k = 0; k < mesh->vertex_count; k++) {
            dvec3 p = affine_point(&placed->world, widen(mesh->positions[k]));
            b.low = (dvec3){mind(b.low.x, p.x), mind(b.low.y, p.y), mind(b.low.z, p.z)};
            b.high = (dvec3){maxd(b.high.x, p.x), maxd(b.high.y, p.y), maxd(b.high.z, p.z)};
        }
    }
    return b;
}
