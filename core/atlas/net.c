#include "core/atlas/net.h"

#define BRANCH_BITS 3

typedef struct {
    const welded_mesh *mesh;
    const flat_face *face;
    double reach;
    dvec3 origin, x, y; /* for `crowds`: the map from the plane, about the face's first corner, to the mesh */
} face_query;

typedef bool face_test(const face_query *q, const flat_face *other);

static bool tree_add(face_tree *t, const flat_face *f)
{
    box2 box = box2_around(f->uv);
    size_t node = t->faces.count;
    for (int level = 0; level < NET_LEVELS; level++, node >>= BRANCH_BITS) {
        if (node < t->boxes[level].count)
            t->boxes[level].items[node] = box2_union(t->boxes[level].items[node], box);
        else if (!array_push(&t->boxes[level], box))
            return false;
    }
    return array_push(&t->faces, *f);
}

static void tree_clear(face_tree *t)
{
    t->faces.count = 0;
    for (int level = 0; level < NET_LEVELS; level++) t->boxes[level].count = 0;
}

static void tree_free(face_tree *t)
{
    array_free(&t->faces);
    for (int level = 0; level < NET_LEVELS; level++) array_free(&t->boxes[level]);
}

static bool search(const face_tree *t, int level, size_t first, size_t end, box2 box, face_test *test,
                   const face_query *q)
{
    if (end > t->boxes[level].count) end = t->boxes[level].count;
    for (size_t i = end; i-- > first;) {
        if (!box2_meet(t->boxes[level].items[i], box)) continue;
        if (level == 0 ? test(q, &t->faces.items[i])
                       : search(t, level - 1, i << BRANCH_BITS, (i + 1) << BRANCH_BITS, box, test, q))
            return true;
    }
    return false;
}

/* Whether the test holds for any face within the query's reach. */
static bool tree_any(const face_tree *t, face_test *test, const face_query *q)
{
    int level = 0;
    while (level < NET_LEVELS - 1 && t->boxes[level].count > 1 << BRANCH_BITS) level++;
    return search(t, level, 0, SIZE_MAX, box2_grown(box2_around(q->face->uv), q->reach), test, q);
}

/* Whether `b` lies beyond one of a's edges by `gap`, which is negative to let it reach in. */
static bool beyond_an_edge(const flat_face *a, const flat_face *b, double gap)
{
    for (int k = 0; k < 3; k++) {
        dvec2 edge = sub2(a->uv[next_corner(k)], a->uv[k]);
        double deepest = -INFINITY;
        for (int i = 0; i < 3; i++) deepest = maxd(deepest, cross2(edge, sub2(b->uv[i], a->uv[k])));
        if (deepest * fabs(deepest) <= -gap * fabs(gap) * dot2(edge, edge)) return true;
    }
    return false;
}

static bool apart(const flat_face *a, const flat_face *b, double gap)
{
    return beyond_an_edge(a, b, gap) || beyond_an_edge(b, a, gap);
}

/* A T-junction's vertex misses its edge by a float's rounding. That much is let through, unless it is a
 * noticeable part of either face. */
static bool overlaps(const face_query *q, const flat_face *other)
{
    const weld_face *faces = q->mesh->faces;
    double thinner = mind(weld_thickness(&faces[q->face->face]), weld_thickness(&faces[other->face]));
    return !apart(q->face, other, -mind(1e-3, 0.01 * thinner));
}

static bool strays(dvec3 real, dvec2 flat) { return dot(real, real) > 2 * dot2(flat, flat) + 0.5; }

/* Whether a corner of `a` is within reach of an edge of `b` in the plane, but not on the mesh. Unfolding
 * never brings points closer, beyond its stretch, unless a tear lies between them. */
