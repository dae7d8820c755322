/* Whether the back of a surface can be seen. Only geometry and where the lamps are have a say. */
#pragma once
#include "core/accel/ray.h"
#include "core/base/sampling.h"
#include "core/roles/point_tree.h"

/* All is borrowed. */
typedef struct {
    const scene *scene;
    const ray_tree *rays;
    const point_tree *lamps;
    const point_tree *emitters; /* points on emissive triangles */
} exposure_view;

typedef struct {
    bool is_seen;
    bool is_outer; /* from the scene's outside or underside alone, where no lamp is and no shadow matters */
    bool is_alone; /* nothing at all is in front of it */
} exposure;

/* At one point of a triangle's back. */
exposure exposure_at(const exposure_view *v, uint32_t instance, uint32_t triangle, sequence *numbers);

/* Some points of each emissive primitive. False if memory runs out. Either way the caller frees *out. */
bool emitter_points_build(const scene *s, point_tree *out);
