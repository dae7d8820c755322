/* What the proxies of one light with a size reach: their polygons by patch, and the places to be shaded. */
#pragma once
#include "core/visibility/bins.h"

static inline bool bounds_meet(box2f a, box2f b)
{
    return a.low.x < b.high.x && b.low.x < a.high.x && a.low.y < b.high.y && b.low.y < a.high.y;
}

box2f bounds_mapped(box2f e, const affine2 *map);

/* The polygons of one bin, whatever its tile. */
typedef struct {
    uint64_t owner;        /* its instance and patch */
    uint32_t beam;         /* among the light's */
    uint32_t first, count; /* its polygons */
    float area;            /* in texels */
    box2f bounds;          /* in the patch's texels */
} polygon_run;

typedef struct {
    const polygon_run *first, *end;
} polygon_runs;

typedef struct light_footprint {
    const traced_light *light;
    const binned_beam *sets; /* one for each of its beams */
    ARRAY(polygon_run) runs; /* by patch, and then by beam */
    /* A BIN_PENUMBRA for whatever is near a polygon, on any patch; and a measured light's BIN_POINTS. */
    binned_beam reached;
} light_footprint;

/* Borrows the light and the sets, and takes their bins if the light is measured. False if memory runs out.
 * Either way the caller frees *out. */
bool footprint_build(const lighting *l, const film_tiles *c, const traced_light *light, binned_beam *sets,
                     light_footprint *out);
void footprint_free(light_footprint *s);

polygon_runs footprint_runs(const light_footprint *s, uint32_t instance, uint32_t number);
