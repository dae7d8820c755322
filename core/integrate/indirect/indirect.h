/* The light that beams do not carry: from emissive surfaces, from the sky, and from bounces. */
#pragma once
#include "core/accel/ray.h"
#include "core/atlas/patch.h"
#include "core/base/progress.h"
#include "core/exec/work_share.h"
#include "core/lights/sky.h"
#include "core/settings.h"

/* Whether there is any such light to add. */
bool indirect_is_needed(const scene *s, const sky *above, const settings *chosen);

/* Adds it to pages that hold the lamps' direct light, padding included, and takes all the steps of the stage
 * that `p` is in. Its cost does not depend on the number of lamps. A farm's helper needs no texels in
 * its pages. */
status indirect_light(const scene_patches *r, const ray_tree *rays, const sky *above, const settings *chosen,
                      work_share *others, pool *threads, progress *p, page *pages, error *err);
