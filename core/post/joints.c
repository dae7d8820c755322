/* A short ray down onto the surface just past the edge meets the other side, however the two meshes' vertices
 * lie. If it meets nothing, a second one tries past the widest gap.
 *
 * Walls are found by rays along the four sides of an upright rectangle that stands across the joint. */
#include "core/post/joints.h"

#include "core/accel/slab.h"

#define SMOOTH 0.996 /* the cosine of 5 degrees: normals that differ by more make a crease */
#define WIDEST 5e-3  /* metres: of a gap or a step */
#define HOVER 0.25   /* texels: a wall that hovers this high may still have its own chart on each side */

border_edge border_edge_of(const texel_map *s, uint32_t instance, const placed_patch *on, int k)
{
    const scene *world = s->patches->geometry->scene;
    dvec2 from = on->outline.corner[k], to = on->outline.corner[(k + 1) % on->outline.count];
    border_edge e = {s, on, from, sub2(to, from), .outward = scale2(placed_patch_inward(on, k), -1)};
    e.across = unit(sub(placed_patch_point(on, add2(from, e.outward), 0), placed_patch_point(on, from, 0)));
    e.is_solid = !world->instances.items[instance].casts_no_shadow &&
                 !scene_primitive_of(scene_mesh_of(world, instance), on->patch->triangle)->see_through;
    return e;
}

static dvec3 up_of(const border_edge *e) { return e->on->surface.axis[2]; }

/* It clears a gap between surfaces in contact. */
static double least_width(const border_edge *e) { return 2 * ray_clearance(e->map->rays); }

static double widest(const border_edge *e)
{
    return mind(WIDEST, e->on->surface.texel_size) + least_width(e);
}

static dvec3 beside(const border_edge *e, dvec3 brink, double across, double height)
{
    return add(brink, add(scale(e->across, across), scale(up_of(e), height)));
}

/* The other side ---------------------------------------------------------------------------------------- */

/* Looks for a surface within `depth` of the patch's plane. A solid one goes on under decals. */
static bool cast_down(const border_edge *e, dvec3 brink, double across, double depth, ray_hit *out)
{
    ray r = {beside(e, brink, across, depth), scale(up_of(e), -1), 0, 2 * depth};
    return ray_cast(e->map->rays, &r, 0, out) &&
           (!e->is_solid || !out->kind || fabs(out->distance - depth) < ray_clearance(e->map->rays) ||
            ray_cast(e->map->rays, &r, RAY_NOT_SOLID, out));
}

/* How a hit's `at` changes for each metre along its triangle, in the direction most like the given one. */
static dvec2 rate_on_triangle(const scene *s, const ray_hit *hit, dvec3 direction)
{
    dvec3 corner[3];
    scene_triangle_corners(s, hit->instance, hit->triangle, corner);
    dvec3 x = sub(corner[1], corner[0]), y = sub(corner[2], corner[0]), normal = cross(x, y);
    dvec2 rate = {dot(cross(direction, y), normal), dot(cross(x, direction), normal)};
    double size = length(add(scale(x, rate.x), scale(y, rate.y)));
    return scale2(rate, size > 0 ? 1 / size : 0);
}

/* How far back, against that rate, the triangle ends. */
static double distance_to_edge(dvec2 at, dvec2 rate)
{
    const double weight[3] = {at.x, at.y, 1 - at.x - at.y}, growth[3] = {rate.x, rate.y, -rate.x - rate.y};
    double distance = INFINITY;
    for (int k = 0; k < 3; k++)
        if (growth[k] > 0) distance = mind(distance, weight[k] / growth[k]);
    return distance;
}

/* The hit is `width` past the brink, so this goes back from it to the brink, or to the far side of a gap. */
static bool locate_other(const border_edge *e, const ray_hit *hit, joint *j)
{
    const double nudge = 1e-7; /* metres: too little to leave the hit's piece, but by rare chance */
    const atlas *a = e->map->patches->atlas;
    dvec2 rate = rate_on_triangle(e->map->patches->geometry->scene, hit, e->across);
    texel_address next;
    if (!texel_locate(a, hit->instance, hit->triangle, hit->at, &j->other) ||
        !texel_locate(a, hit->instance, hit->triangle, along_line(hit->at, rate, nudge), &next))
        return false;
    dvec2 moved = sub2(next.at, j->other.at);
    if (next.page != j->other.page || !(length2(moved) > 0 && length2(moved) < 0.1)) return false;

    j->texel_size = nudge / length2(moved);
    double back = clampd(distance_to_edge(hit->at, rate), least_width(e), j->width) - least_width(e);
    dvec2 at = along_line(j->other.at, moved, -back / nudge);
    const page_map *m = &e->map->maps[j->other.page];
    j->other.at = (dvec2){clampd(at.x, 0, m->width), clampd(at.y, 0, m->height)};
    return true;
}

