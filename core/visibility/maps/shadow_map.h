/* Shadow maps: the shadows of one start beam that its polygons do not hold. */
#pragma once
#include "core/accel/beam.h"
#include "core/visibility/maps/detail.h"

#define SHADOW_MAP_BLOCK LANES /* pixels */

typedef struct shadow_map {
    depth_map map;
    /* If set, it holds every caster, and is read with a Gaussian. Otherwise it holds clusters, before a
     * backdrop of what beams ended on, and has the members below. */
    bool is_whole;
    vec2 low, high; /* in pixels: nothing outside is shadowed */
    int block_columns;
    /* For each square of pixels, with the eight around it: the nearest cluster's inverse depth, and the least
     * of any pixel. What is in front of the one is lit, and what is behind the other is not. */
    float *front, *back;
} shadow_map;

void shadow_map_free(shadow_map *m); /* Accepts NULL. */
size_t shadow_map_bytes(const shadow_map *m);

/* The side of a pixel, in the window's units. */
static inline double shadow_map_pixel(const shadow_map *m)
{
    return 1 / mind(m->map.scale.x, m->map.scale.y);
}

/* A box as a start beam sees it, or somewhat larger. */
typedef struct {
    box2 rect;      /* within the window's bounds */
    double nearest; /* its least depth along the beam's axis; above 0 */
    double middle;
} projected_bounds;

/* `placed` takes the box to the beam's axes. False if it is beside the window. */
bool project_box(const start_beam *beam, const affine *placed, const box *b, projected_bounds *out);
bool project_cluster(const start_beam *beam, const beam_scene *w, placed_cluster p, projected_bounds *out);

static inline double inverse_depth_at(const start_beam *beam, double depth)
{
    return beam->parallel ? beam->range - depth : 1 / depth;
}

/* Pixels from (left, top) to (right, bottom), inclusive. */
typedef struct {
    int left, top, right, bottom;
} pixel_rect;

/* Those that a filter reads for any point of `rect`. */
pixel_rect shadow_map_pixels_near(const shadow_map *m, box2 rect);

/* Draws a cluster that casts a shadow, as simply as the map's pixels allow. Without an outliner it is never
 * drawn as an outline. False if memory runs out. */
bool shadow_map_draw_cluster(shadow_map *m, const detail_set *d, placed_cluster p,
                             const projected_bounds *seen, outliner *o, isa_path isa);

/* The shadow map of the clusters that a trace listed; *out is NULL if none is in the window. False if memory
 * runs out. Either way the caller frees *out. */
bool shadow_map_from_trace(const detail_set *d, const start_beam *beam, const lit_set *lit, outliner *o,
                           isa_path isa, shadow_map **out);
