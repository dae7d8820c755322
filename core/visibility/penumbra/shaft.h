/* Which faces may come between a rectangle of a surface and a light. For kernels only.
 *
 * All is in the surface's frame. A sun is a lamp at infinity: the way to it is the same from everywhere,
 * and its size is a radius at unit distance. */
#pragma once
#include "core/lights/panel.h"
#include "core/visibility/penumbra/scratch.h"

/* Receivers are this far above their plane, which puts what is in contact with it below them. */
#define LIFT (1.5 * SCENE_CONTACT)

/* The corners of some columns and rows of the tile, in order around them. */
typedef struct {
    dvec3 corner[4];
} receiver_quad;

/* It keeps just inside the patch's bounds, and so clear of the walls that stand along them. */
static inline receiver_quad receiver_quad_of(const texel_block *h, int left, int top, int right, int bottom)
{
    box2 b = patch_bounds(h->patch);
    b = box2_grown(b, -mind(2 * ON_EDGE, mind(box2_size(b).x, box2_size(b).y) / 4));
    receiver_quad f;
    for (int k = 0; k < 4; k++) {
        dvec2 at = block_texel(h, k == 1 || k == 2 ? right : left, k < 2 ? top : bottom);
        at = (dvec2){clampd(at.x, b.low.x, b.high.x), clampd(at.y, b.low.y, b.high.y)};
        f.corner[k] = field_at(&h->surface.position, at);
        f.corner[k].z = LIFT;
    }
    return f;
}

static inline dvec3 quad_middle(const receiver_quad *f)
{
    return scale(add(f->corner[0], f->corner[2]), 0.5);
}

static inline double quad_radius(const receiver_quad *f)
{
    return maxd(length(sub(f->corner[2], f->corner[0])), length(sub(f->corner[3], f->corner[1]))) / 2;
}

static inline void shaft_add_side(region *r, dvec3 normal, dvec3 through)
{
    r->normal[r->side_count] = normal, r->offset[r->side_count++] = -dot(normal, through);
}

/* From a line on the surface, the direction in which a light's outer side is seen: along `in`, and up. It is
 * not up at all if that side is on the horizon. */
static inline dvec2 sphere_outer_side(const light_bounds *l, dvec3 from, dvec3 in)
{
    dvec3 way = light_way(l, from);
    double across = dot(way, in), squared = across * across + way.z * way.z - l->radius * l->radius;
    if (squared <= 0) return (dvec2){0, 0};
    double tangent = sqrt(squared);
    return (dvec2){across * tangent - way.z * l->radius, way.z * tangent + across * l->radius};
}

/* The same for the box that holds a panel however far it is lifted. */
static inline dvec2 panel_outer_side(const affine *frame, dvec3 from, dvec3 in)
{
    dvec2 seen[8], outer = {1, 0};
    for (int k = 0; k < 8; k++) {
        dvec3 way =
            sub(affine_point(frame, (dvec3){k & 1 ? 1 : -1, k & 2 ? 1 : -1, k & 4 ? PANEL_LIFT : 0}), from);
        seen[k] = (dvec2){dot(way, in), way.z};
        if (way.z > 0 && cross2(outer, seen[k]) > 0) outer = seen[k];
    }
    for (int k = 0; k < 8; k++)
        if (seen[k].y <= 0 && cross2(outer, seen[k]) > 0) return (dvec2){0, 0};
    return outer;
}

/* The quad's plane, a plane through each of its sides that touches the light, and one where the light ends.
 */
static inline region shaft_around(const receiver_quad *f, const penumbra_query *v)
{
    const light_bounds *l = &v->light;
    bool is_panel = light_is_panel(v->local);
    affine panel = panel_frame(v->local);
    region r = {.side_count = 1, .normal = {{0, 0, 1}}, .offset = {-LIFT}, .reach = INFINITY};
    dvec3 middle = quad_middle(f);
    for (int k = 0; k < 4; k++) {
        dvec3 side = sub(f->corner[(k + 1) % 4], f->corner[k]), in = unit((dvec3){-side.y, side.x, 0});
        if (dot(in, sub(middle, f->corner[k])) < 0) in = scale(in, -1);
        dvec2 outer =
            is_panel ? panel_outer_side(&panel, f->corner[k], in) : sphere_outer_side(l, f->corner[k], in);
        if (outer.y > 0 && dot(in, in) > 0)
            shaft_add_side(&r, unit(add(scale(in, outer.y), (dvec3){0, 0, -outer.x})), f->corner[k]);
    }
    if (l->w == 0) return r;
    dvec3 back = is_panel ? panel.z : unit(sub(middle, l->centre));
    double nearest = INFINITY;
    for (int k = 0; k < 4; k++) nearest = mind(nearest, dot(back, sub(f->corner[k], l->centre)));
    double end = is_panel ? maxd(panel_lift(nearest), SCENE_CONTACT) : mind(nearest, -l->radius);
    shaft_add_side(&r, back, add(l->centre, scale(back, end)));
    return r;
}

