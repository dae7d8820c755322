/* Each triangle starts as a ring of three half-edges. Shared edges are then dissolved, longest first so
 * that a quad loses its diagonal, wherever the joined ring stays flat, convex and small. */
#include "core/accel/face.h"

#include <string.h>

#define NONE UINT32_MAX
#define MAX_TRIANGLES 64 /* in one face: bounds the walks around a ring, and the shader's clipping */

typedef struct {
    uint32_t next, previous, twin;
    bool straight; /* the ring does not turn where this edge starts */
    bool gone;
} half_edge; /* number 3t + k starts at vertex k of triangle t */

typedef struct {
    dvec3 normal;    /* of unit length */
    double area;     /* doubled */
    uint32_t leader; /* its ring's largest triangle, whose plane stands for all */
    uint32_t next;   /* in its leader's list */
    bool see_through;
    /* A leader's alone: */
    uint32_t edge, last;
    int corner_count, triangle_count;
} merged_triangle;

typedef struct {
    float length_squared;
    uint32_t edge;
} seam;

typedef struct {
    const scene_mesh *mesh;
    half_edge *edges;
    merged_triangle *members;
    ARRAY(seam) seams;
} merger;

static dvec3 start_of(const merger *m, uint32_t edge)
{
    return widen(m->mesh->positions[m->mesh->triangles[edge / 3].vertex[edge % 3]]);
}

static void make_rings(merger *m)
{
    for (uint32_t t = 0; t < m->mesh->triangle_count; t++) {
        uint32_t e = 3 * t;
        dvec3 normal = area_normal(start_of(m, e), start_of(m, e + 1), start_of(m, e + 2));
        m->members[t] = (merged_triangle){unit(normal), length(normal), t, NONE, false, e, t, 3, 1};
        for (uint32_t k = 0; k < 3; k++)
            m->edges[e + k] = (half_edge){e + (k + 1) % 3, e + (k + 2) % 3, NONE, false, false};
    }
    for (const scene_primitive *p = m->mesh->primitives; p < m->mesh->primitives + m->mesh->primitive_count;
         p++)
        for (uint32_t t = 0; t < p->triangle_count; t++)
            m->members[p->first_triangle + t].see_through = p->see_through;
}

/* Finding twins ---------------------------------------------------------------------------------------- */

