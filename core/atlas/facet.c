/* A facet spreads from its largest face through shared points rather than shared edges, so that neither
 * T-junctions, nor the zero-area triangles that mend them, nor edges with many faces stop it. */
#include "core/atlas/facet.h"

/* How far a point may be from its facet's plane, in texels. */
#define MAX_OFF_PLANE 0.02

typedef struct {
    double area;
    uint32_t face;
} seed;

typedef struct {
    dvec3 origin, u, v, normal;
} facet_plane;

typedef struct {
    const welded_mesh *mesh;
    facet_set *set;
    net net;
    uint32_t *point_seen, *face_seen; /* 1 + the last facet that looked at it */
} facet_finder;

static int seeds_by_area(const void *left, const void *right)
{
    const seed *a = left, *b = right;
    if (a->area != b->area) return a->area > b->area ? -1 : 1;
    return (a->face > b->face) - (a->face < b->face);
}

static int facets_by_area(const void *left, const void *right)
{
    const facet *a = left, *b = right;
    if (a->area != b->area) return a->area > b->area ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

/* A face that is merely small is no hairline: its neighbours are as small. */
static bool is_hairline(const weld_face *f)
{
    return weld_thickness(f) < HAIRLINE * mind(1, f->longest_edge);
}

static facet_plane plane_of(const welded_mesh *mesh, const weld_face *f)
{
    dvec3 origin = mesh->points[f->point[0]];
    dvec3 u = unit(sub(mesh->points[f->point[1]], origin));
    return (facet_plane){origin, u, cross(f->normal, u), f->normal};
}

static bool lies_in(const facet_plane *p, const welded_mesh *mesh, const weld_face *f)
{
    bool sliver = weld_thickness(f) < 0.01 * f->longest_edge; /* rounding tilts its normal more */
    if (dot(f->normal, p->normal) < (sliver ? 0.995 : 0.99999) || is_hairline(f)) return false;
    for (int k = 0; k < 3; k++)
        if (fabs(dot(sub(mesh->points[f->point[k]], p->origin), p->normal)) > MAX_OFF_PLANE) return false;
    return true;
}

static flat_face project(const facet_plane *p, const welded_mesh *mesh, uint32_t face)
{
    flat_face flat = {.face = face};
    for (int k = 0; k < 3; k++) {
        dvec3 offset = sub(mesh->points[mesh->faces[face].point[k]], p->origin);
        flat.uv[k] = (dvec2){dot(offset, p->u), dot(offset, p->v)};
    }
    return flat;
}

/* Adds the face to the facet in the net, if it belongs there. */
static bool offer_face(facet_finder *f, const facet_plane *p, uint32_t face)
{
    uint32_t number = f->set->facets.count;
    if (f->set->facet_of[face] != WELD_NONE || f->face_seen[face] == number + 1) return true;
    f->face_seen[face] = number + 1;
    if (f->net.all.faces.count >= NET_MAX_FACES || !lies_in(p, f->mesh, &f->mesh->faces[face])) return true;

    flat_face flat = project(p, f->mesh, face);
    if (net_overlaps(&f->net, &flat)) return true;
    f->set->facet_of[face] = number;
    return net_add(&f->net, &flat);
}

static bool offer_point(facet_finder *f, const facet_plane *p, uint32_t point)
{
    const welded_mesh *mesh = f->mesh;
    uint32_t stamp = f->set->facets.count + 1;
    if (f->point_seen[point] == stamp || weld_valence(mesh, point) > WELD_MAX_VALENCE) return true;
    f->point_seen[point] = stamp;
    for (uint32_t i = mesh->first_corner[point]; i < mesh->first_corner[point + 1]; i++)
        if (!offer_face(f, p, mesh->corners[i] / 3)) return false;
    return true;
}

/* Edges go first, so that a decal which shares a corner with a floor cannot take part of the floor's room. */
static bool spread(facet_finder *f, const facet_plane *p)
{
    const face_tree *laid = &f->net.all;
    for (size_t by_edge = 0, by_point = 0; by_point < laid->faces.count;) {
        bool edges = by_edge < laid->faces.count;
        const weld_face *face = &f->mesh->faces[laid->faces.items[edges ? by_edge++ : by_point++].face];
        for (int k = 0; k < 3; k++) {
            if (edges && face->twin[k] != WELD_NONE && !offer_face(f, p, face->twin[k] / 3)) return false;
            if (!edges && !offer_point(f, p, face->point[k])) return false;
        }
    }
    return true;
}

static bool grow_facet(facet_finder *f, uint32_t seed_face)
{
    facet_set *set = f->set;
    const facet *last = set->facets.count ? &set->facets.items[set->facets.count - 1] : NULL;
    facet grown = {.first = last ? last->first + last->count : 0,
                   .hairline = is_hairline(&f->mesh->faces[seed_face])};
    facet_plane p = plane_of(f->mesh, &f->mesh->faces[seed_face]);
    flat_face flat = project(&p, f->mesh, seed_face);

    set->facet_of[seed_face] = set->facets.count;
    net_clear(&f->net);
    if (!net_add(&f->net, &flat) || !(grown.hairline || spread(f, &p))) return false;

    for (; grown.count < f->net.all.faces.count; grown.count++) {
        flat = f->net.all.faces.items[grown.count];
        set->faces[grown.first + grown.count] = flat;
        set->slot_of[flat.face] = grown.first + grown.count;
        grown.area += f->mesh->faces[flat.face].area;
    }
    return array_push(&set->facets, grown);
}

static void sort_facets(facet_set *set)
{
    if (set->facets.count == 0) return;
    qsort(set->facets.items, set->facets.count, sizeof(facet), facets_by_area);
    for (uint32_t i = 0; i < set->facets.count; i++) {
        const facet *p = &set->facets.items[i];
        for (uint32_t slot = p->first; slot < p->first + p->count; slot++)
            set->facet_of[set->faces[slot].face] = i;
    }
}

bool facets_find(const welded_mesh *mesh, facet_set *out)
{
    uint32_t count = mesh->face_count;
    *out = (facet_set){.faces = allocate(flat_face, count),
                       .slot_of = allocate(uint32_t, count),
                       .facet_of = allocate(uint32_t, count)};
    facet_finder f = {
        mesh, out, {.mesh = mesh}, allocate(uint32_t, mesh->point_count), allocate(uint32_t, count)};
    seed *seeds = allocate(seed, count);
    bool ok = out->faces && out->slot_of && out->facet_of && f.point_seen && f.face_seen && seeds;
    if (!ok) goto done;

    for (uint32_t i = 0; i < count; i++) {
        seeds[i] = (seed){mesh->faces[i].area, i};
        out->facet_of[i] = WELD_NONE;
    }
    qsort(seeds, count, sizeof *seeds, seeds_by_area);
    for (uint32_t i = 0; ok && i < count && seeds[i].area > 0; i++)
        if (out->facet_of[seeds[i].face] == WELD_NONE) ok = grow_facet(&f, seeds[i].face);
    sort_facets(out);
done:
    free(seeds);
    free(f.point_seen);
    free(f.face_seen);
    net_free(&f.net);
    return ok;
}

void facets_free(facet_set *set)
{
    array_free(&set->facets);
    free(set->faces);
    free(set->slot_of);
    free(set->facet_of);
    *set = (facet_set){0};
}
