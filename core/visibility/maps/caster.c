/* Two of Bikker's three savings: simplified versions of a detail object, and one outline for a convex one.
 *
 * An outline is the edges between triangles that face the light and triangles that do not. It is drawn as a
 * fan about a point inside the body. Whatever is outside a convex body is in front of all of it or behind
 * all of it, so the fan's depth serves as well as the surface's. */
#include "core/visibility/maps/caster.h"

#include "core/visibility/maps/collapse.h"
#include "core/visibility/maps/renumber.h"

#include <meshoptimizer.h>
#include <string.h>

#define LEVEL_STEP 3         /* each level may be this many times as far off as the last */
#define WORTH_SIMPLIFYING 64 /* triangles */
#define OUTLINE_SAVING 4 /* finding an outline is about this many times as fast as drawing the triangles */

/* A fold outwards of less than this share of the cluster's size is rounding. */
#define FLAT 1e-6

/* Keeps the vertices that the level's triangles use, in their order. */
static bool keep_vertices(caster_level *l, const vec3 *positions, uint32_t count)
{
    l->positions = allocate(vec3, count);
    return l->positions && renumber_used_points(&positions->x, count, l->triangles->vertex, l->triangle_count,
                                                &l->positions->x, &l->vertex_count);
}

/* The cluster's triangles, with their vertices joined by position. */
static bool weld(const beam_scene *w, uint32_t mesh, const detail_cluster *p, caster_level *out)
{
    const scene_mesh *source = &w->scene->meshes.items[mesh];
    const face_set *set = &w->meshes[mesh].faces;
    const uint32_t *faces = w->meshes[mesh].clusters.faces.items + p->first_face;
    for (uint32_t i = 0; i < p->face_count; i++)
        out->triangle_count += set->faces.items[faces[i]].triangle_count;
    size_t count = 3 * (size_t)out->triangle_count;
    vec3 *corners = allocate(vec3, count), *next = corners;
    out->triangles = allocate(scene_triangle, out->triangle_count);
    if (corners && out->triangles) {
        for (uint32_t i = 0; i < p->face_count; i++) {
            const face *f = &set->faces.items[faces[i]];
            for (uint32_t k = 0; k < 3u * f->triangle_count; k++) {
                const scene_triangle *t = &source->triangles[set->triangles.items[f->first_triangle + k / 3]];
                *next++ = without_minus_zero(source->positions[t->vertex[k % 3]]);
            }
        }
        uint32_t *remap = (uint32_t *)out->triangles;
        if (renumber_equal_points(&corners->x, (uint32_t)count, remap, &out->vertex_count))
            out->positions = allocate(vec3, out->vertex_count);
        for (size_t i = 0; out->positions && i < count; i++) out->positions[remap[i]] = corners[i];
    }
    free(corners);
    return out->triangles && out->positions;
}

/* Borders stay where they are, so that a cluster still meets its neighbours. */
static bool simplify(const caster_level *from, double leeway, caster_level *out)
{
    out->triangles = allocate(scene_triangle, from->triangle_count);
    if (!out->triangles) return false;
    out->triangle_count = from->triangle_count;
    memcpy(out->triangles, from->triangles, from->triangle_count * sizeof *out->triangles);
    if (!collapse_edges(from->positions, from->vertex_count, leeway - from->error, out->triangles,
                        &out->triangle_count))
        return false;
    out->error = (float)leeway;
    return keep_vertices(out, from->positions, from->vertex_count);
}

static bool add_levels(caster *c, double leeway)
{
    for (; c->level_count < CASTER_LEVELS; leeway *= LEVEL_STEP) {
        const caster_level *last = &c->levels[c->level_count - 1];
        if (last->triangle_count < WORTH_SIMPLIFYING) break;
        if (!simplify(last, leeway, &c->levels[c->level_count++])) return false;
    }
    return true;
}

/* Convexity ------------------------------------------------------------------------------------------- */

static void find_planes(caster *c)
{
    const caster_level *l = c->levels;
    dvec3 sum = {0, 0, 0};
    for (uint32_t i = 0; i < l->vertex_count; i++) sum = add(sum, widen(l->positions[i]));
    c->centre = narrow(scale(sum, 1.0 / l->vertex_count));
    for (uint32_t i = 0; i < l->triangle_count; i++) {
        const uint32_t *v = l->triangles[i].vertex;
        dvec3 a = widen(l->positions[v[0]]);
        dvec3 normal = unit(area_normal(a, widen(l->positions[v[1]]), widen(l->positions[v[2]])));
        c->planes[i] = (caster_plane){narrow(normal), (float)dot(normal, sub(a, widen(c->centre)))};
    }
}

static int by_vertices(const void *left, const void *right)
{
    const caster_edge *a = left, *b = right;
    for (int k = 0; k < 2; k++)
        if (a->vertex[k] != b->vertex[k]) return a->vertex[k] < b->vertex[k] ? -1 : 1;
    return 0;
}

/* Lists each edge once, with the triangles on its two sides. False unless each has just two, and folds
 * inwards. */
