/* Convex polygons in a plane: one at a time in doubles to work on, and many in floats to keep. */
#pragma once
#include "core/base/array.h"
#include "core/base/box2.h"

#include <stdint.h>

/* A clip adds at most one corner. We start from at most 8, and clip by at most 15 lines that stay sides. */
#define POLYGON_CORNERS 32

typedef struct {
    int count;
    dvec2 corner[POLYGON_CORNERS];
} polygon;

/* Keeps the part where dot(normal, p) >= offset. */
void polygon_clip(polygon *p, dvec2 normal, double offset);

/* Keeps the part inside a convex polygon, whose `winding` is 1 if it is anticlockwise and else -1; or inside
 * a triangle, which may wind either way. */
void polygon_clip_to_convex(polygon *p, const dvec2 *corner, int count, double winding);
static inline void polygon_clip_to_triangle(polygon *p, const dvec2 t[3])
{
    polygon_clip_to_convex(p, t, 3, doubled_area(t) < 0 ? -1 : 1);
}

/* Keeps the part inside the unit square whose least corner is given. */
void polygon_clip_to_texel(polygon *p, dvec2 corner);

static inline box2 polygon_bounds(const polygon *p)
{
    box2 bounds = BOX2_EMPTY;
    for (int k = 0; k < p->count; k++) bounds = box2_with(bounds, p->corner[k]);
    return bounds;
}

/* Positive if the polygon winds anticlockwise. Sets *centroid unless the area is 0. */
double polygon_area(const polygon *p, dvec2 *centroid);

/* Of one that is kept in floats; positive if it winds anticlockwise. */
static inline double polygon_doubled_area(const vec2 *corner, const vec2 *end)
{
    double sum = 0;
    for (const vec2 *before = end - 1; corner < end; before = corner++)
        sum += cross2(widen2(*before), widen2(*corner));
    return sum;
}

typedef struct {
    ARRAY(vec2) corners;
    ARRAY(uint32_t) ends; /* polygon i's corners end at ends[i], and start where the one before ends */
} polygon_list;

static inline uint32_t polygon_list_start(const polygon_list *list, size_t i)
{
    return i ? list->ends.items[i - 1] : 0;
}

static inline void polygon_list_get(const polygon_list *list, size_t i, polygon *out)
{
    out->count = 0;
    for (uint32_t k = polygon_list_start(list, i); k < list->ends.items[i]; k++)
        out->corner[out->count++] = widen2(list->corners.items[k]);
}

void polygon_list_free(polygon_list *list);
