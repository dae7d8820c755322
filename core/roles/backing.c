/* All that passes through a thin slab around the triangle is brought into its frame, in which it lies in the
 * plane z = 0 and its supports lie below. They are then subtracted from it one by one, so that no hole in
 * them is missed however small it is. */
#include "core/roles/backing.h"

#include "core/accel/slab.h"
#include "core/base/polygon.h"
#include "core/base/scramble.h"
#include "core/scene/material.h"

#define GAP 5.5e-3     /* metres */
#define GAP_SHARE 0.02 /* of the scene's size, if that is less: in a tiny scene all is that close to all */
#define PARALLEL 0.9   /* the cosine of about 25 degrees */
#define SUNK 0.2       /* of the gap: on a curved surface a sheet may dip this far into it */
#define DEEPEST 200    /* subtractions within each other. A random order needs a few dozen for a million */

typedef struct {
    backing_search *search;
    uint32_t instance, triangle;
    dvec3 origin, axis[3];
    dvec2 vertex[3], corner[3]; /* the second are anticlockwise */
    polygon_list *overhangs;    /* or NULL */
    bool is_opaque, is_opposed;
    double clearance;
    double lowest;  /* the z of the lowest support */
    double reached; /* and the highest at which something that touches the triangle ends below */
} backing_query;

static dvec2 flat(dvec3 p) { return (dvec2){p.x, p.y}; }

/* Of unit length, or zero if it has no area. */
static dvec3 outer_normal(const scene *s, uint32_t instance, const dvec3 corner[3], decal_side outer)
{
    bool is_reversed = s->instances.items[instance].mirrored != (outer == DECAL_BACK);
    return scale(unit(area_normal(corner[0], corner[1], corner[2])), is_reversed ? -1 : 1);
}

static bool is_near(const backing_search *b, uint32_t instance, uint32_t triangle, decal_side outer,
                    unsigned ignored)
{
    dvec3 c[3];
    scene_triangle_corners(b->scene, instance, triangle, c);
    double clearance = ray_clearance(b->rays);
    ray r = {scale(add(c[0], add(c[1], c[2])), 1.0 / 3),
             scale(outer_normal(b->scene, instance, c, outer), -1), clearance - SCENE_CONTACT,
             b->gap + clearance};
    ray_hit hit;
    if (dot(r.direction, r.direction) == 0 || !ray_cast(b->rays, &r, ignored, &hit)) return false;
    scene_triangle_corners(b->scene, hit.instance, hit.triangle, c);
    return fabs(dot(outer_normal(b->scene, hit.instance, c, outer), r.direction)) > PARALLEL;
}

decal_side backing_outer_side(const backing_search *b, uint32_t instance, uint32_t triangle, unsigned ignored)
{
    if (is_near(b, instance, triangle, DECAL_FRONT, ignored)) return DECAL_FRONT;
    const scene_primitive *p = scene_primitive_of(scene_mesh_of(b->scene, instance), triangle);
    return material_of(b->scene, p)->double_sided && is_near(b, instance, triangle, DECAL_BACK, ignored)
               ? DECAL_BACK
               : DECAL_NONE;
}

backing_search backing_search_for(const scene *s, const ray_tree *rays, backing_judge *judge)
{
    return (backing_search){s, rays, mind(GAP, GAP_SHARE * ray_scene_size(rays)), .judge = judge,
                            .ignored = RAY_SHADOWLESS};
}

/* Gathering --------------------------------------------------------------------------------------------- */

/* Keeps the part of a polygon in space where dot(normal, p) >= offset. Returns how many corners are left,
 * which is at most one more. */
static int clip_in_space(dvec3 *corner, int count, dvec3 normal, double offset)
{
    dvec3 kept[POLYGON_CORNERS];
    int left = 0;
    for (int k = 0; k < count && left + 2 <= POLYGON_CORNERS; k++) {
        dvec3 a = corner[k], b = corner[(k + 1) % count];
        double from = dot(normal, a) - offset, to = dot(normal, b) - offset;
        if (from >= 0) kept[left++] = a;
        if ((from >= 0) != (to >= 0)) kept[left++] = add(a, scale(sub(b, a), from / (from - to)));
    }
    for (int k = 0; k < left; k++) corner[k] = kept[k];
    return left;
}

static dvec2 inward_of(dvec2 from, dvec2 to)
{
    dvec2 along = sub2(to, from);
    double size = length2(along);
    return scale2((dvec2){-along.y, along.x}, size > 0 ? 1 / size : 0);
}

