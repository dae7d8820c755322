/* Triangles stay homogeneous (Olano and Greer 1997), so one that reaches behind the eye needs no clipping:
 * each edge and the eye make a plane, which is a line on the screen. Bands of rows are filled as tasks. */
#include "core/tools/render/screen.h"

#include "core/scene/material.h"

#include <string.h>

#define BAND_ROWS 16
#define SEAL 1e-3        /* pixels by which spans grow, which closes the cracks at T-junctions */
#define BACK_YIELDS 1e-5 /* a back is drawn this much further away, so that a front in its plane wins */

/* False if it covers no pixel's centre. */
static bool bound(const screen *s, const affine *rays, const dvec3 corner[3], screen_triangle *t)
{
    dvec2 low = {INFINITY, INFINITY}, high = {-INFINITY, -INFINITY};
    for (int k = 0; k < 3; k++) {
        dvec3 p = corner[k], q = corner[(k + 1) % 3];
        if (p.z > 0) {
            dvec2 at = {(p.x / p.z - rays->z.x) / rays->x.x, (p.y / p.z - rays->z.y) / rays->y.y};
            low = (dvec2){mind(low.x, at.x), mind(low.y, at.y)};
            high = (dvec2){maxd(high.x, at.x), maxd(high.y, at.y)};
        }
        if ((p.z > 0) == (q.z > 0)) continue;
        /* The edge runs off the screen in the direction of this point. */
        dvec3 crossing = add(p, scale(sub(q, p), p.z / (p.z - q.z)));
        *(crossing.x < 0 ? &low.x : &high.x) = crossing.x < 0 ? -INFINITY : INFINITY;
        *(crossing.y < 0 ? &low.y : &high.y) = crossing.y < 0 ? -INFINITY : INFINITY;
    }
    t->left = (int)clampd(low.x - SEAL + 1, 0, s->width),
    t->right = (int)clampd(high.x + SEAL + 1, 0, s->width) - 1;
    t->top = (int)clampd(low.y - SEAL + 1, 0, s->height);
    t->bottom = (int)clampd(high.y + SEAL + 1, 0, s->height) - 1;
    return t->left <= t->right && t->top <= t->bottom;
}

static dvec3 for_pixels(const affine *rays, dvec3 plane)
{
    return (dvec3){dot(plane, rays->x), dot(plane, rays->y), dot(plane, rays->z)};
}

static bool list_primitive(screen *s, uint32_t instance, const scene_mesh *mesh, const scene_primitive *p)
{
    affine rays = screen_rays(s);
    bool mirrored = s->scene->instances.items[instance].mirrored,
         has_back = material_of(s->scene, p)->double_sided;
    for (uint32_t i = p->first_triangle; i < p->first_triangle + p->triangle_count; i++) {
        const uint32_t *vertex = mesh->triangles[i].vertex;
        const dvec3 c[3] = {s->placed.items[vertex[0]], s->placed.items[vertex[1]],
                            s->placed.items[vertex[2]]};
        dvec3 normal = area_normal(c[0], c[1], c[2]);
        double volume = dot(normal, c[0]);
        screen_triangle t;
        t.back = (volume > 0) != mirrored;
        if ((t.back && !has_back) || !isnormal(volume) || !bound(s, &rays, c, &t)) continue;

        t.instance = instance, t.triangle = i, t.see_through = p->see_through;
        t.inverse_depth = for_pixels(&rays, scale(normal, 1 / volume));
        for (int k = 0; k < 3; k++)
            t.weight[k] = for_pixels(&rays, scale(cross(c[(k + 1) % 3], c[(k + 2) % 3]), 1 / volume));
        if (!array_push(&s->triangles, t)) return false;
    }
    return true;
}

static bool list_instance(screen *s, uint32_t instance)
{
    const scene_instance *source = &s->scene->instances.items[instance];
    const scene_mesh *mesh = &s->scene->meshes.items[source->mesh];
    if (!role_is_drawn(source->role.kind)) return true;
    if (!array_reserve(&s->placed, mesh->vertex_count)) return false;

    affine placement = camera_placement(&s->camera, &source->world);
    dvec2 half = s->camera.half;
    unsigned all_outside = ~0u; /* a bit for each side of the frustum */
    for (uint32_t v = 0; v < mesh->vertex_count; v++) {
        dvec3 p = s->placed.items[v] = affine_point(&placement, widen(mesh->positions[v]));
        all_outside &= (p.x > half.x * p.z) | (-p.x > half.x * p.z) << 1 | (p.y > half.y * p.z) << 2 |
                       (-p.y > half.y * p.z) << 3 | (p.z < 0) << 4;
    }
    for (uint32_t i = 0; !all_outside && i < mesh->primitive_count; i++)
        if (!list_primitive(s, instance, mesh, &mesh->primitives[i])) return false;
    return true;
}

