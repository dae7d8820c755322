/* One ray against eight triangles, for the kernels that search a ray tree.
 *
 * The test is that of Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection" (2013): corners are
 * sheared so that the ray is an axis, and two triangles then get exactly opposite values for the edge that
 * they share. */
#pragma once
#include "core/accel/ray_tree.h"

#define STRETCH 1.000001f /* covers the three roundings in the distance to a box's side */

/* A ray in one level's coordinates. Distances along it are the world's. */
typedef struct {
    float origin[3], per_step[3];
    int entry[3]; /* the side of a box by which it enters */
    int x, y, z;  /* it runs most steeply along axis z */
    float shear_x, shear_y;
} local_ray;

INLINE local_ray local_ray_of(dvec3 origin, dvec3 direction)
{
    local_ray c = {.origin = {(float)origin.x, (float)origin.y, (float)origin.z}};
    float step[3] = {(float)direction.x, (float)direction.y, (float)direction.z};
    for (int k = 0; k < 3; k++) {
        c.per_step[k] = 1 / (fabsf(step[k]) > 1e-25f ? step[k] : 1e-25f); /* finite, lest 0 times it be NaN */
        c.entry[k] = c.per_step[k] < 0;
        c.z = fabsf(step[k]) > fabsf(step[c.z]) ? k : c.z;
    }
    c.x = (c.z + 1 + c.entry[c.z]) % 3, c.y = 3 - c.x - c.z;
    c.shear_x = step[c.x] * c.per_step[c.z], c.shear_y = step[c.y] * c.per_step[c.z];
    return c;
}

/* For each triangle. The weights are of corners 1 and 2. */
typedef struct {
    vf distance, weight[2];
    vi front;
} packet_hits;

/* A bit for each triangle that is hit between two distances. */
INLINE unsigned local_ray_hits(const local_ray *c, float near, float far, const ray_packet *p,
                               unsigned ignored, packet_hits *out)
{
    vf x[3], y[3], z[3];
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        z[k] = p->corner[k][c->z] - c->origin[c->z];
        x[k] = p->corner[k][c->x] - c->origin[c->x] - z[k] * c->shear_x;
        y[k] = p->corner[k][c->y] - c->origin[c->y] - z[k] * c->shear_y;
    }
    vf u = x[2] * y[1] - y[2] * x[1], v = x[0] * y[2] - y[0] * x[2], w = x[1] * y[0] - y[1] * x[0];
    vi front = vf_min(vf_min(u, v), w) >= 0, back = vf_max(vf_max(u, v), w) <= 0;
    unsigned lanes = vi_bits(front ^ back) & p->shown[ignored];
    if (!lanes) return 0;

    vf per_sum = 1 / (u + v + w), distance = (u * z[0] + v * z[1] + w * z[2]) * per_sum * c->per_step[c->z];
    *out = (packet_hits){distance, {v * per_sum, w * per_sum}, front};
    return lanes & vi_bits((distance > near) & (distance < far));
}
