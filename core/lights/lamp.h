/* A light as one surface sees it, in that surface's frame. */
#pragma once
#include "core/atlas/patch.h"
#include "core/base/polygon.h"

typedef struct {
    light_kind kind;
    dvec3 position;  /* for a sun, the unit vector towards it */
    dvec3 direction; /* a spot's */
    double size;     /* as in scene_light */
    double per_range_squared;
    double spot_scale, spot_offset; /* its factor is the square of cosine * scale + offset, within 0 and 1 */
    double
        breadth; /* its light changes over this share of the distance from it: 1, or less in a narrow cone */
} lamp;

lamp lamp_seen_from(const surface *s, const scene_light *light);

static inline dvec3 lamp_way_from(const lamp *l, dvec3 point)
{
    return l->kind == LIGHT_SUN ? l->position : sub(l->position, point);
}

/* Irradiance for each unit of intensity, at a point in the surface's frame. */
double lamp_irradiance(const lamp *l, dvec3 position, dvec3 normal);

/* The same, integrated over a polygon in the surface's texels. However near
 * the lamp is, it is right to a few parts in a thousand; but it is slow. Not for suns. */
double lamp_integrate(const lamp *l, const surface *s, const polygon *area);
