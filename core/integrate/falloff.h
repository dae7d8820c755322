/* A lamp in floats, and the factor of a spot's cone. For kernels only. */
#pragma once
#include "core/integrate/shader.h"

typedef struct {
    vec3 position, direction, color;
    float per_range_squared, spot_scale, spot_offset;
    float near_squared;
    float spot_blur; /* spot_scale times half a texel */
    float spot_bend; /* the variance of a position in a texel */
} lamp_floats;

/* The mean of a spot's factor across the texel, taking its ramp as linear there. The value at one point
 * would give a hard-edged cone a jagged rim. */
INLINE vf spot_factor(const lamp_floats *l, const offsets *to, vf per_distance)
{
    vf cosine =
        (to->x * l->direction.x + to->y * l->direction.y + l->position.z * l->direction.z) * per_distance;
    vf along = cosine * per_distance, slope_x = l->direction.x - to->x * along,
       slope_y = l->direction.y - to->y * along;
    vf half =
        vf_max(vf_sqrt(slope_x * slope_x + slope_y * slope_y) * per_distance * l->spot_blur, vf_splat(1e-3f));
    vf mean = cosine * (1 - l->spot_bend * per_distance * per_distance); /* the cosine is not quite linear */
    vf ramp = vf_min(l->spot_offset - mean * l->spot_scale, 1 + half);
    vf low = vf_saturate(ramp - half), high = vf_saturate(ramp + half),
       full = vf_max(ramp + half - 1, vf_splat(0));
    return ((high - low) * (high * (high + low) + low * low) * (1.0f / 3) + full) / (half + half);
}

INLINE lamp_floats lamp_floats_of(const lamp *l, const sheet *h, vec3 color)
{
    return (lamp_floats){narrow(l->position),
                         narrow(l->direction),
                         color,
                         (float)l->per_range_squared,
                         (float)l->spot_scale,
                         (float)l->spot_offset,
                         near_squared(h, l),
                         (float)(l->spot_scale * h->surface.texel_size / 2),
                         (float)(h->surface.texel_size * h->surface.texel_size / 12)};
}
