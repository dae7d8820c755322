/* Reads a finished bake. */
#pragma once
#include "core/accel/ray.h"
#include "core/atlas/atlas.h"
#include "core/io/image/page.h"

/* All is borrowed. */
typedef struct {
    const scene *scene;
    const atlas *atlas;
    const page *pages;
    const vertex_light *at_vertices;
} readout;

/* Whether an instance has texels, or light at its vertices. */
bool readout_covers(const readout *b, uint32_t instance);

/* Lux on the front of a point. False if it has neither. */
bool readout_at(const readout *b, const ray_hit *on, double *lux);

double readout_mean(const readout *b);              /* of some texels, used or not */
bool readout_exceeds(const readout *b, double lux); /* anywhere */
