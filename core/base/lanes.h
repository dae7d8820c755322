/* Eight numbers at once. This is the only file with intrinsics.
 *
 * A kernel is a file named *_lanes.c. It is built twice, with and without LANES_AVX2, and LANES_NAME keeps
 * the two apart. Arithmetic is written with C's operators. Every operation rounds as IEEE 754 says and
 * none is fused or approximate, so both builds give the same bits. */
#pragma once
#include "core/base/vec.h"
#include <math.h>
#include <stdint.h>
#include <string.h>

#define LANES 8

/* Only as aligned as a float, so that they can live in any array. */
typedef float vf __attribute__((vector_size(4 * LANES), aligned(4)));
typedef int32_t vi __attribute__((vector_size(4 * LANES), aligned(4))); /* as a mask, 0 or -1 in each lane */

#define LANE_NUMBERS ((vi){0, 1, 2, 3, 4, 5, 6, 7})
#define INLINE static inline __attribute__((always_inline))

#ifdef LANES_AVX2
#include <immintrin.h>
#define LANES_NAME(name) name##_avx2

INLINE vf vf_load(const void *from) { return _mm256_loadu_ps(from); }
INLINE void vf_store(void *to, vf a) { _mm256_storeu_ps(to, a); }
INLINE vf vf_min(vf a, vf b) { return _mm256_min_ps(a, b); }
INLINE vf vf_max(vf a, vf b) { return _mm256_max_ps(a, b); }
INLINE vf vf_sqrt(vf a) { return _mm256_sqrt_ps(a); }
INLINE vf vf_select(vi mask, vf a, vf b) { return _mm256_blendv_ps(b, a, (__m256)mask); }
INLINE vf vf_permute(vf a, vi from) { return _mm256_permutevar8x32_ps(a, (__m256i)from); }
INLINE vf vf_gather(const float *from, vi at) { return _mm256_i32gather_ps(from, (__m256i)at, 4); }
INLINE unsigned vi_bits(vi mask) { return (unsigned)_mm256_movemask_ps((__m256)mask); }

#else
#define LANES_NAME(name) name##_portable

/* Lane i of the result is `value`. */
#define EACH_LANE(value)                                                                                     \
    vf out;                                                                                                  \
    _Pragma("GCC unroll 8") for (int i = 0; i < LANES; i++) out[i] = (value);                                \
    return out

INLINE vf vf_load(const void *from)
{
    vf out;
    memcpy(&out, from, sizeof out);
    return out;
}

INLINE void vf_store(void *to, vf a) { memcpy(to, &a, sizeof a); }
INLINE vf vf_min(vf a, vf b) { EACH_LANE(a[i] < b[i] ? a[i] : b[i]); }
INLINE vf vf_max(vf a, vf b) { EACH_LANE(a[i] > b[i] ? a[i] : b[i]); }
INLINE vf vf_sqrt(vf a) { EACH_LANE(sqrtf(a[i])); }
INLINE vf vf_select(vi mask, vf a, vf b) { return (vf)((mask & (vi)a) | (~mask & (vi)b)); }
INLINE vf vf_permute(vf a, vi from) { EACH_LANE(a[from[i] & (LANES - 1)]); }
INLINE vf vf_gather(const float *from, vi at) { EACH_LANE(from[at[i]]); }

INLINE unsigned vi_bits(vi mask)
{
    unsigned bits = 0;
#pragma GCC unroll 8
    for (int i = 0; i < LANES; i++) bits |= (unsigned)mask[i] & 1u << i;
    return bits;
}
#endif

INLINE vf vf_splat(float a) { return (vf){a, a, a, a, a, a, a, a}; }
INLINE vi vi_splat(int32_t a) { return (vi){a, a, a, a, a, a, a, a}; }
INLINE vf vf_where(vi mask, vf a) { return (vf)(mask & (vi)a); } /* 0 elsewhere */
INLINE vf vf_abs(vf a) { return vf_where(vi_splat(INT32_MAX), a); }
INLINE vf vf_saturate(vf a) { return vf_min(vf_max(a, vf_splat(0)), vf_splat(1)); } /* NaN gives 0 */
INLINE vf vf_lane_numbers(void) { return (vf){0, 1, 2, 3, 4, 5, 6, 7}; }