/* The part of another triangle that is over or under this one, and from one z to another. */
static int clip_to_prism(const backing_query *q, const dvec3 other[3], double low, double high, dvec3 *out)
{
    for (int k = 0; k < 3; k++) out[k] = other[k];
    int count = clip_in_space(out, clip_in_space(out, 3, (dvec3){0, 0, 1}, low), (dvec3){0, 0, -1}, -high);
    for (int k = 0; k < 3; k++) {
        dvec2 inward = inward_of(q->corner[k], q->corner[(k + 1) % 3]);
        count = clip_in_space(out, count, (dvec3){inward.x, inward.y, 0},
                              dot2(inward, q->corner[k]) - q->clearance);
    }
    return count;
}

static bool add_support(backing_query *q, const dvec3 c[3], dvec3 normal)
{
    double gap = q->search->gap + q->clearance, margin = q->clearance;
    const dvec2 corner[3] = {flat(c[0]), flat(c[1]), flat(c[2])};
    support s = {.bounds = box2_grown(box2_around(corner), margin)};
    double winding = doubled_area(corner) < 0 ? -1 : 1;
    for (int k = 0; k < 3; k++) {
        s.side[k].normal = scale2(inward_of(corner[k], corner[(k + 1) % 3]), winding);
        s.side[k].offset = dot2(s.side[k].normal, corner[k]) - margin;
    }
    dvec2 slope = scale2(flat(normal), -1 / normal.z);
    double base = c[0].z - dot2(slope, corner[0]);
    s.side[3].normal = slope, s.side[3].offset = -gap - base;
    s.side[4].normal = scale2(slope, -1), s.side[4].offset = base - SUNK * gap;
    return array_push(&q->search->supports, s);
}

static bool meet_triangle(void *context, uint32_t instance, uint32_t triangle)
{
    backing_query *q = context;
    const backing_search *b = q->search;
    if (instance == q->instance && triangle == q->triangle) return true;
    const scene_primitive *p = scene_primitive_of(scene_mesh_of(b->scene, instance), triangle);
    unsigned is = b->judge(b->context, instance, triangle, p->see_through ? RAY_SEE_THROUGH : 0);

    dvec3 c[3], part[POLYGON_CORNERS];
    scene_triangle_corners(b->scene, instance, triangle, c);
    for (int k = 0; k < 3; k++) c[k] = in_axes(q->axis, sub(c[k], q->origin));
    dvec3 normal = outer_normal(b->scene, instance, c, DECAL_FRONT);
    bool is_parallel = fabs(normal.z) > PARALLEL;

    if (is & BACKING_SUPPORTS && is_parallel && (normal.z > 0 || material_of(b->scene, p)->double_sided)) {
        int count = clip_to_prism(q, c, -b->gap - q->clearance, SUNK * b->gap, part);
        for (int k = 0; k < count; k++) q->lowest = mind(q->lowest, part[k].z);
        q->is_opposed |= count > 0 && normal.z < 0;
        if (count > 0 && !add_support(q, c, normal)) return false;
    }
    double bottom = mind(c[0].z, mind(c[1].z, c[2].z));
    if (q->is_opaque && !p->see_through && !(is & BACKING_IS_DECAL && is_parallel) && bottom > q->reached &&
        clip_to_prism(q, c, -SCENE_CONTACT / 2, SCENE_CONTACT / 2, part) > 0)
        q->reached = bottom;
    return true;
}

/* Subtracting ------------------------------------------------------------------------------------------- */

static bool overlaps(const polygon *p, box2 bounds, const support *s)
{
    if (!box2_meet(bounds, s->bounds)) return false;
    polygon common = *p;
    for (size_t k = 0; k < COUNT_OF(s->side) && common.count > 0; k++)
        polygon_clip(&common, s->side[k].normal, s->side[k].offset);
    return common.count > 2;
}

/* Keeps a part that lies on nothing, if those are wanted. False if they are not, or memory runs out. */
static bool keep_overhang(const backing_query *q, const polygon *p)
{
    polygon_list *list = q->overhangs;
    if (!list || !array_reserve(&list->corners, p->count)) return false;
    dvec2 x = sub2(q->vertex[1], q->vertex[0]), y = sub2(q->vertex[2], q->vertex[0]);
    for (int k = 0; k < p->count; k++) {
        dvec2 from = sub2(p->corner[cross2(x, y) > 0 ? k : p->count - 1 - k], q->vertex[0]);
        list->corners.items[list->corners.count++] =
            (vec2){(float)(cross2(from, y) / cross2(x, y)), (float)(cross2(x, from) / cross2(x, y))};
    }
    return array_push(&list->ends, (uint32_t)list->corners.count);
}