static bool is_other_side(const border_edge *e, const ray_hit *hit, joint *j)
{
    const scene_patches *r = e->map->patches;
    if (!hit->front || instance_is_culled(r, hit->instance)) return false;
    surface_point here = surface_point_on(&e->on->surface, sub2(j->own.at, e->on->corner)),
                  there = surface_point_at(r->geometry->scene, hit->instance, hit->triangle, hit->at);
    dvec3 to_there = sub(there.position, j->brink);
    double offset = dot(to_there, there.face);
    j->rise = dot(to_there, up_of(e));
    j->step = (offset > least_width(e)) - (offset < -least_width(e));
    bool is_decal = j->step && !e->is_solid && !hit->kind;
    return dot(here.normal, there.normal) > SMOOTH && !is_decal && locate_other(e, hit, j);
}

bool joint_find(const border_edge *e, dvec2 at, joint *out)
{
    *out =
        (joint){.brink = placed_patch_point(e->on, at, 0), .own = {e->on->page, at}, .width = least_width(e)};
    double fold = 3 * out->width, depth = maxd(widest(e), fold); /* the first reaches any smooth fold */
    ray_hit hit, flush;
    if (cast_down(e, out->brink, out->width, depth, &hit)) {
        if (hit.distance < depth - fold && cast_down(e, out->brink, out->width, fold, &flush) &&
            is_other_side(e, &flush, out))
            return true;
        if (is_other_side(e, &hit, out)) return true;
    }
    out->width = widest(e);
    return cast_down(e, out->brink, out->width, depth, &hit) && is_other_side(e, &hit, out);
}

/* Walls ------------------------------------------------------------------------------------------------- */

static bool stop_search(void *context, uint32_t instance, uint32_t triangle)
{
    (void)context, (void)instance, (void)triangle;
    return false;
}

bool joints_may_be_walled(const border_edge *e, dvec2 a, dvec2 b, double texel_size)
{
    double clearance = ray_clearance(e->map->rays), bottom = 0.9 * clearance,
           top = widest(e) + HOVER * texel_size + 2 * clearance;
    dvec3 from = placed_patch_point(e->on, a, (bottom + top) / 2),
          half = scale(sub(placed_patch_point(e->on, b, (bottom + top) / 2), from), 0.5);
    affine slab = {half, scale(e->across, widest(e) + texel_size), scale(up_of(e), (top - bottom) / 2),
                   add(from, half)};
    return !slab_search(e->map->rays, &slab, 0, RAY_NOT_SOLID, stop_search, NULL);
}

bool joint_is_bare_step(const border_edge *e, const joint *j)
{
    const double reach =
        3; /* texels: to a wall, from a position that reads a texel in common with its foot */
    double texel_size = maxd(e->on->surface.texel_size, j->texel_size), half = HOVER * texel_size / 2;
    affine slab = {scale(cross(e->across, up_of(e)), reach * texel_size),
                   scale(e->across, reach * texel_size), scale(up_of(e), half),
                   beside(e, j->brink, 0, maxd(j->rise, 0) + ray_clearance(e->map->rays) + half)};
    return j->step && slab_search(e->map->rays, &slab, 0, RAY_NOT_SOLID, stop_search, NULL);
}

/* Whether the texels at `near` also show the surface at a point. */
static bool texels_show(const border_edge *e, texel_address near, dvec3 point, double depth)
{
    const double shared = 2; /* texels: points further apart than this read none in common */
    ray r = {beside(e, point, 0, depth), scale(up_of(e), -1), 0, 2 * depth};
    ray_hit hit;
    texel_address found;
    return ray_cast(e->map->rays, &r, RAY_NOT_SOLID, &hit) && hit.front &&
           texel_locate(e->map->patches->atlas, hit.instance, hit.triangle, hit.at, &found) &&
           found.page == near.page && length2(sub2(found.at, near.at)) < shared;
}

/* Looks across the joint towards one side, and on for one of that side's texels. A wall out there matters
 * only if the chart goes on behind it. */
static bool meets_wall(const border_edge *e, const joint *j, double height, int side)
{
    double margin = least_width(e), between = margin + j->width;
    ray r = {beside(e, j->brink, -margin, height), scale(e->across, side ? 1 : -1), 0,
             side ? between + j->texel_size : e->on->surface.texel_size};
    ray_hit hit;
    if (!ray_cast(e->map->rays, &r, RAY_NOT_SOLID, &hit)) return false;
    if (side && hit.distance <= between) return true;
    double behind = (side ? 1 : -1) * (hit.distance + margin) - margin;
    return texels_show(e, side ? j->other : j->own, beside(e, j->brink, behind, side ? j->rise : 0), margin);
}

bool joint_is_walled(const border_edge *e, const joint *j)
{
    const placed_patch *on = e->on;
    double clearance = ray_clearance(e->map->rays), low = maxd(j->rise, 0) + clearance,
           high = low + HOVER * maxd(on->surface.texel_size, j->texel_size);
    for (int side = 1; side >= 0; side--) {
        double foot = (side ? j->rise : 0) + clearance;
        ray upright = {beside(e, j->brink, side ? j->width : -least_width(e), foot), up_of(e), 0,
                       high - foot};
        if (meets_wall(e, j, low, side) || meets_wall(e, j, high, side) ||
            ray_blocked(e->map->rays, &upright, RAY_NOT_SOLID))
            return true;
    }
    return false;
}
