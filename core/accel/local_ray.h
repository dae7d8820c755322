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
    uint32_t entry[3], exit[3]; /* the sides of a node's boxes by which it enters and leaves, in bytes */
    uint32_t octant;            /* a bit for each axis along which it runs backwards */
    uint32_t x, y, z;           /* it runs most steeply along axis z */
    float shear_x, shear_y;
} local_ray;

INLINE void local_ray_set(local_ray *c, dvec3 origin, dvec3 direction)
{
    const float step[3] = {(float)direction.x, (float)direction.y, (float)direction.z};
    uint32_t octant = 0;
#pragma GCC unroll 3
    for (uint32_t k = 0; k < 3; k++) {
        uint32_t is_backward = step[k] < -1e-25f;
        c->per_step[k] =
            1 / (fabsf(step[k]) > 1e-25f ? step[k] : 1e-25f); /* finite, lest 0 times it be NaN */
        c->entry[k] = (2 * k + is_backward) * sizeof(vf), c->exit[k] = c->entry[k] ^ sizeof(vf);
        octant |= is_backward << k;
    }
    uint32_t z = fabsf(step[1]) > fabsf(step[0]);
    z += (2 - z) * (fabsf(step[2]) > maxf(fabsf(step[0]), fabsf(step[1])));
    uint32_t x = (z + 1 + (octant >> z & 1)) % 3, y = 3 - x - z;
    c->origin[0] = (float)origin.x, c->origin[1] = (float)origin.y, c->origin[2] = (float)origin.z;
    c->octant = octant, c->x = x, c->y = y, c->z = z;
    c->shear_x = step[x] * c->per_step[z], c->shear_y = step[y] * c->per_step[z];
}

/* For each triangle. The weights are of corners 1 and 2. */
typedef struct {
    vf distance, weight[2];
    vi front;
} packet_hits;

/* The triangles, sheared. */
typedef struct {
    vf u, v, w, z[3];
    vi front, is_met; /* by the ray's line */
} packet_edges;

INLINE packet_edges local_ray_edges(const local_ray *c, const ray_packet *p)
{
    packet_edges e;
    vf x[3], y[3];
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        e.z[k] = p->corner[k][c->z] - c->origin[c->z];
        x[k] = p->corner[k][c->x] - c->origin[c->x] - e.z[k] * c->shear_x;
        y[k] = p->corner[k][c->y] - c->origin[c->y] - e.z[k] * c->shear_y;
    }
    e.u = x[2] * y[1] - y[2] * x[1], e.v = x[0] * y[2] - y[0] * x[2], e.w = x[1] * y[0] - y[1] * x[0];
    e.front = vf_min(vf_min(e.u, e.v), e.w) >= 0;
    e.is_met = e.front ^ (vf_max(vf_max(e.u, e.v), e.w) <= 0);
    return e;
}

INLINE packet_hits local_ray_distances(const local_ray *c, const packet_edges *e)
{
    vf per_sum = 1 / (e->u + e->v + e->w),
       distance = (e->u * e->z[0] + e->v * e->z[1] + e->w * e->z[2]) * per_sum * c->per_step[c->z];
    return (packet_hits){distance, {e->v * per_sum, e->w * per_sum}, e->front};
}

/* A bit for each triangle that is hit between two distances. */
INLINE unsigned local_ray_hits(const local_ray *c, float near, float far, const ray_packet *p,
                               unsigned ignored, packet_hits *out)
{
    packet_edges e = local_ray_edges(c, p);
    unsigned lanes = vi_bits(e.is_met) & p->shown[ignored];
    if (!lanes) return 0;
    *out = local_ray_distances(c, &e);
    return lanes & vi_bits((out->distance > near) & (out->distance < far));
}

/* Which of a node's boxes the ray passes through between two distances, and where it enters them. */
INLINE vi local_ray_boxes(const local_ray *c, float near, float far, const ray_node *node, vf *entry)
{
    vf in = vf_splat(near), out = vf_splat(far);
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        in = vf_max(in, (vf_load((const char *)node->side + c->entry[k]) - c->origin[k]) * c->per_step[k]);
        out = vf_min(out, (vf_load((const char *)node->side + c->exit[k]) - c->origin[k]) * c->per_step[k]);
    }
    *entry = in;
    return in <= out * STRETCH;
}
