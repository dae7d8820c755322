#include "core/atlas/weld.h"

#include <string.h>

/* Snapping joins what differs by a float's rounding of the mesh's largest coordinate, such as the copies of a
 * ball's pole, but never by more than this many texels. */
#define SNAP_ROUNDING 0x1p-22
#define SNAP_TEXELS 0x1p-12

static double snap_step(double largest, dvec3 axis)
{
    return mind(SNAP_ROUNDING * largest, SNAP_TEXELS / length(axis));
}

/* The spacing of a grid, on each axis. */
static dvec3 snap_steps(const scene_mesh *mesh, const affine *to_texels)
{
    dvec3 most = {0, 0, 0};
    for (uint32_t v = 0; v < mesh->vertex_count; v++)
        most = mostd(most, magnitudes(widen(mesh->positions[v])));
    return (dvec3){snap_step(most.x, to_texels->x), snap_step(most.y, to_texels->y),
                   snap_step(most.z, to_texels->z)};
}

/* A coordinate of more than 2^24 steps is on a coarser grid already. */
static float snapped(float x, double step)
{
    if (!(fabsf(x) < 0x1p24 * step)) return x + 0.0f; /* -0 becomes 0 */
    return (float)((int32_t)(x / step + 0x1p24 + 0.5) * step - 0x1p24 * step);
}

static uint64_t hash_position(vec3 p)
{
    const float coordinates[3] = {p.x, p.y, p.z};
    uint32_t bits[3];
    memcpy(bits, coordinates, sizeof bits);
    uint64_t hash = 0;
    for (int i = 0; i < 3; i++) {
        hash = (hash ^ bits[i]) * 0x9e3779b97f4a7c15u;
        hash ^= hash >> 32;
    }
    return hash;
}