static bool corner_strays(const face_query *q, const flat_face *a, const flat_face *b)
{
    const dvec3 *points = q->mesh->points;
    const uint32_t *a_point = q->mesh->faces[a->face].point, *b_point = q->mesh->faces[b->face].point;
    for (int k = 0; k < 3; k++) {
        dvec2 edge = sub2(b->uv[next_corner(k)], b->uv[k]);
        dvec3 start = points[b_point[k]], run = sub(points[b_point[next_corner(k)]], start);
        double per_square = 1 / dot2(edge, edge);
        for (int i = 0; i < 3; i++) {
            dvec2 offset = sub2(a->uv[i], b->uv[k]);
            double along = clampd(dot2(offset, edge) * per_square, 0, 1);
            dvec2 flat = sub2(offset, scale2(edge, along));
            if (dot2(flat, flat) > q->reach * q->reach) continue;
            dvec3 real = sub(points[a_point[i]], add(start, scale(run, along)));
            if (strays(real, flat)) return true;
        }
    }
    return false;
}

/* Whether `b` is near where the plane of `a` would have it, so that no point of either can stray from the
 * other: with a stretch of 1.25, (1.25 d + 0.33)^2 is never more than corner_strays allows at a distance d.
 */
static bool continues(const face_query *q, const flat_face *b)
{
    const dvec3 *points = q->mesh->points;
    const uint32_t *point = q->mesh->faces[b->face].point;
    for (int k = 0; k < 3; k++) {
        dvec2 offset = sub2(b->uv[k], q->face->uv[0]);
        dvec3 miss = sub(sub(points[point[k]], q->origin), add(scale(q->x, offset.x), scale(q->y, offset.y)));
        if (!(dot(miss, miss) <= 0.33 * 0.33)) return false;
    }
    return true;
}

static bool crowds(const face_query *q, const flat_face *other)
{
    return !continues(q, other) && (corner_strays(q, q->face, other) || corner_strays(q, other, q->face));
}

/* One that is near in the plane but not on the mesh does not. */
static bool stands_for(const face_query *q, const flat_face *landmark)
{
    const welded_mesh *mesh = q->mesh;
    if (box2_longer_side(box2_union(box2_around(q->face->uv), box2_around(landmark->uv))) >= LANDMARK_SPACING)
        return false;
    dvec2 flat = sub2(q->face->uv[0], landmark->uv[0]);
    dvec3 real = sub(mesh->points[mesh->faces[q->face->face].point[0]],
                     mesh->points[mesh->faces[landmark->face].point[0]]);
    return !strays(real, flat);
}

bool net_add(net *s, const flat_face *f) { return tree_add(&s->all, f); }
bool net_note_landmark(net *s, const flat_face *f) { return tree_add(&s->landmarks, f); }

bool net_lacks_landmark(const net *s, const flat_face *f)
{
    return box2_longer_side(box2_around(f->uv)) >= LANDMARK_SPACING ||
           !tree_any(&s->landmarks, stands_for, &(face_query){.mesh = s->mesh, .face = f, .reach = 1});
}

void net_clear(net *s)
{
    tree_clear(&s->all);
    tree_clear(&s->landmarks);
}

void net_free(net *s)
{
    tree_free(&s->all);
    tree_free(&s->landmarks);
}

bool net_overlaps(const net *s, const flat_face *f)
{
    return tree_any(&s->all, overlaps, &(face_query){.mesh = s->mesh, .face = f});
}

bool net_crowds(const net *s, const flat_face *f, double reach)
{
    const uint32_t *point = s->mesh->faces[f->face].point;
    dvec3 origin = s->mesh->points[point[0]];
    dvec3 p = sub(s->mesh->points[point[1]], origin), q = sub(s->mesh->points[point[2]], origin);
    dvec2 a = sub2(f->uv[1], f->uv[0]), b = sub2(f->uv[2], f->uv[0]);
    double per_area = 1 / cross2(a, b);
    dvec3 x = scale(sub(scale(p, b.y), scale(q, a.y)), per_area),
          y = scale(sub(scale(q, a.x), scale(p, b.x)), per_area);
    return tree_any(&s->landmarks, crowds, &(face_query){s->mesh, f, reach, origin, x, y});
}
