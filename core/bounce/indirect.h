/* The light that beams do not carry: from glowing surfaces, from the sky, and from bounces. */
#pragma once
#include "core/base/progress.h"
#include "core/bounce/sky.h"
#include "core/crew/crew.h"
#include "core/light/patch.h"
#include "core/settings.h"
#include "core/trace/ray.h"

/* Whether there is any such light to add. */
bool indirect_is_needed(const scene *s, const sky *above, const settings *chosen);

/* Adds it to pages that hold the lamps' direct light, padding included, and takes all the steps of the stage
 * that `p` is in. Its cost does not depend on the number of lamps. A crew's helper needs no texels in
 * its pages. */
status indirect_light(const receivers *r, const ray_tree *rays, const sky *above, const settings *chosen,
                      crew *others, pool *threads, progress *p, page *pages, error *err);