static bool same_point(dvec3 a, dvec3 b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

/* The same for an edge and its reverse. */
static uint64_t hash_edge(dvec3 a, dvec3 b)
{
    double parts[3] = {a.x + b.x + 0.0, a.y + b.y + 0.0, a.z + b.z + 0.0}; /* + 0.0 turns -0 into 0 */
    uint64_t bits[3], hash = 0;
    memcpy(bits, parts, sizeof bits);
    for (int i = 0; i < 3; i++) hash = (hash ^ hash >> 29 ^ bits[i] ^ bits[i] >> 32) * 0x9E3779B97F4A7C15u;
    return hash >> 32;
}

/* Pairs an edge with an earlier one that runs the other way in about the same plane, or leaves it in
 * the table to be found. Gives up in a long run of slots: that costs a merge, not a result. */
static bool find_twin(merger *m, uint32_t *table, size_t mask, uint32_t edge)
{
    dvec3 from = start_of(m, edge), to = start_of(m, m->edges[edge].next);
    uint64_t hash = hash_edge(from, to);
    for (size_t probe = 0; probe < 64; probe++) {
        uint32_t *slot = &table[(hash + probe) & mask], other = *slot - 1;
        if (*slot == 0) {
            *slot = edge + 1;
            break;
        }
        if (m->edges[other].twin == NONE && same_point(start_of(m, other), to) &&
            same_point(start_of(m, m->edges[other].next), from) &&
            dot(m->members[edge / 3].normal, m->members[other / 3].normal) > 0.9999) {
            m->edges[edge].twin = other;
            m->edges[other].twin = edge;
            return array_push(&m->seams, (seam){(float)dot(sub(to, from), sub(to, from)), edge});
        }
    }
    return true;
}

static int longest_first(const void *left, const void *right)
{
    const seam *a = left, *b = right;
    if (a->length_squared != b->length_squared) return a->length_squared > b->length_squared ? -1 : 1;
    return (a->edge > b->edge) - (a->edge < b->edge);
}

static bool find_seams(merger *m)
{
    size_t size = 16;
    while (size < 6 * (size_t)m->mesh->triangle_count) size *= 2;
    uint32_t *table = allocate(uint32_t, size);
    bool ok = table != NULL;
    for (uint32_t e = 0; ok && e < 3 * m->mesh->triangle_count; e++)
        if (m->members[e / 3].area > 0 && !m->members[e / 3].see_through)
            ok = find_twin(m, table, size - 1, e);
    free(table);
    if (m->seams.count) qsort(m->seams.items, m->seams.count, sizeof(seam), longest_first);
    return ok;
}

/* Joining rings ---------------------------------------------------------------------------------------- */

/* How far off a plane or a line a point may be: the rounding of its floats, but never so much that a
 * shape far from its mesh's origin would change. */
static double slack(dvec3 point, double extent)
{
    return mind(0x1p-22 * maxd(maxd(fabs(point.x), fabs(point.y)), fabs(point.z)), 1e-5 * extent);
}

static bool lies_in_plane(const merger *m, uint32_t ring, uint32_t leader)
{
    dvec3 origin = start_of(m, 3 * leader);
    uint32_t e = ring;
    do {
        dvec3 point = start_of(m, e), offset = sub(point, origin);
        if (fabs(dot(offset, m->members[leader].normal)) > slack(point, length(offset))) return false;
        e = m->edges[e].next;
    } while (e != ring);
    return true;
}

typedef enum { TURN_OUT = -1, TURN_NONE, TURN_IN } turn;

/* How a ring would turn if edge `out` followed edge `in`, judged from the true corners on either side. */
static turn turn_between(const merger *m, uint32_t in, uint32_t out, dvec3 normal)
{
    uint32_t after = m->edges[out].next;
    while (m->edges[in].straight) in = m->edges[in].previous;
    while (m->edges[after].straight) after = m->edges[after].next;
    dvec3 a = start_of(m, in), b = start_of(m, out), c = start_of(m, after);
    double chord = length(sub(c, a)), bend = dot(area_normal(a, b, c), normal);
    if (fabs(bend) > slack(b, chord) * chord) return bend > 0 ? TURN_IN : TURN_OUT;
    return dot(sub(b, a), sub(c, b)) > 0 ? TURN_NONE : TURN_OUT;
}

static void link_edges(half_edge *edges, uint32_t in, uint32_t out, turn t)
{
    edges[in].next = out;
    edges[out].previous = in;
    edges[out].straight = t == TURN_NONE;
}

static void dissolve(merger *m, uint32_t first)
{
    half_edge *e = m->edges;
    if (m->members[m->members[first / 3].leader].area < m->members[m->members[e[first].twin / 3].leader].area)
        first = e[first].twin;
    uint32_t leader = m->members[first / 3].leader, follower = m->members[e[first].twin / 3].leader;
    merged_triangle *big = &m->members[leader], *small = &m->members[follower];
    if (big == small || big->triangle_count + small->triangle_count > MAX_TRIANGLES) return;
    if (!lies_in_plane(m, small->edge, leader)) return;

    /* The rings may share a straight run of several edges. */
    uint32_t last = first;
    while (e[first].straight && e[e[first].previous].twin == e[e[first].twin].next) first = e[first].previous;
    while (e[e[last].next].straight && e[e[last].next].twin == e[e[last].twin].previous) last = e[last].next;
    uint32_t in[2] = {e[first].previous, e[e[last].twin].previous},
             out[2] = {e[e[first].twin].next, e[last].next};
    turn turns[2] = {turn_between(m, in[0], out[0], big->normal),
                     turn_between(m, in[1], out[1], big->normal)};
    if (turns[0] == TURN_OUT || turns[1] == TURN_OUT) return;

    int corner_count = big->corner_count + small->corner_count + turns[0] + turns[1];
    corner_count -= !e[out[0]].straight + !e[out[1]].straight;
    for (uint32_t k = first; k != out[1]; k = e[k].next)
        corner_count -= !e[k].straight + !e[e[k].twin].straight;
    if (corner_count < 3 || corner_count > FACE_CORNERS) return;

    for (uint32_t k = first; k != out[1]; k = e[k].next) e[k].gone = e[e[k].twin].gone = true;
    for (int i = 0; i < 2; i++) link_edges(e, in[i], out[i], turns[i]);
    for (uint32_t t = follower; t != NONE; t = m->members[t].next) m->members[t].leader = leader;
    m->members[big->last].next = follower;
    big->last = small->last;
    big->edge = out[0];
    big->corner_count = corner_count;
    big->triangle_count += small->triangle_count;
}

/* Starts the face at its widest corner, since that corner's edges become its coordinates. */
static bool add_face(const merger *m, uint32_t leader, face_set *out)
{
    const merged_triangle *ring = &m->members[leader];
    int n = ring->corner_count, widest = 0;
    dvec3 corner[FACE_CORNERS];
    for (uint32_t e = ring->edge, count = 0; count < (uint32_t)n; e = m->edges[e].next)
        if (!m->edges[e].straight) corner[count++] = start_of(m, e);
    double most = 0;
    for (int i = 0; i < n; i++) {
        double area = dot(area_normal(corner[i], corner[(i + 1) % n], corner[(i + n - 1) % n]), ring->normal);
        if (area > most) most = area, widest = i;
    }

    face f = {(uint32_t)out->corners.count, (uint32_t)out->triangles.count, (uint8_t)n,
              (uint8_t)ring->triangle_count, ring->see_through};
    if (!array_reserve(&out->corners, n) || !array_reserve(&out->triangles, f.triangle_count)) return false;
    for (int i = 0; i < n; i++) out->corners.items[out->corners.count++] = narrow(corner[(widest + i) % n]);
    for (uint32_t t = leader; t != NONE; t = m->members[t].next)
        out->triangles.items[out->triangles.count++] = t;
    return array_push(&out->faces, f);
}

bool face_set_build(const scene_mesh *mesh, face_set *out)
{
    merger m = {mesh,
                allocate(half_edge, 3 * (size_t)mesh->triangle_count),
                allocate(merged_triangle, mesh->triangle_count),
                {0}};
    bool ok = m.edges && m.members;
    if (ok) make_rings(&m);
    ok = ok && find_seams(&m);
    for (size_t i = 0; ok && i < m.seams.count; i++)
        if (!m.edges[m.seams.items[i].edge].gone) dissolve(&m, m.seams.items[i].edge);
    for (uint32_t t = 0; ok && t < mesh->triangle_count; t++)
        if (m.members[t].leader == t && m.members[t].area > 0) ok = add_face(&m, t, out);
    free(m.edges);
    free(m.members);
    array_free(&m.seams);
    return ok;
}

void face_set_free(face_set *set)
{
    array_free(&set->faces);
    array_free(&set->corners);
    array_free(&set->triangles);
}

dvec2 face_coordinates(const face_basis *basis, dvec3 point)
{
    dvec3 normal = cross(basis->to_x, basis->to_y), offset = sub(point, basis->origin);
    dvec2 scaled = {dot(cross(offset, basis->to_y), normal), dot(cross(basis->to_x, offset), normal)};
    return scale2(scaled, 1 / dot(normal, normal));
}
