#include "core/integrate/vertices.h"

#include "core/visibility/maps/find_detail.h"

#define INSET 0.1 /* of the way to its triangle's centre, where a buried vertex looks out from instead */
#define TASK_RECEIVERS 64
#define NO_RECEIVER UINT32_MAX

typedef struct {
    vec3 position, normal; /* in mesh space */
    uint32_t vertex;
    uint32_t triangle; /* the largest that has it */
    float area;        /* of that */
} vertex_place;

bool vertices_choose(const scene *s, bool *out)
{
    bool any_texels = false;
    for (uint32_t i = 0; i < s->instances.count; i++) {
        const scene_instance *placed = &s->instances.items[i];
        /* GPU instances have one mesh between them, as do the parts of a node, so they cannot each have
         * vertices. */
        out[i] = !placed->receives_no_light && !placed->copy && !scene_mesh_of(s, i)->source_triangles &&
                 instance_is_detail(s, i);
        any_texels |= !placed->receives_no_light && !out[i];
    }
    return any_texels;
}

static int compare_places(const vertex_place *a, const vertex_place *b)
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
    const vertex_place *a = left, *b = right;
    int order = compare_places(a, b);
    if (order == 0) order = (a->area < b->area) - (a->area > b->area);
    return order ? order : (a->vertex > b->vertex) - (a->vertex < b->vertex);
}

/* A vertex without a normal takes the mean of its triangles'. NULL if memory runs out. */
static vertex_place *list_places(const scene_mesh *mesh)
{
    vertex_place *out = allocate(vertex_place, mesh->vertex_count);
    if (!out) return NULL;
    for (uint32_t t = 0; t < mesh->triangle_count; t++) {
        const uint32_t *v = mesh->triangles[t].vertex;
        dvec3 n = area_normal(widen(mesh->positions[v[0]]), widen(mesh->positions[v[1]]),
                              widen(mesh->positions[v[2]]));
        float area = (float)length(n);
        for (int k = 0; k < 3; k++) {
            vertex_place *c = &out[v[k]];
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

/* Just off the vertex along its normal; or, if that is in or against something, as a foot is in a floor or a
 * room's corner in its walls, just off its triangle. */
static dvec3 ray_start(const ray_tree *rays, const surface_point *centre, dvec3 position, dvec3 normal)
{
    double lift = 2 * ray_clearance(rays);
    dvec3 inset =
        add(add(position, scale(sub(centre->position, position), INSET)), scale(centre->face, lift));
    dvec3 above = add(position, scale(normal, lift)), way = sub(above, inset);
    ray between = {inset, unit(way), 0, length(way) + lift};
    return length(way) > 0 && ray_blocked(rays, &between, RAY_NOT_SOLID) ? inset : above;
}

static bool add_instance(const scene *s, const ray_tree *rays, uint32_t instance, bool is_culled,
                         vertex_receivers *v)
{
    const scene_instance *placed = &s->instances.items[instance];
    const scene_mesh *mesh = &s->meshes.items[placed->mesh];
    uint32_t *receiver_of = v->receiver_of[instance] = allocate(uint32_t, mesh->vertex_count);
    vertex_place *places = list_places(mesh);
    bool ok = receiver_of && places && array_reserve(&v->receivers, mesh->vertex_count);

    affine turn = affine_for_normals(&placed->world);
    for (uint32_t i = 0; ok && i < mesh->vertex_count; i++) {
        const vertex_place *p = &places[i];
        dvec3 normal = unit(affine_vector(&turn, widen(p->normal)));
        if (is_culled || dot(normal, normal) == 0) {
            receiver_of[p->vertex] = NO_RECEIVER;
            continue;
        }
        if (i == 0 || compare_places(p - 1, p) != 0) {
            dvec3 position = affine_point(&placed->world, widen(p->position));
            surface_point centre = surface_point_at(s, instance, p->triangle, (dvec2){1.0 / 3, 1.0 / 3});
            v->receivers.items[v->receivers.count++] =
                (receiver_point){position, normal, normal, ray_start(rays, &centre, position, normal)};
        }
        receiver_of[p->vertex] = (uint32_t)v->receivers.count - 1;
    }
    free(places);
    return ok;
}

bool vertex_receivers_build(const scene *s, const ray_tree *rays, const bool *is_chosen,
                            const bool *is_culled, vertex_receivers *out)
{
    *out = (vertex_receivers){.receiver_of = allocate(uint32_t *, s->instances.count)};
    if (!out->receiver_of) return false;
    out->instance_count = s->instances.count;
    for (uint32_t i = 0; i < s->instances.count; i++)
        if (is_chosen[i] && !add_instance(s, rays, i, is_culled && is_culled[i], out)) return false;
    return true;
}

void vertex_receivers_free(vertex_receivers *v)
{
    for (size_t i = 0; i < v->instance_count; i++) free(v->receiver_of[i]);
    free(v->receiver_of);
    array_free(&v->receivers);
    *v = (vertex_receivers){0};
}

typedef struct {
    const vertex_receivers *vertices;
    shader **shaders;
    progress *progress;
    vec3 *lux;
} vertex_job;

static status light_receivers(void *context, size_t task, int worker, error *err)
{
    const vertex_job *job = context;
    shader *s = job->shaders[worker];
    size_t first = task * TASK_RECEIVERS, left = job->vertices->receivers.count - first;
    if (!shade_points(s, job->vertices->receivers.items + first,
                      left < TASK_RECEIVERS ? left : TASK_RECEIVERS, NULL, s->lighting->lights->count,
                      job->lux + first))
        return FAIL_MEMORY(err);
    progress_advance(job->progress, 1, worker);
    return STATUS_OK;
}

status vertices_light_directly(const vertex_receivers *v, const lighting *l, shading_kind kind, pool *threads,
                               progress *p, vec3 *lux, error *err)
{
    size_t tasks = (v->receivers.count + TASK_RECEIVERS - 1) / TASK_RECEIVERS;
    progress_expect(p, tasks);
    vertex_job job = {v, shaders_create(l, kind, threads->threads), p, lux};
    status st = job.shaders ? pool_for(threads, tasks, light_receivers, &job, err) : FAIL_MEMORY(err);
    shaders_free(job.shaders, threads->threads);
    return st;
}

bool vertices_spread(const vertex_receivers *v, const scene *s, const vec3 *values, vertex_light *out)
{
    size_t planes = vertex_light_planes(out);
    for (size_t i = 0; i < v->instance_count; i++) {
        if (!array_push(&out->instances, NULL)) return false;
        if (!v->receiver_of[i]) continue;
        uint32_t count = s->meshes.items[s->instances.items[i].mesh].vertex_count;
        vec3 *at_vertices = out->instances.items[i] = allocate(vec3, planes * count);
        if (!at_vertices) return false;
        for (size_t plane = 0; plane < planes; plane++)
            for (uint32_t k = 0; k < count; k++)
                if (v->receiver_of[i][k] != NO_RECEIVER)
                    at_vertices[plane * count + k] =
                        values[plane * v->receivers.count + v->receiver_of[i][k]];
    }
    return true;
}
