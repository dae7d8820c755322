/* How wide a round light's penumbrae get in a scene. */
#pragma once
#include "core/lights/light.h"

/* In metres: half the width of nearly the widest that some rays find. The more lights there are, the fewer
 * rays each takes. */
double penumbra_widest(const light_source *l, const ray_tree *rays, size_t light_count);
