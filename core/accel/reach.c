#include "core/accel/reach.h"

/* A beam's sides are drawn in by this share of the window's extent. Cull planes are drawn in by less, so a
 * box that is kept here cannot have been culled. For the same reason the setback of its end is less than that
 * of the cull plane behind it. */
#define INSET 1e-6
#define SETBACK SCENE_CONTACT

/* Along the beam's axes, from its origin: the points p with dot(normal, p) >= offset. */
typedef struct {
    dvec3 normal;
    double offset;
} half_space;

typedef struct {
    int count;
    half_space sides[FACE_CORNERS + 2];
} frustum;

static half_space before_end(const start_beam *start, dvec3 n)
{
    if (!start->parallel) return (half_space){scale(n, -1), -1 - SETBACK * length(n)};
    dvec3 back = {-n.x, -n.y, -1};
    return (half_space){back, n.z - SETBACK * length(back)};
}

static frustum frustum_of(const start_beam *start, const beam_end *e, bool escaped)
{
    frustum f = {0};
    if (!escaped) f.sides[f.count++] = before_end(start, e->inverse_depth);
    for (int k = 0; k < e->count; k++) {
        int next = k + 1 < e->count ? k + 1 : 0;
        dvec2 from = {e->x[k], e->y[k]},
              inward = {(double)e->y[k] - e->y[next], (double)e->x[next] - e->x[k]};
        double offset = dot2(inward, from) + INSET * start->extent * length2(inward);
        f.sides[f.count++] = start->parallel ? (half_space){{inward.x, inward.y, 0}, offset}
                                             : (half_space){{inward.x, inward.y, -offset}, 0};
    }
    return f;
}

/* The unit cube, placed. */
static affine solid_of(const beam_scene *w, const start_beam *start, placed_cluster p)
{
    const affine *m = &w->scene->instances.items[p.instance].world;
    const box *b = &cluster_of(w, p)->bounds;
    dvec3 size = sub(box_high(b), box_low(b));
    return (affine){in_axes(start->axis, scale(m->x, size.x)), in_axes(start->axis, scale(m->y, size.y)),
                    in_axes(start->axis, scale(m->z, size.z)),
                    in_axes(start->axis, add(sub(m->origin, start->origin), affine_vector(m, box_low(b))))};
}

static bool is_outside(const half_space *s, const affine *solid)
{
    return dot(s->normal, solid->origin) + maxd(dot(s->normal, solid->x), 0) +
               maxd(dot(s->normal, solid->y), 0) + maxd(dot(s->normal, solid->z), 0) <
           s->offset;
}

/* A beam that gets into a cluster's box from outside crosses one of the faces. */
static bool meets(const frustum *f, const affine *solid)
{
    for (int i = 0; i < f->count; i++)
        if (is_outside(&f->sides[i], solid)) return false;
    const dvec3 edge[3] = {solid->x, solid->y, solid->z};
    for (int k = 0; k < 6; k++) {
        dvec3 u = edge[(k + 1) % 3], v = edge[(k + 2) % 3],
              corner = add(solid->origin, scale(edge[k % 3], k >= 3));
        polygon part = {4, {{0, 0}, {1, 0}, {1, 1}, {0, 1}}};
        for (const half_space *s = f->sides; s < f->sides + f->count && part.count; s++)
            polygon_clip(&part, (dvec2){dot(s->normal, u), dot(s->normal, v)},
                         s->offset - dot(s->normal, corner));
        if (part.count) return true;
    }
    return false;
}

/* The window's bounds of a solid: all of it, if the solid reaches behind a lamp. */
static box2 bounds_of(const start_beam *start, const affine *solid)
{
    box2 b = BOX2_EMPTY;
    for (int k = 0; k < 8; k++) {
        dvec3 p = affine_point(solid, (dvec3){k & 1, k >> 1 & 1, k >> 2});
        double depth = start->parallel ? 1 : p.z;
        if (!(depth > 0)) return BOX2_ALL;
        b = box2_with(b, (dvec2){p.x / depth, p.y / depth});
    }
    return b;
}

/* Clusters are listed as beams meet them, so the search goes on from the beam that reached the last one. */
static bool is_reached(const start_beam *start, const lit_set *lit, const affine *solid, size_t *cursor)
{
    box2 b = bounds_of(start, solid);
    size_t count = lit->ends.count + lit->escapes.count;
    for (size_t tried = 0, i = *cursor; tried < count; tried++, i = i + 1 < count ? i + 1 : 0) {
        bool escaped = i >= lit->ends.count;
        const beam_end *e = escaped ? &lit->escapes.items[i - lit->ends.count] : &lit->ends.items[i];
        box2 end = beam_end_bounds(e);
        if (end.low.x > b.high.x || end.low.y > b.high.y || end.high.x < b.low.x || end.high.y < b.low.y)
            continue;
        frustum f = frustum_of(start, e, escaped);
        if (!meets(&f, solid)) continue;
        *cursor = i;
        return true;
    }
    return false;
}

static bool is_around_lamp(const beam_scene *w, const start_beam *start, placed_cluster p)
{
    dvec3 low, high;
    box_place(&cluster_of(w, p)->bounds, &w->scene->instances.items[p.instance].world, &low, &high);
    dvec3 inside = leastd(sub(start->origin, low), sub(high, start->origin));
    return !start->parallel && mind(inside.x, mind(inside.y, inside.z)) > -SCENE_CONTACT;
}

void clusters_keep_reached(placed_clusters *clusters, const beam_scene *w, const start_beam *start,
                           const lit_set *lit)
{
    size_t kept = 0, cursor = 0;
    for (size_t i = 0; i < clusters->count; i++) {
        affine solid = solid_of(w, start, clusters->items[i]);
        if ((start->is_scout && is_around_lamp(w, start, clusters->items[i])) ||
            is_reached(start, lit, &solid, &cursor))
            clusters->items[kept++] = clusters->items[i];
    }
    clusters->count = kept;
    if (kept) qsort(clusters->items, kept, sizeof(placed_cluster), placed_cluster_compare);
}
