/* What a gathering ray sees: the sky, and the light that surfaces have received so far. */
#pragma once
#include "core/bounce/sky.h"
#include "core/bounce/spots.h"

typedef struct {
    const scene *scene;
    const spot_set *spots;
    const sky *sky;
    const vec3 *lux; /* for each spot; NULL for none to reflect anything */
} scenery;

/* Pi times the radiance that comes back along a ray, so that its mean by cosine is in lux. A surface's own
 * glow is left out, since it is sampled as a light. */
dvec3 scenery_look(const scenery *view, dvec3 origin, dvec3 direction);
