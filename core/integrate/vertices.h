/* Gouraud lighting: detail objects take no texels, and carry lux at their vertices instead. */
#pragma once
#include "core/base/progress.h"
#include "core/integrate/shade.h"

/* Vertices with one position and one normal are one receiver, which saves most of the work on a mesh without
 * indices and leaves no seam between its triangles. Zeroed, there are none. */
typedef struct {
    size_t instance_count;
    uint32_t **receiver_of; /* for each instance: NULL unless it is lit at vertices, or else one for each */
    ARRAY(receiver_point) receivers;
} vertex_receivers;

/* Which instances are lit at their vertices: one for each. False if that leaves none with texels. */
bool vertices_choose(const scene *s, bool *out);

/* Those of a culled instance stay dark; `is_culled` may be NULL. False if memory runs out. Either way the
 * caller frees *out. */
bool vertex_receivers_build(const scene *s, const ray_tree *rays, const bool *is_chosen,
                            const bool *is_culled, vertex_receivers *out);
void vertex_receivers_free(vertex_receivers *v);

/* Sets the direct light of each receiver, and takes all the steps of the stage that `p` is in. */
status vertices_light_directly(const vertex_receivers *v, const lighting *l, shading_kind kind, pool *threads,
                               progress *p, vec3 *lux, error *err);

/* From the receivers' values to the vertices', for each of the planes that *out has been given. False if
 * memory runs out. Either way the caller frees *out. */
bool vertices_spread(const vertex_receivers *v, const scene *s, const vec3 *values, vertex_light *out);
