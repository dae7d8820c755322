/* A short ray down onto the surface, just past the widest gap, meets the other side, however the two meshes'
 * vertices lie. Unless the same triangle reaches the edge, a second ray looks for one that does.
 *
 * Walls are found by rays along the four sides of an upright rectangle that stands across the joint. */
#include "core/post/joints.h"

#include "core/accel/slab.h"

#define SMOOTH 0.996 /* the cosine of 5 degrees: normals that differ by more make a crease */
#define FOLD 3       /* the slope of the sharpest fold that smooth normals can hide */
#define GENTLE 0.7   /* a cosine: where a smooth mesh bends up by less, it is no wall to itself */
#define WIDEST 5e-3  /* metres: of a gap or a step */
#define HOVER 0.25   /* texels: a wall that hovers this high may still have its own chart on each side */

border_edge border_edge_of(const texel_map *s, uint32_t instance, const placed_patch *on, int k)
{
    const scene *world = s->patches->geometry->scene;
    dvec2 from = on->outline.corner[k], to = on->outline.corner[(k + 1) % on->outline.count];
    border_edge e = {s,    instance,       on,
                     from, sub2(to, from), .outward = scale2(placed_patch_inward(on, k), -1)};
    dvec3 start = placed_patch_point(on, from, 0),
          out = sub(placed_patch_point(on, add2(from, e.outward), 0), start),
          along = sub(placed_patch_point(on, to, 0), start);
    e.across = unit(out), e.sideways = unit(along);
    e.across_size = length(out), e.sideways_size = length(along) / length2(e.along);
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

/* Looks for a surface that is at most so far above or below the patch's plane. A solid one goes on under
 * decals.
 */
static bool cast_down(const border_edge *e, dvec3 brink, double across, double above, double below,
                      ray_hit *out)
{
    ray r = {beside(e, brink, across, above), scale(up_of(e), -1), 0, above + below};
    return ray_cast(e->map->rays, &r, 0, out) &&
           (!e->is_solid || !out->kind || fabs(out->distance - above) < ray_clearance(e->map->rays) ||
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

/* How the hit's place in the pages moves for each metre at that rate. Zero if it has none. */
static dvec2 rate_in_page(const border_edge *e, const ray_hit *hit, dvec2 rate, texel_address *place)
{
    const double nudge = 1e-7; /* metres: too little to leave the hit's piece, but by rare chance */
    const atlas *a = e->map->patches->atlas;
    texel_address next;
    bool is_smooth = texel_locate(a, hit->instance, hit->triangle, hit->at, place) &&
                     texel_locate(a, hit->instance, hit->triangle, along_line(hit->at, rate, nudge), &next) &&
                     next.page == place->page && length2(sub2(next.at, place->at)) < 0.1;
    return is_smooth ? scale2(sub2(next.at, place->at), 1 / nudge) : (dvec2){0, 0};
}

/* The hit is `width` past the brink, so this goes back from it to the brink, or to the far side of a gap. */
static bool locate_other(const border_edge *e, const ray_hit *hit, joint *j)
{
    dvec2 rate = rate_on_triangle(e->map->patches->geometry->scene, hit, e->across);
    j->hit = *hit, j->onward = rate_in_page(e, hit, rate, &j->other);
    if (!(length2(j->onward) > 0)) return false;
    j->texel_size = 1 / length2(j->onward);
    double back = clampd(distance_to_edge(hit->at, rate), least_width(e), j->width);
    dvec2 at = along_line(j->other.at, j->onward, -back);
    const page_map *m = &e->map->maps[j->other.page];
    j->other.at = (dvec2){clampd(at.x, 0, m->width), clampd(at.y, 0, m->height)};
    return true;
}

dvec2 joint_sideways(const border_edge *e, const joint *j)
{
    texel_address place;
    dvec2 rate = rate_on_triangle(e->map->patches->geometry->scene, &j->hit, e->sideways);
    return rate_in_page(e, &j->hit, rate, &place);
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
    return dot(here.normal, there.normal) > SMOOTH && fabs(offset) < widest(e) && !is_decal &&
           locate_other(e, hit, j);
}

/* Moves a hit to where its triangle is over or under a point. False if it is not. */
static bool slide_hit(const border_edge *e, dvec3 point, ray_hit *hit)
{
    dvec3 c[3];
    scene_triangle_corners(e->map->patches->geometry->scene, hit->instance, hit->triangle, c);
    dvec3 x = sub(c[1], c[0]), y = sub(c[2], c[0]), from = sub(point, c[0]), normal = cross(x, y);
    double per_area = 1 / dot(normal, up_of(e));
    hit->at = scale2((dvec2){dot(cross(from, y), up_of(e)), dot(cross(x, from), up_of(e))}, per_area);
    return hit->at.x > 0 && hit->at.y > 0 && hit->at.x + hit->at.y < 1 &&
           fabs(dot(from, normal) * per_area) < FOLD * least_width(e);
}

/* Whether the other side is flush with the edge there, in a triangle that is known. */
static bool is_in_triangle(const border_edge *e, ray_hit hit, joint *j)
{
    return slide_hit(e, beside(e, j->brink, j->width, 0), &hit) && is_other_side(e, &hit, j);
}

bool joint_find(const border_edge *e, dvec2 at, const joint *last, joint *out)
{
    *out =
        (joint){.brink = placed_patch_point(e->on, at, 0), .own = {e->on->page, at}, .width = least_width(e)};
    if (last && is_in_triangle(e, last->hit, out)) return true;

    /* Most edges are creases, which this one ray tells. */
    double fold = FOLD * out->width, depth = maxd(widest(e), fold);
    ray_hit far, near;
    double reach = e->on->surface.smooth ? FOLD * widest(e) : depth;
    if (!cast_down(e, out->brink, widest(e), reach, reach, &far)) return false;
    if (is_in_triangle(e, far, out)) return true;
    if (cast_down(e, out->brink, out->width, fold, depth, &near) && is_other_side(e, &near, out)) return true;
    out->width = widest(e);
    return is_other_side(e, &far, out);
}

/* Walls ------------------------------------------------------------------------------------------------- */

static bool is_no_wall(void *context, uint32_t instance, uint32_t triangle)
{
    const border_edge *e = context;
    if (instance != e->instance || !e->on->surface.smooth) return false;
    const scene *s = e->map->patches->geometry->scene;
    dvec3 c[3];
    scene_triangle_corners(s, instance, triangle, c);
    double facing = dot(unit(area_normal(c[0], c[1], c[2])), up_of(e));
    return (s->instances.items[instance].mirrored ? -facing : facing) > GENTLE;
}

bool joints_may_be_walled(const border_edge *e, dvec2 a, dvec2 b, double texel_size)
{
    double clearance = ray_clearance(e->map->rays), bottom = 0.9 * clearance,
           top = widest(e) + HOVER * texel_size + 2 * clearance;
    dvec3 from = placed_patch_point(e->on, a, (bottom + top) / 2),
          half = scale(sub(placed_patch_point(e->on, b, (bottom + top) / 2), from), 0.5);
    affine slab = {half, scale(e->across, widest(e) + texel_size), scale(up_of(e), (top - bottom) / 2),
                   add(from, half)};
    return !slab_search(e->map->rays, &slab, 0, RAY_NOT_SOLID, is_no_wall, (void *)e);
}

bool joint_is_bare_step(const border_edge *e, const joint *j)
{
    const double reach =
        3; /* texels: to a wall, from a position that reads a texel in common with its foot */
    double texel_size = maxd(e->on->surface.texel_size, j->texel_size), half = HOVER * texel_size / 2;
    affine slab = {scale(cross(e->across, up_of(e)), reach * texel_size),
                   scale(e->across, reach * texel_size), scale(up_of(e), half),
                   beside(e, j->brink, 0, maxd(j->rise, 0) + ray_clearance(e->map->rays) + half)};
    return j->step && slab_search(e->map->rays, &slab, 0, RAY_NOT_SOLID, is_no_wall, (void *)e);
}

/* Whether the texels at `near` also show the surface at a point. Where that surface only curves up, the point
 * is under it. */
static bool texels_show(const border_edge *e, texel_address near, dvec3 point)
{
    const double depth = 0.9 * ray_clearance(e->map->rays);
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
    return texels_show(e, side ? j->other : j->own, beside(e, j->brink, behind, side ? j->rise : 0));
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
