/* From inside a solid, rays soon meet the backs of faces. */
#include "core/atlas/burial.h"

#include "core/base/sampling.h"

#define LEAST_RAYS 32
#define DOUBTFUL_RAYS                                                                                        \
    8 /* from a point whose rays pass through other solids first, as they would from outside */
#define TEXELS_PER_RAY 64
#define CORNER_INSET 0.02 /* of a triangle */
#define ROOMY 0.7         /* metres: the mean length of the rays in a cube of about one metre */

#define MOST_SOLIDS 3 /* that a ray passes into, inside the one that it starts in */

#define CRACK 1.0     /* texels */
#define LOW_LID 0.4   /* metres */
#define PASSAGE 0.6   /* metres: the least width of a room whose walls are drawn from within, */
#define ROOM 2.0      /* and of one whose walls are not */
#define NEAR_BACK 1.5 /* metres: less than a room's height */

/* As where two solids touch. */
static bool hides_a_back(const ray_tree *rays, const ray *r, const ray_hit *hit)
{
    double clearance = ray_clearance(rays);
    ray back = {add(r->origin, scale(r->direction, hit->distance + clearance)), scale(r->direction, -1), 0,
                2 * clearance};
    ray_hit other;
    return ray_cast(rays, &back, RAY_NOT_SOLID, &other) && other.front;
}

typedef enum { RAY_OUTSIDE = -1, RAY_UNSURE, RAY_INSIDE } ray_verdict;

/* Where a ray that is RAY_INSIDE ends. */
typedef struct {
    double distance;
    bool is_drawn;  /* there is a front there too */
    bool is_direct; /* it has passed through no other solid */

} ray_end;

/* A ray starts inside a solid if it meets more backs than fronts. Backs in one plane count once, so it is
 * outside only if it has met more fronts. */
static ray_verdict follow(const ray_tree *rays, ray r, ray_end *end)
{
    ray_hit hit;
    int depth = 0, entered = 0;
    for (; entered <= MOST_SOLIDS && ray_cast(rays, &r, RAY_NOT_SOLID, &hit);
         r.near = ray_beyond(rays, &hit)) {
        *end = (ray_end){hit.distance, hit.front, entered == 0};
        if (depth == 0 && (!hit.front || hides_a_back(rays, &r, &hit))) return RAY_INSIDE;
        depth += hit.front ? 1 : -1, entered += hit.front;
    }
    return depth == 0 ? RAY_UNSURE : RAY_OUTSIDE;
}

static ray ray_from(const wall_side *s, dvec3 way, double far)
{
    affine frame = {s->away, cross(s->up, s->away), s->up, s->at};
    return (ray){s->at, unit(affine_vector(&frame, way)), 0, far};
}

/* Whether there is a room's height above a side, and its width in some direction. */
static bool is_room(const ray_tree *rays, const wall_side *s)
{
    ray back = ray_from(s, (dvec3){-1, 0, 0}, s->texel_size);
    ray_hit wall;
    double width = ray_cast(rays, &back, RAY_NOT_SOLID, &wall) && wall.front ? PASSAGE : ROOM;

    static const dvec3 across[] = {{1, 0, 0.1}, {1, 1, 0.1}, {1, -1, 0.1}};
    ray up = ray_from(s, (dvec3){0.01, 0, 1}, NEAR_BACK);
    for (size_t i = 0; i < COUNT_OF(across); i++) {
        ray out = ray_from(s, across[i], width * length(across[i]));
        if (!ray_blocked(rays, &out, RAY_NOT_SOLID)) return !ray_blocked(rays, &up, RAY_NOT_SOLID);
    }
    return false;
}

static const dvec3 fan[] = {{1, 0.6, 0.15}, {1, -0.7, 0.2}, {1, 0.1, 0.3}};

/* Over 0 if most of the rays that skim the surface are inside a solid, and under 0 if most are outside. */
static int vote(const ray_tree *rays, const wall_side *s)
{
    int votes = 0;
    ray_end end;
    for (size_t i = 0; i < COUNT_OF(fan) && abs(votes) < 2; i++)
        votes += follow(rays, ray_from(s, fan[i], NEAR_BACK), &end);
    return votes;
}

static ray ray_to_lid(const wall_side *s) { return ray_from(s, (dvec3){0.4, 0.1, 1}, LOW_LID); }

