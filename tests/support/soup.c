#include "tests/support/soup.h"

#include "tests/support/test.h"

void soup_add_triangle(soup *s, dvec3 a, dvec3 b, dvec3 c)
{
    expect(array_push(s, narrow(a)) && array_push(s, narrow(b)) && array_push(s, narrow(c)), "no memory");
}

void soup_add_quad(soup *s, dvec3 corner, dvec3 u, dvec3 v)
{
    soup_add_triangle(s, corner, add(corner, u), add(add(corner, u), v));
    soup_add_triangle(s, corner, add(add(corner, u), v), add(corner, v));
}

void soup_add_floor(soup *s, double width, double depth)
{
    soup_add_quad(s, (dvec3){0, 0, 0}, (dvec3){0, 0, depth}, (dvec3){width, 0, 0});
}

void soup_add_surface(soup *s, surface_fn *at, int columns, int rows)
{
    for (int i = 0; i < columns; i++) {
        for (int j = 0; j < rows; j++) {
            double u0 = (double)i / columns, u1 = (i + 1.0) / columns, v0 = (double)j / rows,
                   v1 = (j + 1.0) / rows;
            soup_add_triangle(s, at(u0, v0), at(u1, v0), at(u1, v1));
            soup_add_triangle(s, at(u0, v0), at(u1, v1), at(u0, v1));
        }
    }
}

void soup_into_mesh(scene *s, soup *from)
{
    uint32_t count = from->count / 3;
    scene_mesh mesh = {.number = s->meshes.count,
                       .vertex_count = 3 * count,
                       .triangle_count = count,
                       .primitive_count = 1,
                       .positions = from->items,
                       .normals = allocate(vec3, 3 * count),
                       .triangles = allocate(scene_triangle, count),
                       .primitives = allocate(scene_primitive, 1)};
    expect(mesh.normals && mesh.triangles && mesh.primitives && array_push(&s->meshes, mesh), "no memory");
    for (uint32_t t = 0; t < count; t++) mesh.triangles[t] = (scene_triangle){{3 * t, 3 * t + 1, 3 * t + 2}};
    mesh.primitives[0] = (scene_primitive){.vertex_count = 3 * count, .triangle_count = count};
    *from = (soup){0};
}

affine scaled(double x, double y, double z) { return (affine){{x, 0, 0}, {0, y, 0}, {0, 0, z}, {0, 0, 0}}; }

void soup_place_mesh(scene *s, affine world)
{
    scene_instance instance = {.node = s->instances.count,
                               .mesh = s->meshes.count - 1,
                               .world = world,
                               .mirrored = affine_determinant(&world) < 0,
                               .texel_scale = 1};
    expect(array_push(&s->instances, instance), "no memory");
}

scene soup_into_scene(soup *from)
{
    scene s = {0};
    soup_into_mesh(&s, from);
    soup_place_mesh(&s, AFFINE_IDENTITY);
    return s;
}

/* On a coarse grid, so that corners coincide, edges have many faces, and faces overlap in one plane. */
static dvec3 random_grid_point(uint64_t *seed)
{
    dvec3 p = random_vector(seed, 2);
    return (dvec3){floor(p.x), p.y < 1, floor(p.z)};
}

static void add_random_mesh(scene *s, uint64_t *seed)
{
    soup mesh = {0};
    for (int i = 0; i < 20; i++) {
        dvec3 a = random_grid_point(seed), b = random_grid_point(seed), c = random_grid_point(seed);
        soup_add_triangle(&mesh, a, b, c);
        if (i % 5 == 0) soup_add_triangle(&mesh, a, b, c);
        if (i % 7 == 0) soup_add_triangle(&mesh, c, b, a);
        b = add(a, random_vector(seed, 3));
        soup_add_triangle(&mesh, a, b, add(b, random_vector(seed, pow(10, random_between(seed, -6, 1)))));
    }
    soup_into_mesh(s, &mesh);
}

scene soup_random_scene(uint64_t seed)
{
    scene s = {0};
    for (int mesh = 0; mesh < 3; mesh++) {
        add_random_mesh(&s, &seed);
        for (int i = 0; i <= mesh; i++) {
            dvec3 size = add((dvec3){1, 1, 1}, random_vector(&seed, mesh == 1 ? 0.6 : 0.04));
            soup_place_mesh(&s, scaled(i == 1 ? -size.x : size.x, size.y, size.z));
        }
    }
    return s;
}
