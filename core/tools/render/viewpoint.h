/* Chooses a view of a scene, for a user who gave no camera. */
#pragma once
#include "core/base/isa.h"
#include "core/base/pool.h"
#include "core/lights/light_set.h"
#include "core/scene/camera.h"
#include "core/scene/scene.h"

typedef struct {
    camera camera;
    dvec3 pivot; /* what it should turn about */
} viewpoint;

/* From eye height on a floor, towards as much lit space as it can find. If the scene has no inside, from
 * above and outside. */
status viewpoint_choose(const scene *s, const light_set *lights, double metres_per_unit, isa_path isa,
                        pool *threads, viewpoint *out, error *err);
