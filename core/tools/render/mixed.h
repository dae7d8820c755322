/* The lights that a result leaves live, as an engine would add them: through their channel of the shadowmask,
 * or else with hard shadows. */
#pragma once
#include "core/accel/ray.h"
#include "core/lights/shadowmask.h"

#include <jansson.h>

typedef struct {
    light_source source;
    int channel; /* or NO_CHANNEL */
} mixed_light;

/* In metres. Zeroed, there are none. */
typedef struct {
    ARRAY(mixed_light) lights;
    double unit;    /* of the file's */
    scene casters;  /* derived */
    ray_tree *rays; /* NULL if every light has a channel */
} mixed_lights;

/* As the scene now stands, which it borrows. `group` is NULL for all. Either way the caller frees *out. */
status mixed_place(const scene *s, const json_t *manifest, const char *group, isa_path isa, pool *threads,
                   mixed_lights *out, error *err);
void mixed_free(mixed_lights *m); /* Leaves it zeroed. */

typedef struct {
    surface_point at; /* in the file's units, with its normals on the side that is seen */
    double mask[MASK_CHANNELS];
    dvec3 lux;
} mixed_receiver;

/* Adds to the lux of each. They should be near each other. */
void mixed_shine(const mixed_lights *m, mixed_receiver *receivers, int count);
