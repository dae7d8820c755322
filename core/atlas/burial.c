/* From inside a solid, rays soon meet the backs of faces. */
#include "core/atlas/burial.h"

#include "core/base/sampling.h"

#define LEAST_RAYS 32
/* From a point whose rays pass through other solids first, as they would from outside. */
#define DOUBTFUL_RAYS 8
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

/* A ray, and the first thing that it meets. */
typedef struct {
    ray ray;
    ray_hit hit;
    bool is_cast, has_hit;
} feeler;

static feeler cast_feeler(const ray_tree *rays, ray r)
{
    feeler f = {r, .is_cast = true};
    f.has_hit = ray_cast(rays, &r, RAY_NOT_SOLID, &f.hit);
    return f;
}

static bool meets_within(const feeler *f, double distance)
{
    return f->has_hit && f->hit.distance < distance;
}
static bool meets_a_back(const feeler *f) { return f->has_hit && !f->hit.front; }

/* A ray starts inside a solid if it meets more backs than fronts. Backs in one plane count once, so it is
 * outside only if it has met more fronts. */
static ray_verdict follow(const ray_tree *rays, const feeler *f, double far, ray_end *end)
{
    ray r = {f->ray.origin, f->ray.direction, 0, far};
    ray_hit hit = f->hit;
    int depth = 0, entered = 0;
    for (bool met = meets_within(f, far); met;
         met = entered <= MOST_SOLIDS && ray_cast(rays, &r, RAY_NOT_SOLID, &hit)) {
        *end = (ray_end){hit.distance, hit.front, entered == 0};
        if (depth == 0 && (!hit.front || hides_a_back(rays, &r, &hit))) return RAY_INSIDE;
        depth += hit.front ? 1 : -1, entered += hit.front;
        r.near = ray_beyond(rays, &hit);
    }
    return depth == 0 ? RAY_UNSURE : RAY_OUTSIDE;
}

/* Sides -------------------------------------------------------------------------------------------------- */

/* Three rays skim the surface, and one looks for a lid. */
enum { FAN_LEFT, FAN_RIGHT, FAN_MIDDLE, TO_LID, FEELERS };
static const dvec3 ways[FEELERS] = {{1, 0.6, 0.15}, {1, -0.7, 0.2}, {1, 0.1, 0.3}, {0.4, 0.1, 1}};

/* The questions about a side share these rays, and each is cast when one first needs it. */
typedef struct {
    const ray_tree *rays;
    affine frame; /* x is away from the wall, and z is up */
    double texel_size;
    feeler feelers[FEELERS];
} side_probe;

static side_probe probe_of(const ray_tree *rays, const wall_side *s)
{
    return (side_probe){rays, {s->away, cross(s->up, s->away), s->up, s->at}, .texel_size = s->texel_size};
}

static ray ray_from(const side_probe *p, dvec3 way, double far)
{
    return (ray){p->frame.origin, unit(affine_vector(&p->frame, way)), 0, far};
}

static const feeler *feel(side_probe *p, int which)
{
    double far = which == TO_LID ? LOW_LID : maxd(NEAR_BACK, CRACK * p->texel_size);
    if (!p->feelers[which].is_cast) p->feelers[which] = cast_feeler(p->rays, ray_from(p, ways[which], far));
    return &p->feelers[which];
}

/* Whether there is a room's height above a side, and its width in some direction. */
static bool is_room(const side_probe *p)
{
    ray up = ray_from(p, (dvec3){0.01, 0, 1}, NEAR_BACK);
    if (ray_blocked(p->rays, &up, RAY_NOT_SOLID)) return false;
    feeler wall = cast_feeler(p->rays, ray_from(p, (dvec3){-1, 0, 0}, p->texel_size));
    double width = wall.has_hit && wall.hit.front ? PASSAGE : ROOM;

    static const dvec3 across[] = {{1, 0, 0.1}, {1, 1, 0.1}, {1, -1, 0.1}};
    for (size_t i = 0; i < COUNT_OF(across); i++) {
        ray out = ray_from(p, across[i], width * length(across[i]));
        if (!ray_blocked(p->rays, &out, RAY_NOT_SOLID)) return true;
    }
    return false;
}

/* The wall may be a single plane that leans over this side, so most rays skim the surface, and they vote. But
 * levels leave out the faces that nobody sees, and skimming rays then meet nothing: a back that is close
 * overhead settles that. */
static bool is_buried(side_probe *p)
{
    int votes = 0;
    ray_end end;
    for (int i = FAN_LEFT; i <= FAN_MIDDLE && abs(votes) < 2; i++)
        votes += follow(p->rays, feel(p, i), NEAR_BACK, &end);
    if (votes) return votes > 0 && !is_room(p);
    return follow(p->rays, feel(p, TO_LID), LOW_LID, &end) == RAY_INSIDE &&
           end.distance > 4 * ray_clearance(p->rays);
}

static bool is_enclosed(side_probe *p)
{
    if (meets_a_back(feel(p, TO_LID))) return true;
    const feeler *middle = &p->feelers[FAN_MIDDLE];
    if (middle->has_hit) return meets_a_back(middle);
    feeler endless = cast_feeler(p->rays, ray_from(p, ways[FAN_MIDDLE], INFINITY));
    return meets_a_back(&endless);
}

bool side_is_buried(const ray_tree *rays, const wall_side *s)
{
    side_probe p = probe_of(rays, s);
    return is_buried(&p);
}

side_view side_look(const ray_tree *rays, const wall_side *s)
{
    side_probe p = probe_of(rays, s);
    double crack = CRACK * s->texel_size;
    if ((meets_within(feel(&p, FAN_LEFT), crack) && meets_within(feel(&p, FAN_RIGHT), crack)) ||
        is_buried(&p))
        return SIDE_HIDDEN;
    return is_enclosed(&p) ? SIDE_ENCLOSED : SIDE_OPEN;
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
        ray r = {add(p.position, scale(p.face, ray_clearance(s->chart->rays))),
                 direction_in_dome(&s->numbers, &dome), 0, INFINITY};
        feeler f = cast_feeler(s->chart->rays, r);
        if (follow(s->chart->rays, &f, INFINITY, &end) != RAY_INSIDE) return false;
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
        double area = fabs(doubled_area(t->uv)) / 2;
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
