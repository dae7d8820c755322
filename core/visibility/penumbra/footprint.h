/* What the points of one light reach: their polygons by patch, and the places that are to be shaded. */
#pragma once
#include "core/atlas/adjacency.h"
#include "core/lights/proxies.h"
#include "core/visibility/bins.h"

static inline bool bounds_meet(box2f a, box2f b)
{
    return a.low.x < b.high.x && b.low.x < a.high.x && a.low.y < b.high.y && b.low.y < a.high.y;
}

box2f bounds_mapped(box2f e, const affine2 *map);

/* A bin, whatever its tile. */
typedef struct {
    uint64_t owner; /* its instance and patch */
    uint32_t beam;  /* among the light's */
    uint32_t first_polygon, polygon_count;
    float area;   /* in texels */
    box2f bounds; /* in the patch's texels */
} polygon_run;

typedef struct {
    const polygon_run *first, *end;
} polygon_runs;

typedef struct {
    const light_points *points;
    const binned_beam *sets;         /* one for each of their beams */
    ARRAY(polygon_run) polygon_runs; /* by patch, and then by beam */
    /* By tile, and then by patch. They have no polygons. A run of splats has its beam in place of an
     * instance.
     */
    ARRAY(bin) visits;
} light_footprint;

/* Fills in a light footprint whose first two members are set. With a adjacency, the visits take in whatever
 * is within the apron of a polygon, on any patch. False if memory runs out. */
bool light_footprint_take(light_footprint *s, const scene_patches *r, const film_tiles *c,
                          const adjacency *t);
void light_footprint_free(light_footprint *s);

polygon_runs light_footprint_find(const light_footprint *s, uint32_t instance, uint32_t number);
size_t light_footprint_first_visit(const light_footprint *s,
                                   uint32_t tile_number); /* in that tile, or else a later one */
