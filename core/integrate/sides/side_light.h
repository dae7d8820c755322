/* Estimates, by rays, which side of each chart is the brighter. */
#pragma once
#include "core/integrate/indirect/point_gather.h"
#include "core/integrate/shade.h"
#include "core/lights/light_tree.h"

typedef struct {
    const atlas *atlas;
    radiance_cache view; /* in which nothing reflects */
    light_tree lights;
    emitter_tree emitters;
} light_meter;

/* Borrows all that it is given. False if memory runs out. Either way the caller frees *out. */
bool light_meter_build(const scene *s, const atlas *a, const lighting *l, const sky *above, light_meter *out);
void light_meter_free(light_meter *m);

/* For each of an instance's charts, whether its back gets more light than its front from lights, sky and
 * emission; or, if neither gets any, from their first bounce. Any thread may ask, with a shader of its own.
 * False if memory runs out. */
bool light_meter_compare(const light_meter *m, shader *s, uint32_t instance, size_t chart_count,
                         bool *back_is_brighter);

/* What is emissive is never turned, since that would move its light. */
bool primitive_may_turn(const scene *s, const scene_primitive *p);

/* A triangle that was cut goes with its first piece. */
static inline uint32_t chart_of(const atlas_layout *layout, uint32_t triangle)
{
    return layout->pieces.items[layout->first_piece[triangle]].chart;
}