static bool same_position(vec3 a, vec3 b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

/* Makes a point of each distinct position on the grid, and tells each vertex which. Steps of 0 join only
 * equal positions. */
static bool find_points(welded_mesh *w, const affine *to_texels, dvec3 steps, uint32_t *point_of)
{
    const scene_mesh *mesh = w->source;
    size_t size = 1;
    while (size < 2 * (size_t)mesh->vertex_count) size *= 2;
    uint32_t *table = allocate(uint32_t, size);      /* 1 + a point */
    vec3 *keys = allocate(vec3, mesh->vertex_count); /* for each point */
    bool ok = table && keys;

    for (uint32_t v = 0; ok && v < mesh->vertex_count; v++) {
        vec3 p = mesh->positions[v],
             key = {snapped(p.x, steps.x), snapped(p.y, steps.y), snapped(p.z, steps.z)};
        size_t slot = hash_position(key) & (size - 1);
        while (table[slot] && !same_position(keys[table[slot] - 1], key)) slot = (slot + 1) & (size - 1);
        if (!table[slot]) {
            keys[w->point_count] = key;
            w->points[w->point_count++] = affine_vector(to_texels, widen(p));
            table[slot] = w->point_count;
        }
        point_of[v] = table[slot] - 1;
    }
    free(table);
    free(keys);
    return ok;
}

static weld_face make_face(const welded_mesh *w, const scene_triangle *t, const uint32_t *point_of)
{
    weld_face f = {.twin = {WELD_NONE, WELD_NONE, WELD_NONE}};
    for (int k = 0; k < 3; k++) f.point[k] = point_of[t->vertex[k]];
    dvec3 a = w->points[f.point[0]], b = w->points[f.point[1]], c = w->points[f.point[2]];
    dvec3 doubled = area_normal(a, b, c);
    dvec3 ab = sub(b, a), bc = sub(c, b), ca = sub(a, c);
    f.normal = unit(doubled);
    f.longest_edge = sqrt(maxd(dot(ab, ab), maxd(dot(bc, bc), dot(ca, ca))));
    f.area = length(doubled) / 2;
    /* Scaling in doubles gives corners on one line about this much area. */
    if (f.area <= 1e-15 * f.longest_edge * (f.longest_edge + length(a))) f.area = 0;
    return f;
}

static void list_corners(welded_mesh *w)
{
    for (uint32_t c = 0; c < 3 * w->face_count; c++)
        if (w->faces[c / 3].area > 0) w->first_corner[w->faces[c / 3].point[c % 3]]++;
    for (uint32_t p = 0; p < w->point_count; p++) w->first_corner[p + 1] += w->first_corner[p];
    for (uint32_t c = 3 * w->face_count; c-- > 0;)
        if (w->faces[c / 3].area > 0) w->corners[--w->first_corner[w->faces[c / 3].point[c % 3]]] = c;
}

/* Of the edges that run the other way, the one whose face bends away least. */
static uint32_t find_twin(const welded_mesh *w, const weld_face *f, int edge)
{
    uint32_t from = f->point[next_corner(edge)], to = f->point[edge];
    uint32_t pivot = weld_valence(w, from) <= weld_valence(w, to) ? from : to;
    if (weld_valence(w, pivot) > WELD_MAX_VALENCE) return WELD_NONE;

    uint32_t best = WELD_NONE;
    double flattest = -2;
    for (uint32_t i = w->first_corner[pivot]; i < w->first_corner[pivot + 1]; i++) {
        uint32_t face = w->corners[i] / 3;
        int k = (int)((w->corners[i] + (pivot == from ? 0 : 2)) % 3);
        const weld_face *other = &w->faces[face];
        if (other->point[k] != from || other->point[next_corner(k)] != to) continue;
        double flatness = dot(f->normal, other->normal);
        if (flatness > flattest) {
            flattest = flatness;
            best = 3 * face + k;
        }
    }
    return best;
}

typedef struct {
    welded_mesh *mesh;
    const uint32_t *point_of;
} welder;

static status face_task(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    const welder *job = context;
    welded_mesh *w = job->mesh;
    for (size_t t = index * WELD_TASK_FACES; t < weld_task_end(w->face_count, index); t++)
        w->faces[t] = make_face(w, &w->source->triangles[t], job->point_of);
    return STATUS_OK;
}

static status twin_task(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    welded_mesh *w = context;
    for (size_t t = index * WELD_TASK_FACES; t < weld_task_end(w->face_count, index); t++)
        for (int k = 0; k < 3 && w->faces[t].area > 0; k++)
            w->faces[t].twin[k] = find_twin(w, &w->faces[t], k);
    return STATUS_OK;
}

static bool weld(const scene_mesh *mesh, const affine *to_texels, dvec3 steps, pool *threads,
                 welded_mesh *out)
{
    *out = (welded_mesh){.source = mesh,
                         .face_count = mesh->triangle_count,
                         .points = allocate(dvec3, mesh->vertex_count),
                         .faces = allocate(weld_face, mesh->triangle_count),
                         .first_corner = allocate(uint32_t, (size_t)mesh->vertex_count + 1),
                         .corners = allocate(uint32_t, 3 * (size_t)mesh->triangle_count)};
    uint32_t *point_of = allocate(uint32_t, mesh->vertex_count);
    bool ok = out->points && out->faces && out->first_corner && out->corners && point_of &&
              find_points(out, to_texels, steps, point_of);
    error err;
    size_t tasks = weld_task_count(out->face_count);
    ok = ok && pool_for(threads, tasks, face_task, &(welder){out, point_of}, &err) == STATUS_OK;
    if (ok) list_corners(out);
    free(point_of);
    return ok;
}

static bool join_edges(welded_mesh *w, pool *threads)
{
    error err;
    return pool_for(threads, weld_task_count(w->face_count), twin_task, w, &err) == STATUS_OK;
}

bool weld_points(const scene_mesh *mesh, const affine *to_texels, welded_mesh *out)
{
    return weld(mesh, to_texels, (dvec3){0, 0, 0}, &(pool){.threads = 1}, out);
}

bool weld_mesh(const scene_mesh *mesh, const affine *to_texels, welded_mesh *out)
{
    return weld_points(mesh, to_texels, out) && join_edges(out, &(pool){.threads = 1});
}

bool weld_mesh_snapping(const scene_mesh *mesh, const affine *to_texels, pool *threads, welded_mesh *out)
{
    return weld(mesh, to_texels, snap_steps(mesh, to_texels), threads, out) && join_edges(out, threads);
}

void weld_free(welded_mesh *w)
{
    free(w->points);
    free(w->faces);
    free(w->first_corner);
    free(w->corners);
    *w = (welded_mesh){0};
}
