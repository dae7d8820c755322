/* How wide a round light's penumbrae get in a scene. */
#pragma once
#include "core/visibility/lighting.h"

/* In metres: half the width of nearly the widest that some rays find. The more lights there are, the fewer
 * rays each takes. A sun's is as wide as a blocker within the scene's bounds could make it. */
double penumbra_widest(const lighting *l, const light_source *light);
