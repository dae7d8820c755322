/* How light from all around changes as a normal turns, while the surface under it stays. Light from near the
 * horizon is gained on one side, and on the other cannot be lost twice, so on the whole it falls by less than
 * the cosine does. The direction layer's part along the normal allows for that: it is 1 for light from high
 * up, and a half for even light, as under an open sky. This is fitted to turns of 25 degrees. */
#pragma once
#include "core/base/lanes.h"

#define TILT_SINE 0.42f
#define HORIZON_GAIN 1.45f /* that, over pi times one less the cosine */

/* What is taken from that part, for each lux head on, by the cosine of the way that the light comes from. */
INLINE vf horizon_gain(vf cosine)
{
    vf low = vf_max(1 - cosine * (1 / TILT_SINE), vf_splat(0));
    return HORIZON_GAIN * low * vf_sqrt(low);
}

/* Its integral over all greater cosines. */
static inline double horizon_gain_above(double cosine)
{
    double low = maxd(1 - cosine / TILT_SINE, 0);
    return HORIZON_GAIN * TILT_SINE / 2.5 * low * low * sqrt(low);
}
