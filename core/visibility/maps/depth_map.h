/* Depth maps: for each pixel of a start beam's window, how near the nearest surface is.
 *
 * Inverse depth is 1 / z from a lamp and range - z from a sun, with z along the beam's axis. Either way it is
 * linear across the picture of a plane, and 0 where there is nothing. To read a map, see depth_filter.h. */
#pragma once
#include "core/accel/start_beam.h"
#include "core/base/box2.h"
#include "core/base/isa.h"
#include "core/base/lanes.h"

box2 window_bounds(const start_beam *beam);

/* A zeroed one is empty. Its memory is kept from one depth_map_begin to the next. */
typedef struct {
    start_beam beam;
    int width, height;
    dvec2 corner, scale; /* the window's point p is at (p - corner) * scale; pixel 0 spans 0 to 1 */
    /* Row after row. A negative value is as near as its size says, and marks backdrop: a surface whose
     * shadow is cast by other means. */
    ARRAY(float) inverse_depth;
    ARRAY(vec3) projected; /* scratch for drawing */
} depth_map;

/* The last bit of a backdrop's value says whether it hides a caster. */
INLINE vi depth_has_caster(vf pixels) { return (pixels > 0) | ((pixels < 0) & -((vi)pixels & 1)); }
INLINE vf depth_as_backdrop(vf inverse_depth, vi hides_caster)
{
    return (vf)(((vi)-inverse_depth & ~1) | (hides_caster & 1));
}

/* Makes an empty map that covers `part`, with pixels no wider than `pixel`, in the window's units, and has
 * `border` more of them all round. False if memory runs out. */
bool depth_map_begin(depth_map *m, const start_beam *beam, box2 part, double pixel, int border);
void depth_map_free(depth_map *m);

/* From a mesh's space to the beam's axes and origin. */
static inline affine beam_placement(const start_beam *beam, const affine *place)
{
    return (affine){in_axes(beam->axis, place->x), in_axes(beam->axis, place->y),
                    in_axes(beam->axis, place->z), in_axes(beam->axis, sub(place->origin, beam->origin))};
}

/* Borrowed triangles. Both of their sides are drawn. */
typedef struct {
    const vec3 *positions;
    const scene_triangle *triangles;
    size_t vertex_count, triangle_count;
} depth_mesh;

/* Draws a mesh that `place` places. It may reach outside the map and behind the light. False if memory
 * runs out. */
bool depth_map_draw(depth_map *m, isa_path isa, const depth_mesh *mesh, const affine *place);

/* Draws a convex polygon whose corners are along the beam's axes, from its origin. */
void depth_map_draw_polygon(depth_map *m, isa_path isa, const dvec3 *corner, int count);

/* Draws a convex polygon of the window as backdrop. `inverse_depth` is dotted with the window's (x, y, 1). */
void depth_map_draw_backdrop(depth_map *m, isa_path isa, const vec2 *corner, int count, dvec3 inverse_depth);
