/* A vertex is a point, so rays light it. Vertices with one position and one normal are lit once, which saves
 * most of the work on a mesh without indices and leaves no seam between its triangles. */
#include "core/integrate/vertices.h"

#include "core/atlas/texel.h"
#include "core/base/sampling.h"
#include "core/integrate/indirect/radiance_query.h"
#include "core/lights/emitters.h"
#include "core/scene/material.h"
#include "core/visibility/maps/find_detail.h"
#include "core/visibility/rays.h"

#define INSET 0.1 /* of the way to its triangle's centre, where a buried vertex looks out from instead */

enum { TASK_VERTICES = 64 };

typedef struct {
    vec3 position, normal; /* in mesh space */
    uint32_t vertex;
    uint32_t triangle; /* the largest that has it */
    float area;        /* of that */
} corner;

typedef struct {
    const scene *scene;
    const vertex_surroundings *around;
    bool gathers;
    progress *progress;
    uint32_t instance;
    corner *corners; /* of its mesh, with like ones together */
} job;

status vertex_choose_objects(scene *s, error *err)
{
    bool any_texels = false;
    for (uint32_t i = 0; i < s->instances.count; i++) {
        scene_instance *placed = &s->instances.items[i];
        /* GPU instances have one mesh between them, so they cannot each have vertices. */
        if (!placed->receives_no_light && !placed->copy && instance_is_detail(s, i)) {
            placed->receives_no_light = true;
            placed->vertex_lux = allocate(vec3, s->meshes.items[placed->mesh].vertex_count);
            if (!placed->vertex_lux) return FAIL_MEMORY(err);
        }
        any_texels |= !placed->receives_no_light;
    }
    if (any_texels) return STATUS_OK;
    return FAIL(err, STATUS_BAD_SCENE, "with detail_lighting vertex no object is left to have a lightmap");
}

static int compare_places(const corner *a, const corner *b)
{
    const float left[] = {a->position.x, a->position.y, a->position.z, a->normal.x, a->normal.y, a->normal.z},
                right[] = {b->position.x, b->position.y, b->position.z,
                           b->normal.x,   b->normal.y,   b->normal.z};
    for (size_t i = 0; i < COUNT_OF(left); i++)
        if (left[i] != right[i]) return left[i] < right[i] ? -1 : 1;
    return 0;
}

static int by_place(const void *left, const void *right)
{
    const corner *a = left, *b = right;
    int order = compare_places(a, b);
    if (order == 0) order = (a->area < b->area) - (a->area > b->area);
    return order ? order : (a->vertex > b->vertex) - (a->vertex < b->vertex);
}

/* A vertex without a normal takes the mean of its triangles'. NULL if memory runs out. */
static corner *list_corners(const scene_mesh *mesh)
{
    corner *out = allocate(corner, mesh->vertex_count);
    if (!out) return NULL;
    for (uint32_t t = 0; t < mesh->triangle_count; t++) {
        const uint32_t *v = mesh->triangles[t].vertex;
        dvec3 n = area_normal(widen(mesh->positions[v[0]]), widen(mesh->positions[v[1]]),
                              widen(mesh->positions[v[2]]));
        float area = (float)length(n);
        for (int k = 0; k < 3; k++) {
            corner *c = &out[v[k]];
            c->normal = narrow(add(widen(c->normal), unit(n)));
            if (area >= c->area) c->triangle = t, c->area = area;
        }
    }
    for (uint32_t v = 0; v < mesh->vertex_count; v++) {
        out[v].vertex = v, out[v].position = mesh->positions[v];
        if (length(widen(mesh->normals[v])) > 0) out[v].normal = mesh->normals[v];
    }
    qsort(out, mesh->vertex_count, sizeof *out, by_place);
    return out;
}

/* Just off the vertex along its normal; or, if that is inside something, as a foot is inside a floor, just
 * off its triangle. */
