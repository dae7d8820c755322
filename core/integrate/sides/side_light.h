/* Estimates, by rays, which side of each chart is the brighter. */
#pragma once
#include "core/accel/ray.h"
#include "core/atlas/atlas.h"
#include "core/lights/light_tree.h"
#include "core/lights/sky.h"

typedef struct {
    uint32_t instance, triangle;
    double until; /* the power of this one and all before it */
} glowing_triangle;

typedef struct {
    const scene *scene;
    const atlas *atlas;
    const ray_tree *rays;
    const sky *sky;
    light_index lamps;
    ARRAY(glowing_triangle) glow;
} light_meter;

/* Borrows all that it is given. False if memory runs out. Either way the caller frees *out. */
bool light_meter_build(const scene *s, const atlas *a, const ray_tree *rays, const sky *above,
                       light_meter *out);
void light_meter_free(light_meter *m);

/* For each of an instance's charts, whether its back gets more light than its front from lamps, sky and glow;
 * or, if neither gets any, from their first bounce. Any thread may ask. False if memory runs out. */
bool light_meter_compare(const light_meter *m, uint32_t instance, size_t chart_count, bool *back_is_brighter);

/* What glows is never turned, since that would move its light. */
bool primitive_may_turn(const scene *s, const scene_primitive *p);

/* A triangle that was cut goes with its first piece. */
static inline uint32_t chart_of(const atlas_layout *layout, uint32_t triangle)
{
    return layout->pieces.items[layout->first_piece[triangle]].chart;
}
