#include "core/integrate/indirect/aim.h"

#include "core/lights/horizon.h"

/* The steps of the lattice, as 32-bit fractions: the golden ratio, the plastic number and the root of 2. */
#define AROUND_STEP 0x9E3779B9u
#define SURFEL_STEP 0xC13FA9A9u
#define DEPTH_STEP 0x6A09E667u

#define LEAST_COSINE 0.2f /* in `turn`, whose noise would otherwise have no bound */
#define CLAMP_GAIN 1.39f  /* makes up in the mean for what that bound takes from the horizon's gain */

typedef uint32_t vu __attribute__((vector_size(4 * LANES)));

INLINE vf fractions(uint32_t first, uint32_t step, uint32_t shift)
{
    vu bits = ((vu)LANE_NUMBERS + first) * step + shift;
    return __builtin_convertvector((vi)(bits >> 8), vf) * 0x1p-24f;
}

/* By the cosine, about unit normals. The axes are those of Duff and others (2017). */
INLINE vf3 dome_directions(vf3 n, vf outward, vf around)
{
    /* Half of the angle, where these few terms of the series are right to a part in 100,000. */
    vf a = (around - 0.5f) * (float)PI, t = a * a;
    vf s = a * (1 - t * (1.0f / 6 - t * (1.0f / 120 - t * (1.0f / 5040 - t * (1.0f / 362880))))),
       c = 1 -
           t * (1.0f / 2 - t * (1.0f / 24 - t * (1.0f / 720 - t * (1.0f / 40320 - t * (1.0f / 3628800)))));
    vf radius = vf_sqrt(outward), x = radius * (c * c - s * s), y = radius * 2 * c * s;

    /* Walls face along the axes, so the two halves of the sphere meet a little way off those. */
    vf sign = vf_select(n.z > -0.37f, vf_splat(1), vf_splat(-1)), k = -1 / (sign + n.z), b = n.x * n.y * k;
    vf3 first = {1 + sign * n.x * n.x * k, sign * b, -sign * n.x}, second = {b, sign + n.y * n.y * k, -n.y};
    return add_scaled(add_scaled(scale3(n, vf_sqrt(1 - outward)), first, x), second, y);
}

/* The most even of the three numbers goes along the box's longest side, and the least even across it. */
INLINE vf3 point_in(const lobe *l, vf best, vf next, vf last)
{
    vec3 s = l->size;
    const vf by_rank[] = {best, next, last};
    return (vf3){l->low.x + s.x * by_rank[(s.y > s.x) + (s.z > s.x)],
                 l->low.y + s.y * by_rank[(s.x >= s.y) + (s.z > s.y)],
                 l->low.z + s.z * by_rank[(s.x >= s.z) + (s.y >= s.z)]};
}

/* Over solid angle, of the directions to even points in a lobe's box, times its share. */
INLINE vf lobe_density(const lobe *l, vf3 origin, vf3 per_step)
{
    vf3 low = product3(sub3(splat3(l->low), origin), per_step),
        high = product3(sub3(splat3(addf(l->low, l->size)), origin), per_step);
    vf in = vf_max(vf_max(vf_min(low.x, high.x), vf_min(low.y, high.y)),
                   vf_max(vf_min(low.z, high.z), vf_splat(0))),
       out = vf_min(vf_min(vf_max(low.x, high.x), vf_max(low.y, high.y)), vf_max(low.z, high.z));
    float per_volume = l->share / (3 * l->size.x * l->size.y * l->size.z);
    return vf_where(out > in, (out - in) * (out * out + out * in + in * in) * per_volume);
}

INLINE vf3 turn_of(vf3 way, vf3 normal, vf cosine)
{
    vf gained = CLAMP_GAIN * horizon_gain(cosine) / vf_max(cosine, vf_splat(LEAST_COSINE / 2));
    return add_scaled(scale3(add_scaled(way, normal, -cosine), 1 / vf_max(cosine, vf_splat(LEAST_COSINE))),
                      normal, 0.5f - gained);
}

INLINE vf reciprocal(vf step) { return 1 / vf_select(vf_abs(step) > 1e-12f, step, vf_splat(1e-12f)); }

void LANES_NAME(aim_kernel)(const ray_fan *fan, uint32_t first, ray *rays, aimed_ray *aimed)
{
    uint64_t shifts = scramble(fan->seed), more_shifts = scramble(shifts);
    vf3 origin, normal, front;
    for (uint32_t i = 0; i < LANES; i++) {
        uint32_t fraction = (first + i) * SURFEL_STEP + (uint32_t)shifts;
        aimed[i].surfel = fan->members[(uint64_t)fraction * fan->member_count >> 32];
        const surfel *s = &fan->surfels->surfels.items[aimed[i].surfel];
        vf3_set_lane(&origin, (int)i, s->position);
        vf3_set_lane(&normal, (int)i, unpack_normal(s->normal));
        vf3_set_lane(&front, (int)i, unpack_normal(s->face));
    }
    vf choice = (vf_lane_numbers() + (float)first + (float)(shifts >> 48) * 0x1p-16f) / (float)fan->ray_count,
       around = fractions(first, AROUND_STEP, (uint32_t)more_shifts),
       depth = fractions(first, DEPTH_STEP, (uint32_t)(more_shifts >> 32));

    const lobe *lobes = fan->lobes->items, *end = lobes + fan->lobes->count;
    float by_cosine = 1 - fan->lobes->by_lobes;
    vf3 way = dome_directions(normal, vf_min(choice / by_cosine, vf_splat(0.9999f)), around);
    float from = by_cosine;
    for (const lobe *l = lobes; l < end && from <= choice[LANES - 1]; from += l++->share) {
        if (from + l->share < choice[0]) continue;
        vf3 to = sub3(point_in(l, (choice - from) / l->share, around, depth), origin);
        vi is_own = choice >= from;
        way = (vf3){vf_select(is_own, to.x, way.x), vf_select(is_own, to.y, way.y),
                    vf_select(is_own, to.z, way.z)};
    }
    way = unit3(way);

    vf cosine = dot3(way, normal), density = by_cosine * cosine;
    vf3 per_step = {reciprocal(way.x), reciprocal(way.y), reciprocal(way.z)};
    for (const lobe *l = lobes; l < end; l++) density += (float)PI * lobe_density(l, origin, per_step);
    vf weight = vf_where((cosine > 0) & (dot3(way, front) > 0), cosine / density);
    vf3 turn = turn_of(way, normal, cosine);
    for (int i = 0; i < LANES; i++) {
        aimed[i].weight = weight[i], aimed[i].turn = vf3_lane(&turn, i);
        rays[i] = (ray){add(fan->surfels->centre, widen(vf3_lane(&origin, i))), widen(vf3_lane(&way, i)), 0,
                        weight[i] > 0 ? INFINITY : 0};
    }
}