static dvec3 lookout(const job *j, const corner *c, dvec3 position, dvec3 normal)
{
    double lift = 2 * ray_clearance(j->around->rays);
    surface_point centre = surface_point_at(j->scene, j->instance, c->triangle, (dvec2){1.0 / 3, 1.0 / 3});
    dvec3 inset = add(add(position, scale(sub(centre.position, position), INSET)), scale(centre.face, lift));
    dvec3 above = add(position, scale(normal, lift)), way = sub(above, inset);
    ray between = {inset, unit(way), 0, length(way)};
    return between.far > 0 && ray_blocked(j->around->rays, &between, RAY_SEE_THROUGH | RAY_SHADOWLESS)
               ? inset
               : above;
}

static dvec3 sent_back(const void *context, const ray *r, const ray_hit *hit)
{
    (void)r;
    const job *j = context;
    const vertex_surroundings *a = j->around;
    if (!hit->front) return (dvec3){0, 0, 0};
    dvec3 glow = scale(material_emission(j->scene, hit->instance, hit->triangle, hit->at), PI);
    texel_address texel;
    if (a->settings->bounces == 0 || j->scene->instances.items[hit->instance].receives_no_light ||
        !texel_locate(a->atlas, hit->instance, hit->triangle, hit->at, &texel))
        return glow;
    return add(glow, product(page_nearest(&a->pages[texel.page], texel.at),
                             material_albedo(j->scene, hit->instance, hit->triangle, hit->at)));
}

static vec3 light_corner(const job *j, const corner *c)
{
    const affine *place = &j->scene->instances.items[j->instance].world, turn = affine_for_normals(place);
    dvec3 position = affine_point(place, widen(c->position)),
          normal = unit(affine_vector(&turn, widen(c->normal)));
    dvec3 lux = {0};
    if (dot(normal, normal) == 0) return narrow(lux);
    dvec3 from = lookout(j, c, position, normal);
    for (size_t i = 0; i < j->scene->lights.count; i++)
        lux = add(lux,
                  point_lux(j->scene, j->around->rays, &j->scene->lights.items[i], position, normal, from));
    int side = j->gathers ? 6 << j->around->settings->indirect_quality : 0;
    radiance_query around = {j->scene, j->around->rays, j->around->sky, 0, sent_back, j};
    affine dome = frame_about(normal);
    for (int i = 0; i < side * side; i++)
        lux =
            add(lux,
                scale(radiance_along(&around, from, unit(affine_vector(&dome, dome_point(stratum(i, side))))),
                      1.0 / (side * side)));
    return narrow(lux);
}

/* A run of like corners belongs to the task that has its first. */
static status light_corners(void *context, size_t index, int worker, error *err)
{
    (void)err;
    const job *j = context;
    const scene_instance *placed = &j->scene->instances.items[j->instance];
    const corner *first = j->corners + index * TASK_VERTICES,
                 *end = j->corners + j->scene->meshes.items[placed->mesh].vertex_count;
    for (const corner *c = first; c < end && c - first < TASK_VERTICES; c++) {
        if (c > j->corners && compare_places(c - 1, c) == 0) continue;
        vec3 lux = light_corner(j, c);
        for (const corner *like = c; like < end && compare_places(c, like) == 0; like++)
            placed->vertex_lux[like->vertex] = lux;
    }
    progress_advance(j->progress, 1, worker);
    return STATUS_OK;
}

static size_t task_count(const scene *s, size_t instance)
{
    const scene_instance *placed = &s->instances.items[instance];
    if (!placed->vertex_lux || placed->unseen) return 0;
    return (s->meshes.items[placed->mesh].vertex_count + TASK_VERTICES - 1) / TASK_VERTICES;
}

status vertex_light(scene *s, const vertex_surroundings *around, pool *threads, progress *p, error *err)
{
    size_t steps = 0;
    for (size_t i = 0; i < s->instances.count; i++) steps += task_count(s, i);
    progress_expect(p, steps);

    job j = {s, around, around->settings->bounces > 0 || sky_shines(around->sky) || scene_has_emissive(s),
             p, 0,      NULL};
    for (; j.instance < s->instances.count; j.instance++) {
        if (task_count(s, j.instance) == 0) continue;
        j.corners = list_corners(&s->meshes.items[s->instances.items[j.instance].mesh]);
        status st = j.corners ? pool_for(threads, task_count(s, j.instance), light_corners, &j, err)
                              : FAIL_MEMORY(err);
        free(j.corners);
        TRY(st);
    }
    return STATUS_OK;
}