INLINE float vf_sum(vf a)
{
    a += __builtin_shufflevector(a, a, 4, 5, 6, 7, 0, 1, 2, 3);
    a += __builtin_shufflevector(a, a, 2, 3, 0, 1, 6, 7, 4, 5);
    return a[0] + a[1];
}

/* In every lane. */
INLINE vf vf_largest(vf a)
{
    a = vf_max(a, __builtin_shufflevector(a, a, 4, 5, 6, 7, 0, 1, 2, 3));
    a = vf_max(a, __builtin_shufflevector(a, a, 2, 3, 0, 1, 6, 7, 4, 5));
    return vf_max(a, __builtin_shufflevector(a, a, 1, 0, 3, 2, 5, 4, 7, 6));
}

/* The bytes that are at[i] * stride from the first. */
INLINE vf vf_gather_bytes(const uint8_t *from, size_t stride, vi at)
{
    vi values = {from[at[0] * stride], from[at[1] * stride], from[at[2] * stride], from[at[3] * stride],
                 from[at[4] * stride], from[at[5] * stride], from[at[6] * stride], from[at[7] * stride]};
    return __builtin_convertvector(values, vf);
}

INLINE vi vi_from_bits(unsigned bits) { return (vi_splat((int32_t)bits) & 1 << LANE_NUMBERS) > 0; }

/* Eight vectors. */
typedef struct {
    vf x, y, z;
} vf3;

INLINE vf3 splat3(vec3 a) { return (vf3){vf_splat(a.x), vf_splat(a.y), vf_splat(a.z)}; }
INLINE vf dot3(vf3 a, vf3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
INLINE vf3 add3(vf3 a, vf3 b) { return (vf3){a.x + b.x, a.y + b.y, a.z + b.z}; }
INLINE vf3 sub3(vf3 a, vf3 b) { return (vf3){a.x - b.x, a.y - b.y, a.z - b.z}; }
INLINE vf3 scale3(vf3 a, vf k) { return (vf3){a.x * k, a.y * k, a.z * k}; }
INLINE vf3 product3(vf3 a, vf3 b) { return (vf3){a.x * b.x, a.y * b.y, a.z * b.z}; }
INLINE vf3 cross3(vf3 a, vf3 b)
{
    return (vf3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
INLINE vf3 add_scaled(vf3 a, vf3 b, vf k) { return (vf3){a.x + b.x * k, a.y + b.y * k, a.z + b.z * k}; }
INLINE vf3 unit3(vf3 a) { return scale3(a, 1 / vf_sqrt(dot3(a, a) + 1e-30f)); } /* Zero stays zero. */

INLINE vec3 vf3_lane(const vf3 *a, int lane) { return (vec3){a->x[lane], a->y[lane], a->z[lane]}; }
INLINE void vf3_set_lane(vf3 *a, int lane, vec3 to)
{
    a->x[lane] = to.x, a->y[lane] = to.y, a->z[lane] = to.z;
}

/* An affine map in floats, the same in each lane. */
typedef struct {
    vec3 x, y, z, origin;
} affinef;

INLINE affinef narrow_affine(const affine *m)
{
    return (affinef){narrow(m->x), narrow(m->y), narrow(m->z), narrow(m->origin)};
}

INLINE vf3 transform_vectors(const affinef *m, vf3 a)
{
    return add_scaled(add_scaled(scale3(splat3(m->x), a.x), splat3(m->y), a.y), splat3(m->z), a.z);
}

INLINE vf3 transform_points(const affinef *m, vf3 a)
{
    vf3 moved = transform_vectors(m, a);
    return (vf3){moved.x + m->origin.x, moved.y + m->origin.y, moved.z + m->origin.z};
}
