#include "core/scene/scene.h"

#include "core/base/trig.h"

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
    for (size_t i = 0; i < s->instances.count; i++) free(s->instances.items[i].vertex_lux);
    array_free(&s->instances);
    array_free(&s->lights);
    array_free(&s->materials);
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

/* A lamp no larger than the contact distance is a point, and so is a sun that looks like one from 10 m. */
int scene_instance_compare(const void *left, const void *right)
{
    const scene_instance *a = left, *b = right;
    if (a->node != b->node) return a->node < b->node ? -1 : 1;
    return (a->copy > b->copy) - (a->copy < b->copy);
}

void scene_light_resize(scene_light *light, double radius, double sun_angle)
{
    bool is_sun = light->kind == LIGHT_SUN;
    light->size = is_sun ? sine(sun_angle * (PI / 360)) : radius;
    if (light->size <= (is_sun ? SCENE_CONTACT / 10 : SCENE_CONTACT)) light->size = 0;
}

double scene_light_share(const scene_light *l, dvec3 position, dvec3 normal)
{
    if (l->kind == LIGHT_SUN) return maxd(-dot(normal, l->direction), 0);
    dvec3 to = sub(l->position, position), toward = unit(to);
    double squared = dot(to, to), reach = squared / (l->range * l->range),
           least = maxd(l->size, SCENE_CONTACT);
    double cone =
        l->kind == LIGHT_POINT
            ? 1
            : clampd((-dot(toward, l->direction) - l->cos_outer) / maxd(l->cos_inner - l->cos_outer, 1e-3), 0,
                     1);
    return maxd(dot(normal, toward), 0) * maxd(1 - reach * reach, 0) * cone * cone /
           maxd(squared, least * least);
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
