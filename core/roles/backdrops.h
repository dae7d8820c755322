/* A backdrop is a sky dome or a sky box: a picture of what is far off, and nothing that casts a shadow. */
#pragma once
#include "core/accel/ray.h"
#include "core/lights/sky.h"

/* Makes each unlit or emissive shell that surrounds the rest from far away a part of its own, with that role.
 * False if memory runs out. */
bool backdrops_infer(scene *s);

/* A sky with the light of the backdrops added to that of `behind`, whose suns it borrows. If none glows,
 * out->map stays empty. Either way the caller frees that map. */
status backdrops_shine(const scene *s, const sky *behind, isa_path isa, pool *threads, sky *out, error *err);