INLINE bool shaft_admits(const region *r, const blocker *b)
{
    for (int i = 1; i < r->side_count; i++) {
        vec3 n = narrow(r->normal[i]);
        if (!vi_bits(b->x * n.x + b->y * n.y + b->z * n.z > (float)-r->offset[i])) return false;
    }
    return true;
}

/* Each edge casts a wedge of penumbra. At a point, `edge` - |`blur`| is positive past the wedge's dark side,
 * and `edge` + |`blur`| past its bright side. */
static inline void cast_wedges(blocker *b, const light_bounds *l, float height)
{
    vi next = (LANE_NUMBERS + 1) & (LANES - 1), is_edge = LANE_NUMBERS < b->corner_count;
    const vf corner[3] = {b->x, b->y, b->z};
    const float light[3] = {(float)l->centre.x, (float)l->centre.y, (float)l->centre.z};
    vf side[3], way[3];
    for (int k = 0; k < 3; k++) {
        side[k] = vf_permute(corner[k], next) - corner[k];
        way[k] = l->w == 0 ? vf_splat(light[k]) : light[k] - corner[k];
    }
    vf side_squared = side[0] * side[0] + side[1] * side[1] + side[2] * side[2] + 1e-30f;
    vf along = (way[0] * side[0] + way[1] * side[1] + way[2] * side[2]) / side_squared;
    for (int k = 0; k < 3; k++) way[k] -= along * side[k];
    vf per_distance = 1 / vf_sqrt(way[0] * way[0] + way[1] * way[1] + way[2] * way[2] + 1e-30f);
    vf sine = vf_saturate((float)l->radius * per_distance);
    vf inward = vf_sqrt((1 - sine * sine) / side_squared) * (height < 0 ? per_distance : -per_distance);

    /* A spare lane passes every test, and so does an edge that cuts the light. */
    is_edge &= sine < 1;
    b->edge[3] = vf_where(~is_edge, vf_splat(1));
    b->blur[3] = vf_where(~is_edge & (LANE_NUMBERS < LANES - 1), vf_splat(b->grazed ? 2 : 0));
    const float normal[3] = {b->normal.x, b->normal.y, b->normal.z};
    b->edge[3][LANES - 1] = 0;
    for (int k = 0; k < 3; k++) {
        int i = (k + 1) % 3, j = (k + 2) % 3;
        b->edge[k] = vf_where(is_edge, (side[i] * way[j] - side[j] * way[i]) * inward);
        b->edge[k][LANES - 1] = height < 0 ? normal[k] : -normal[k];
        b->blur[k] = vf_where(is_edge, way[k] * per_distance * sine);
        b->edge[3] -= b->edge[k] * corner[k], b->blur[3] -= b->blur[k] * corner[k];
    }
}

/* The face's corners are in the surface's frame. */
static inline void blocker_from(const placed_face *f, const penumbra_query *v, blocker *b)
{
    const light_bounds *l = &v->light;
    dvec3 normal = unit(area_normal(f->corner[0], f->corner[1], f->corner[f->corner_count - 1]));
    double height = dot(normal, light_way(l, f->corner[0]));
    for (int k = 0; k < LANES; k++) {
        vec3 p = narrow(f->corner[k < f->corner_count ? k : 0]);
        b->x[k] = p.x, b->y[k] = p.y, b->z[k] = p.z;
    }
    b->normal = narrow(normal), b->corner_count = f->corner_count;
    b->grazed = fabs(height) <= l->radius;
    b->face = f, b->hole = 0;
    cast_wedges(b, l, (float)height);
    if (!b->grazed || l->w == 0 || light_is_panel(v->local)) return;

    double radius = sqrt(l->radius * l->radius - height * height);
    for (int k = 0; k < f->corner_count; k++) {
        dvec3 inward = unit(cross(normal, sub(f->corner[(k + 1) % f->corner_count], f->corner[k])));
        if (dot(inward, light_way(l, f->corner[k])) < -radius) return;
    }
    b->hole = (float)radius;
}

/* A bit for each of a blocker's planes. */
typedef struct {
    unsigned touched, hidden;
    unsigned touched_in_front; /* a grazed face casts a shadow on the side of the light's centre too */
} shadowing;

#define ALL_PLANES ((1u << LANES) - 1)

INLINE bool hides_some(shadowing s) { return s.touched == ALL_PLANES || s.touched_in_front == ALL_PLANES; }
INLINE bool hides_all(shadowing s) { return s.hidden == ALL_PLANES; }

INLINE shadowing blocker_shadow(const blocker *b, vec3 p)
{
    vf edge = b->edge[0] * p.x + b->edge[1] * p.y + (b->edge[2] * p.z + b->edge[3]);
    vf blur = vf_abs(b->blur[0] * p.x + b->blur[1] * p.y + (b->blur[2] * p.z + b->blur[3]));
    /* The slack is for rounding, so that no point slips between the wedges of a very small light. */
    unsigned touched = vi_bits(blur + edge > -1e-4f);
    if (b->grazed) return (shadowing){touched, 0, vi_bits(blur - edge > -1e-4f)};
    return (shadowing){touched, vi_bits(edge > blur), 0};
}