/* Subtracts the supports, which it reorders. False as soon as keep_overhang is. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST */
static bool subtract(const backing_query *q, const polygon *p, support *supports, size_t count, int depth)
{
    const double nothing = 1e-12; /* square metres */
    dvec2 centroid;
    if (p->count < 3 || polygon_area(p, &centroid) < nothing) return true;
    if (depth == DEEPEST || p->count + (int)COUNT_OF(supports->side) > POLYGON_CORNERS)
        return keep_overhang(q, p);

    box2 bounds = polygon_bounds(p);
    size_t near = 0;
    for (size_t i = 0; i < count; i++) {
        if (!overlaps(p, bounds, &supports[i])) continue;
        support other = supports[near];
        supports[near++] = supports[i], supports[i] = other;
    }
    if (near == 0) return keep_overhang(q, p);

    size_t pick = scramble(near + (size_t)depth) % near;
    const support chosen = supports[pick];
    supports[pick] = supports[near - 1], supports[near - 1] = chosen;
    polygon rest = *p;
    for (size_t k = 0; k < COUNT_OF(chosen.side); k++) {
        polygon outside = rest;
        if (dot2(chosen.side[k].normal, chosen.side[k].normal) == 0) continue;
        polygon_clip(&outside, scale2(chosen.side[k].normal, -1), -chosen.side[k].offset);
        if (!subtract(q, &outside, supports, near - 1, depth + 1)) return false;
        polygon_clip(&rest, chosen.side[k].normal, chosen.side[k].offset);
    }
    return true;
}

/* Fills in the rest of the query, and the search's supports. False if memory runs out. */
static bool gather(backing_query *q, decal_side outer)
{
    backing_search *b = q->search;
    dvec3 c[3];
    scene_triangle_corners(b->scene, q->instance, q->triangle, c);
    q->origin = c[0], q->clearance = ray_clearance(b->rays), q->reached = -INFINITY;
    q->is_opaque = !scene_primitive_of(scene_mesh_of(b->scene, q->instance), q->triangle)->see_through;
    q->axis[2] = outer_normal(b->scene, q->instance, c, outer);
    b->supports.count = 0;
    if (dot(q->axis[2], q->axis[2]) == 0) return true;
    q->axis[0] = unit(sub(c[1], c[0])), q->axis[1] = cross(q->axis[2], q->axis[0]);
    for (int k = 0; k < 3; k++) q->vertex[k] = flat(in_axes(q->axis, sub(c[k], c[0])));
    for (int k = 0; k < 3; k++) q->corner[k] = q->vertex[q->vertex[2].y < 0 ? 2 - k : k];

    double depth = b->gap + 2 * q->clearance;
    box2 bounds = box2_grown(box2_around(q->corner), depth);
    dvec2 half = scale2(box2_size(bounds), 0.5), middle = add2(bounds.low, half);
    affine slab = {scale(q->axis[0], half.x), scale(q->axis[1], half.y), scale(q->axis[2], depth),
                   add(c[0], add(scale(q->axis[0], middle.x), scale(q->axis[1], middle.y)))};
    return slab_search(b->rays, &slab, 0, b->ignored, meet_triangle, q);
}

static bool subtract_all(const backing_query *q)
{
    const polygon outline = {3, {q->corner[0], q->corner[1], q->corner[2]}};
    return subtract(q, &outline, q->search->supports.items, q->search->supports.count, 0);
}

bool backing_find(backing_search *b, uint32_t instance, uint32_t triangle, decal_side outer, backing *out)
{
    backing_query q = {.search = b, .instance = instance, .triangle = triangle};
    if (!gather(&q, outer)) return false;
    bool may_seal = q.reached > q.lowest + q.clearance;
    *out = may_seal || !subtract_all(&q)         ? BACKED_NOT
           : q.is_opposed || outer == DECAL_BACK ? BACKED_OPPOSED
                                                 : BACKED_ALIKE;
    return true;
}

bool backing_list_overhangs(backing_search *b, uint32_t instance, uint32_t triangle, decal_side outer,
                            polygon_list *out, bool *is_backed)
{
    backing_query q = {.search = b, .instance = instance, .triangle = triangle, .overhangs = out};
    if (!gather(&q, outer)) return false;
    *is_backed = q.lowest < -SCENE_CONTACT;
    return !*is_backed || subtract_all(&q);
}