static bool meets_a_back(const ray_tree *rays, ray r)
{
    ray_hit hit;
    return ray_cast(rays, &r, RAY_NOT_SOLID, &hit) && !hit.front;
}

bool side_is_enclosed(const ray_tree *rays, const wall_side *s)
{
    return meets_a_back(rays, ray_to_lid(s)) || meets_a_back(rays, ray_from(s, fan[2], INFINITY));
}

bool side_is_crack(const ray_tree *rays, const wall_side *s)
{
    ray near[] = {ray_from(s, fan[0], CRACK * s->texel_size), ray_from(s, fan[1], CRACK * s->texel_size)};
    return ray_blocked(rays, &near[0], RAY_NOT_SOLID) && ray_blocked(rays, &near[1], RAY_NOT_SOLID);
}

/* The wall may be a single plane that leans over this side, so most rays skim the surface. But levels leave
 * out the faces that nobody sees, and skimming rays then meet nothing: a back that is close overhead settles
 * that. */
bool side_is_buried(const ray_tree *rays, const wall_side *s)
{
    int votes = vote(rays, s);
    ray_end end;
    if (votes) return votes > 0 && !is_room(rays, s);

    return follow(rays, ray_to_lid(s), &end) == RAY_INSIDE && end.distance > 4 * ray_clearance(rays);
}

/* Charts ------------------------------------------------------------------------------------------------- */

typedef struct {
    const placed_chart *chart;
    sequence numbers;
    double travelled;
    size_t ray_count, drawn_count;

} burial_search;

static bool point_is_buried(burial_search *s, const uv_triangle *t, dvec2 at)
{
    if (t->cut != ATLAS_UNCUT) {
        affine2 to_triangle = affine2_spanning(s->chart->set->cuts.items[t->cut].corner);
        at = affine2_point(&to_triangle, at);
    }
    surface_point p = surface_point_at(s->chart->scene, s->chart->instance, t->triangle, at);
    if (dot(p.face, p.face) == 0) return true;
    affine dome = frame_about(p.face);
    ray_end end = {0};
    for (int i = 0; i < DOUBTFUL_RAYS && !end.is_direct; i++) {
        dvec3 u = sequence_next(&s->numbers);
        ray r = {add(p.position, scale(p.face, ray_clearance(s->chart->rays))),
                 unit(affine_vector(&dome, dome_point((dvec2){u.x, u.y}))), 0, INFINITY};
        if (follow(s->chart->rays, r, &end) != RAY_INSIDE) return false;
    }
    s->travelled += end.distance, s->ray_count++, s->drawn_count += end.is_drawn;

    return s->travelled < 2 * ROOMY * maxd((double)s->ray_count, LEAST_RAYS / 4.0);
}

/* Rays leave from near every corner, and from points all over. */
bool chart_is_buried(const placed_chart *c)
{
    static const dvec2 corners[] = {{CORNER_INSET, CORNER_INSET},
                                    {1 - 2 * CORNER_INSET, CORNER_INSET},
                                    {CORNER_INSET, 1 - 2 * CORNER_INSET}};
    burial_search s = {c, .numbers = sequence_from(0)};
    const uv_triangle *first = placed_chart_triangles(c);
    for (const uv_triangle *t = first; t < first + c->chart->triangle_count; t++) {
        double area = fabs(cross2(sub2(t->uv[1], t->uv[0]), sub2(t->uv[2], t->uv[0]))) / 2;
        for (int i = 0; i < area / TEXELS_PER_RAY + (double)LEAST_RAYS / (double)c->chart->triangle_count;
             i++) {
            dvec3 u = sequence_next(&s.numbers);
            if (!point_is_buried(&s, t, triangle_point((dvec2){u.x, u.z}))) return false;
        }
        for (size_t k = 0; k < COUNT_OF(corners); k++)
            if (!point_is_buried(&s, t, corners[k])) return false;
    }
    return s.travelled < ROOMY * (double)s.ray_count && s.drawn_count < s.ray_count;
}

void chart_bury(chart_set *set, chart *c)
{
    uv_triangle *first = set->triangles.items + c->first_triangle;
    for (uv_triangle *t = first; t < first + c->triangle_count; t++)
        for (int k = 0; k < 3; k++) t->uv[k] = (dvec2){t->uv[k].x / c->size.x, t->uv[k].y / c->size.y};
    c->size = (dvec2){1, 1};
}
