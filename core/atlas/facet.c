/* A facet spreads from a large face through shared points rather than shared edges, so that neither
 * T-junctions, nor the zero-area triangles that mend them, nor edges with many faces stop it. */
#include "core/atlas/facet.h"

/* How far a point may be from its facet's plane, in texels. */
#define MAX_OFF_PLANE 0.02

/* A facet is rigid if it has more texels than this, and two faces whose normals are parallel but for
 * rounding. Neighbours on a curved surface are often nearly so, but are not shaded as one. */
#define MAX_BENT_AREA 16
#define PARALLEL_SINE 3e-5

/* Cosines of the sharpest folds that a chart crosses. Light changes abruptly at a crease, and texels
 * that straddled a sharp one would blur it. */
#define MIN_CREASE_COSINE 0.85
#define MIN_SMOOTH_COSINE 0.3

/* Seeds are taken from large to small, to within a factor of two, and otherwise in the mesh's own order. */
#define SIZE_CLASSES 32

typedef struct {
    dvec3 origin, u, v, normal;
} facet_plane;

typedef struct {
    const welded_mesh *mesh;
    facet_set *set;
    net net;
    uint32_t *point_seen, *face_seen; /* 1 + the last facet that looked at it */
    uint32_t *lead_at;                /* for each point, 1 + the last corner that was the lead there */
} facet_finder;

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
    bool sliver = 2 * f->area < 0.01 * f->longest_edge * f->longest_edge; /* rounding tilts its normal more */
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
    if (f->set->slot_of[face] != WELD_NONE || f->face_seen[face] == number + 1) return true;
    f->face_seen[face] = number + 1;
    if (f->net.all.faces.count >= NET_MAX_FACES || !lies_in(p, f->mesh, &f->mesh->faces[face])) return true;

    flat_face flat = project(p, f->mesh, face);
    if (net_overlaps(&f->net, &flat)) return true;
    f->set->slot_of[face] = f->set->slot_count + (uint32_t)f->net.all.faces.count;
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

static bool are_parallel(dvec3 a, dvec3 b)
{
    dvec3 sine = cross(a, b);
    return dot(sine, sine) <= PARALLEL_SINE * PARALLEL_SINE;
}

/* Gives the face the next slot, and adds it to the sums of its facet. */
static void add_slot(facet_finder *f, const flat_face *flat, facet *grown)
{
    facet_set *set = f->set;
    const weld_face *face = &f->mesh->faces[flat->face];
    uint32_t slot = set->slot_count++;
    set->faces[slot] = *flat;
    for (int k = 0; k < 3; k++) {
        uint32_t *lead = &f->lead_at[face->point[k]];
        if (*lead <= facet_first_edge(grown)) *lead = 3 * slot + k + 1;
        set->leads[3 * slot + k] = *lead - 1;
        grown->centre = add(grown->centre, scale(f->mesh->points[face->point[k]], face->area));
    }
    if (grown->count > 0)
        grown->is_rigid = grown->is_rigid || are_parallel(face->normal, grown->normal) ||
                          are_parallel(face->normal, f->mesh->faces[set->faces[slot - 1].face].normal);
    grown->count++, grown->area += face->area;
}

static bool grow_facet(facet_finder *f, uint32_t seed)
{
    facet_set *set = f->set;
    const weld_face *face = &f->mesh->faces[seed];
    facet_plane p = plane_of(f->mesh, face);
    flat_face flat = project(&p, f->mesh, seed);
    facet grown = {.first = set->slot_count, .normal = face->normal};

    set->slot_of[seed] = set->slot_count;
    net_clear(&f->net);
    if (!net_add(&f->net, &flat) || !(is_hairline(face) || spread(f, &p))) return false;
    for (size_t i = 0; i < f->net.all.faces.count; i++) add_slot(f, &f->net.all.faces.items[i], &grown);
    grown.centre = scale(grown.centre, 1 / (3 * grown.area));
    grown.is_rigid = grown.is_rigid && grown.area > MAX_BENT_AREA;
    return array_push(&set->facets, grown);
}

static int size_class(double area, int largest_exponent)
{
    int exponent;
    frexp(area, &exponent);
    return mini(largest_exponent - exponent, SIZE_CLASSES - 1);
}