static bool is_clear(const screen *s, const screen_triangle *t, int x, int y)
{
    dvec3 passed = material_transmittance(s->scene, t->instance, t->triangle, screen_point(t, x, y));
    return passed.x + passed.y + passed.z > 1.5;
}

static void fill_row(screen *s, const screen_triangle *t, int y)
{
    double left = t->left, right = t->right;
    for (int k = 0; k < 3; k++) {
        double slope = t->weight[k].x, start = t->weight[k].y * y + t->weight[k].z;
        if (slope > 0) left = maxd(-start / slope - SEAL, left);
        if (slope < 0) right = mind(-start / slope + SEAL, right);
        if (slope == 0 && start < 0) return;
    }
    if (left > right) return;

    size_t row = (size_t)y * (size_t)s->width;
    uint32_t *seen = s->seen.items + row, number = (uint32_t)(t - s->triangles.items) + 1;
    float *nearest = s->inverse_depth.items + row;
    dvec3 plane = scale(t->inverse_depth, t->back ? 1 - BACK_YIELDS : 1);
    double start = plane.y * y + plane.z;
    for (int x = (int)ceil(left), last = (int)right; x <= last; x++) {
        float inverse_depth = (float)(start + plane.x * x);
        if (inverse_depth > nearest[x] && !(t->see_through && is_clear(s, t, x, y)))
            nearest[x] = inverse_depth, seen[x] = number;
    }
}

static status fill_band(void *context, size_t band, int worker, error *err)
{
    (void)worker, (void)err;
    screen *s = context;
    int top = (int)band * BAND_ROWS, end = mini(top + BAND_ROWS, s->height);
    size_t first = (size_t)top * (size_t)s->width, count = (size_t)(end - top) * (size_t)s->width;
    memset(s->seen.items + first, 0, count * sizeof(uint32_t));
    memset(s->inverse_depth.items + first, 0, count * sizeof(float));
    for (size_t i = 0; i < s->triangles.count; i++) {
        const screen_triangle *t = &s->triangles.items[i];
        for (int y = maxi(t->top, top); y < end && y <= t->bottom; y++) fill_row(s, t, y);
    }
    return STATUS_OK;
}

status screen_draw(screen *s, const scene *world, const camera *c, int width, int height, pool *threads,
                   error *err)
{
    s->scene = world, s->camera = *c, s->width = width, s->height = height;
    s->triangles.count = 0;
    size_t pixels = (size_t)width * (size_t)height;
    if (!array_reserve(&s->seen, pixels) || !array_reserve(&s->inverse_depth, pixels))
        return FAIL_MEMORY(err);
    for (uint32_t i = 0; i < world->instances.count; i++)
        if (!list_instance(s, i)) return FAIL_MEMORY(err);
    return pool_for(threads, (size_t)(height + BAND_ROWS - 1) / BAND_ROWS, fill_band, s, err);
}

dvec3 screen_radiance(const screen *s, screen_paint *paint, int x, int y, dvec3 lux)
{
    const screen_triangle *t = screen_at(s, x, y);
    if (s->light_only && s->scene->instances.items[t->instance].role.kind != ROLE_BACKDROP)
        return scale(lux, 1 / PI);
    if (t != paint->triangle) paint->varies = material_triangle(s->scene, t->instance, t->triangle).varies;
    if (t != paint->triangle || paint->varies) {
        dvec2 at = screen_point(t, x, y);
        paint->triangle = t;
        paint->reflected = scale(material_albedo(s->scene, t->instance, t->triangle, at), 1 / PI);
        paint->emitted = material_emission(s->scene, t->instance, t->triangle, at);
    }
    dvec3 k = paint->reflected;
    return add(product(lux, k), paint->emitted);
}

void screen_free(screen *s)
{
    array_free(&s->triangles);
    array_free(&s->seen);
    array_free(&s->inverse_depth);
    array_free(&s->placed);
}
