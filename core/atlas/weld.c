#include "core/atlas/weld.h"

#include <string.h>

static uint64_t hash_position(vec3 p)
{
    const float coordinates[3] = {p.x + 0.0f, p.y + 0.0f, p.z + 0.0f}; /* -0 becomes 0 */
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

/* Makes a point of each distinct position, and tells each vertex which. */
static bool find_points(welded_mesh *w, const affine *to_texels, uint32_t *point_of)
{
    const scene_mesh *mesh = w->source;
    size_t size = 1;
    while (size < 2 * (size_t)mesh->vertex_count) size *= 2;
    uint32_t *table = allocate(uint32_t, size); /* 1 + the first vertex at a position */
    if (!table) return false;

    for (uint32_t v = 0; v < mesh->vertex_count; v++) {
        vec3 p = mesh->positions[v];
        size_t slot = hash_position(p) & (size - 1);
        while (table[slot] && !same_position(mesh->positions[table[slot] - 1], p))
            slot = (slot + 1) & (size - 1);
        if (table[slot]) {
            point_of[v] = point_of[table[slot] - 1];
        } else {
            table[slot] = v + 1;
            point_of[v] = w->point_count;
            w->points[w->point_count++] = affine_vector(to_texels, widen(p));
        }
    }
    free(table);
    return true;
}

static weld_face make_face(const welded_mesh *w, const scene_triangle *t, const uint32_t *point_of)
{
    weld_face f = {.twin = {WELD_NONE, WELD_NONE, WELD_NONE}};
    for (int k = 0; k < 3; k++) f.point[k] = point_of[t->vertex[k]];
    dvec3 a = w->points[f.point[0]], b = w->points[f.point[1]], c = w->points[f.point[2]];
    dvec3 doubled = area_normal(a, b, c);
    f.normal = unit(doubled);
    f.longest_edge = maxd(length(sub(b, a)), maxd(length(sub(c, b)), length(sub(a, c))));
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

bool weld_mesh(const scene_mesh *mesh, const affine *to_texels, welded_mesh *out)
{
    *out = (welded_mesh){.source = mesh,
                         .face_count = mesh->triangle_count,
                         .points = allocate(dvec3, mesh->vertex_count),
                         .faces = allocate(weld_face, mesh->triangle_count),
                         .first_corner = allocate(uint32_t, (size_t)mesh->vertex_count + 1),
                         .corners = allocate(uint32_t, 3 * (size_t)mesh->triangle_count)};
    uint32_t *point_of = allocate(uint32_t, mesh->vertex_count);
    bool ok = out->points && out->faces && out->first_corner && out->corners && point_of &&
              find_points(out, to_texels, point_of);
    if (ok) {
        for (uint32_t t = 0; t < out->face_count; t++)
            out->faces[t] = make_face(out, &mesh->triangles[t], point_of);
        list_corners(out);
        for (weld_face *f = out->faces; f < out->faces + out->face_count; f++)
            for (int k = 0; k < 3 && f->area > 0; k++) f->twin[k] = find_twin(out, f, k);
    }
    free(point_of);
    return ok;
}

void weld_free(welded_mesh *w)
{
    free(w->points);
    free(w->faces);
    free(w->first_corner);
    free(w->corners);
    *w = (welded_mesh){0};
}
