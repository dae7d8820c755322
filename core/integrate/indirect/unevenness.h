/* Guesses how uneven the light that a cluster gathers will be, before any texel is lit. */
#pragma once
#include "core/integrate/indirect/radiance_cache.h"
#include "core/integrate/shade.h"
#include "core/lights/light_tree.h"

typedef struct {
    const radiance_cache *view;
    bool reflects;
    double unseen; /* the unevenness where no light is found */
    light_tree lights;
    shader **shaders;
    bool failed; /* memory ran out */
} unevenness_meter;

/* Borrows the first two. False if memory runs out. Either way the caller closes *out. */
bool unevenness_meter_open(const radiance_cache *view, const lighting *direct, bool reflects,
                           unevenness_meter *out);
void unevenness_meter_close(unevenness_meter *m);

/* As gather_ray_count takes it. */
double unevenness_at(unevenness_meter *m, const cluster *c);
