/* Radiance as real spherical harmonics of the first three bands (Ramamoorthi and Hanrahan, 2001), in the
 * order and with the signs that three.js has. */
#pragma once
#include "core/base/vec.h"

#define HARMONICS 9

typedef struct {
    vec3 of[HARMONICS];
} harmonics;

static inline void harmonics_basis(vec3 d, float out[HARMONICS])
{
    out[0] = 0.282095f;
    out[1] = 0.488603f * d.y, out[2] = 0.488603f * d.z, out[3] = 0.488603f * d.x;
    out[4] = 1.092548f * d.x * d.y, out[5] = 1.092548f * d.y * d.z, out[6] = 0.315392f * (3 * d.z * d.z - 1);
    out[7] = 1.092548f * d.x * d.z, out[8] = 0.546274f * (d.x * d.x - d.y * d.y);
}

/* Light from one unit direction, which gives so many lux head on. */
static inline void harmonics_add_light(harmonics *h, vec3 direction, vec3 lux)
{
    float basis[HARMONICS];
    harmonics_basis(direction, basis);
    for (int k = 0; k < HARMONICS; k++) h->of[k] = addf(h->of[k], scalef(lux, basis[k]));
}

static inline void harmonics_add(harmonics *sum, const harmonics *h, float weight)
{
    for (int k = 0; k < HARMONICS; k++) sum->of[k] = addf(sum->of[k], scalef(h->of[k], weight));
}

/* The integral of the radiance over all directions. */
static inline vec3 harmonics_fluence(const harmonics *h) { return scalef(h->of[0], 1 / 0.282095f); }

/* In lux, for a unit normal. */
static inline vec3 harmonics_irradiance(const harmonics *h, vec3 normal)
{
    float basis[HARMONICS];
    harmonics_basis(normal, basis);
    vec3 sum = {0, 0, 0};
    for (int k = 0; k < HARMONICS; k++)
        sum = addf(sum, scalef(h->of[k], basis[k] * (float)(k == 0 ? PI : k < 4 ? 2 * PI / 3 : PI / 4)));
    return mostf(sum, (vec3){0, 0, 0});
}