static bool pair_edges(caster *c, double tolerance)
{
    const caster_level *l = c->levels;
    size_t count = 0, room = 3 * (size_t)l->triangle_count / 2;
    for (uint32_t t = 0; t < l->triangle_count; t++)
        for (int k = 0; k < 3; k++) {
            uint32_t from = l->triangles[t].vertex[k], to = l->triangles[t].vertex[(k + 1) % 3];
            if (from < to && count == room) return false;
            if (from < to) c->edges[count++] = (caster_edge){{from, to}, {t, UINT32_MAX}};
        }
    qsort(c->edges, count, sizeof *c->edges, by_vertices);
    for (uint32_t t = 0; t < l->triangle_count; t++)
        for (int k = 0; k < 3; k++) {
            const uint32_t *v = l->triangles[t].vertex;
            caster_edge reverse = {.vertex = {v[(k + 1) % 3], v[k]}};
            if (reverse.vertex[0] > reverse.vertex[1]) continue;
            caster_edge *e = bsearch(&reverse, c->edges, count, sizeof *c->edges, by_vertices);
            if (!e || e->triangle[1] != UINT32_MAX) return false;
            e->triangle[1] = t;
            dvec3 wing = sub(widen(l->positions[v[(k + 2) % 3]]), widen(l->positions[v[k]]));
            if (dot(widen(c->planes[e->triangle[0]].normal), wing) > tolerance) return false;
        }
    c->edge_count = (uint32_t)count;
    return true;
}

/* A closed surface whose edges all fold inwards is convex if it is one sphere, which Euler's formula tells,
 * and wraps its centre. */
static bool add_outline(caster *c)
{
    const caster_level *l = c->levels;
    if (l->triangle_count + 4 != 2 * l->vertex_count) return true;
    c->planes = allocate(caster_plane, l->triangle_count);
    c->edges = allocate(caster_edge, 3 * (size_t)l->triangle_count / 2);
    if (!c->planes || !c->edges) return false;
    find_planes(c);
    bool wraps = true;
    for (uint32_t i = 0; i < l->triangle_count; i++) wraps &= c->planes[i].offset > 0;
    double size = meshopt_simplifyScale(&l->positions->x, l->vertex_count, sizeof(vec3));
    if (wraps && pair_edges(c, FLAT * (size + length(widen(c->centre))))) return true;
    free(c->planes);
    free(c->edges);
    c->planes = NULL, c->edges = NULL;
    return true;
}

bool caster_build(const beam_scene *w, uint32_t mesh, uint32_t cluster, caster_options options, caster *out)
{
    out->level_count = 1;
    return weld(w, mesh, &w->meshes[mesh].clusters.clusters.items[cluster], out->levels) &&
           (!options.outline || add_outline(out)) &&
           (options.least_error == 0 || add_levels(out, options.least_error));
}

void caster_free(caster *c)
{
    for (int i = 0; i < c->level_count; i++) {
        free(c->levels[i].positions);
        free(c->levels[i].triangles);
    }
    free(c->edges);
    free(c->planes);
    *c = (caster){0};
}

/* Drawing ---------------------------------------------------------------------------------------------- */

bool caster_crosses_plane(const caster *c, const affine *place, dvec3 origin, dvec3 normal)
{
    dvec3 rise = {dot(normal, place->x), dot(normal, place->y), dot(normal, place->z)};
    double offset = dot(normal, sub(place->origin, origin)), lowest = 0, highest = 0;
    for (uint32_t i = 0; i < c->levels->vertex_count; i++) {
        double height = dot(rise, widen(c->levels->positions[i])) + offset;
        lowest = mind(lowest, height), highest = maxd(highest, height);
    }
    return lowest < -SCENE_CONTACT && highest > SCENE_CONTACT;
}

const caster_level *caster_level_within(const caster *c, double leeway)
{
    const caster_level *l = &c->levels[c->level_count - 1];
    while (l > c->levels && (l->error > leeway || l->triangle_count == 0)) l--;
    return l;
}

void outliner_free(outliner *o)
{
    array_free(&o->faces_light);
    array_free(&o->positions);
    array_free(&o->triangles);
}

static bool draw_outline(const caster *c, const affine *place, outliner *o, isa_path isa, depth_map *m)
{
    const caster_level *l = c->levels;
    if (!array_reserve(&o->faces_light, l->triangle_count) ||
        !array_reserve(&o->positions, 2 * (size_t)c->edge_count + 1) ||
        !array_reserve(&o->triangles, c->edge_count))
        return false;

    /* The light in mesh space, from the centre, as a homogeneous point. The adjugate needs no division. */
    dvec3 toward =
        m->beam.parallel ? m->beam.axis[2] : sub(m->beam.origin, affine_point(place, widen(c->centre)));
    dvec3 light = {dot(cross(place->y, place->z), toward), dot(cross(place->z, place->x), toward),
                   dot(cross(place->x, place->y), toward)};
    double weight = m->beam.parallel ? 0 : affine_determinant(place);
    for (uint32_t i = 0; i < l->triangle_count; i++)
        o->faces_light.items[i] = dot(widen(c->planes[i].normal), light) > c->planes[i].offset * weight;

    depth_mesh fan = {o->positions.items, o->triangles.items, 1, 0};
    o->positions.items[0] = c->centre;
    for (const caster_edge *e = c->edges; e < c->edges + c->edge_count; e++) {
        if (o->faces_light.items[e->triangle[0]] == o->faces_light.items[e->triangle[1]]) continue;
        uint32_t first = (uint32_t)fan.vertex_count;
        for (int k = 0; k < 2; k++) o->positions.items[fan.vertex_count++] = l->positions[e->vertex[k]];
        o->triangles.items[fan.triangle_count++] = (scene_triangle){{0, first, first + 1}};
    }
    return depth_map_draw(m, isa, &fan, place);
}

bool caster_draw(const caster *c, double leeway, const affine *place, outliner *o, isa_path isa, depth_map *m)
{
    const caster_level *l = caster_level_within(c, leeway);
    if (o && c->edge_count && c->levels->triangle_count < OUTLINE_SAVING * l->triangle_count)
        return draw_outline(c, place, o, isa, m);
    return depth_map_draw(
        m, isa, &(depth_mesh){l->positions, l->triangles, l->vertex_count, l->triangle_count}, place);
}