/* Lists the faces that have an area, and returns their number. */
static uint32_t list_seeds(const welded_mesh *mesh, uint32_t *seeds)
{
    double largest = 0;
    for (uint32_t i = 0; i < mesh->face_count; i++) largest = maxd(largest, mesh->faces[i].area);
    int exponent;
    frexp(largest, &exponent);
    uint32_t next[SIZE_CLASSES + 1] = {0};
    for (uint32_t i = 0; i < mesh->face_count; i++)
        if (mesh->faces[i].area > 0) next[size_class(mesh->faces[i].area, exponent) + 1]++;
    for (int c = 0; c < SIZE_CLASSES; c++) next[c + 1] += next[c];
    for (uint32_t i = 0; i < mesh->face_count; i++)
        if (mesh->faces[i].area > 0) seeds[next[size_class(mesh->faces[i].area, exponent)]++] = i;
    return next[SIZE_CLASSES];
}

/* Hinges ------------------------------------------------------------------------------------------------- */

static bool same_shading(const scene_mesh *mesh, uint32_t face, int corner, uint32_t other, int other_corner)
{
    if (!mesh->normals) return false;
    dvec3 a = widen(mesh->normals[mesh->triangles[face].vertex[corner]]);
    dvec3 b = widen(mesh->normals[mesh->triangles[other].vertex[other_corner]]);
    return dot(a, b) > 0.99;
}

static bool may_cross(const welded_mesh *mesh, uint32_t face, int edge)
{
    uint32_t other = mesh->faces[face].twin[edge] / 3;
    int other_edge = (int)(mesh->faces[face].twin[edge] % 3);
    double fold = dot(mesh->faces[face].normal, mesh->faces[other].normal);
    return fold >= MIN_CREASE_COSINE ||
           (fold >= MIN_SMOOTH_COSINE &&
            same_shading(mesh->source, face, edge, other, next_corner(other_edge)) &&
            same_shading(mesh->source, face, next_corner(edge), other, other_edge));
}

static uint32_t find_hinge(const facet_set *set, uint32_t slot, int edge)
{
    const welded_mesh *mesh = set->mesh;
    uint32_t face = set->faces[slot].face, twin = mesh->faces[face].twin[edge];
    if (twin == WELD_NONE || mesh->faces[twin / 3].twin[twin % 3] != 3 * face + edge) return WELD_NONE;
    bool is_hinge = may_cross(mesh, face, edge) && !is_hairline(&mesh->faces[face]) &&
                    !is_hairline(&mesh->faces[twin / 3]);
    return is_hinge ? 3 * set->slot_of[twin / 3] + twin % 3 : WELD_NONE;
}

static status hinge_task(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    facet_set *set = context;
    for (size_t slot = index * WELD_TASK_FACES; slot < weld_task_end(set->slot_count, index); slot++)
        for (int k = 0; k < 3; k++) set->hinges[3 * slot + k] = find_hinge(set, (uint32_t)slot, k);
    return STATUS_OK;
}

bool facets_find(const welded_mesh *mesh, pool *threads, facet_set *out)
{
    uint32_t count = mesh->face_count;
    *out = (facet_set){.mesh = mesh,
                       .faces = allocate(flat_face, count),
                       .slot_of = allocate(uint32_t, count),
                       .leads = allocate(uint32_t, 3 * (size_t)count),
                       .hinges = allocate(uint32_t, 3 * (size_t)count)};
    facet_finder f = {mesh,
                      out,
                      {.mesh = mesh},
                      allocate(uint32_t, mesh->point_count),
                      allocate(uint32_t, count),
                      allocate(uint32_t, mesh->point_count)};
    uint32_t *seeds = allocate(uint32_t, count);
    bool ok = out->faces && out->slot_of && out->leads && out->hinges && f.point_seen && f.face_seen &&
              f.lead_at && seeds;

    for (uint32_t i = 0; ok && i < count; i++) out->slot_of[i] = WELD_NONE;
    for (uint32_t i = 0, seed_count = ok ? list_seeds(mesh, seeds) : 0; ok && i < seed_count; i++)
        if (out->slot_of[seeds[i]] == WELD_NONE) ok = grow_facet(&f, seeds[i]);
    free(seeds);
    free(f.point_seen);
    free(f.face_seen);
    free(f.lead_at);
    net_free(&f.net);
    error err;
    return ok && pool_for(threads, weld_task_count(out->slot_count), hinge_task, out, &err) == STATUS_OK;
}

void facets_free(facet_set *set)
{
    array_free(&set->facets);
    free(set->faces);
    free(set->slot_of);
    free(set->leads);
    free(set->hinges);
    *set = (facet_set){0};
}
