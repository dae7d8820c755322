/* Each lane holds one cluster's trend. */
#include "core/base/lanes.h"
#include "core/integrate/indirect/smooth.h"

#define MOST_PACKS 4

#define SUPPORT 2.4f /* extents: how far a trend counts, which is a little past the next cluster's centre */
#define LEAST_SHARE 0.25f /* of its light, to which a trend may fall */

typedef struct {
    vf3 centre, per_support, normal;
    vf weight; /* small clusters are where the light changes, so they count for more */
    vf3 lux, slope[3], turn, bend;
} trend_pack;

INLINE void set_lane(trend_pack *p, int lane, const cluster *c, const trend *t, float weight)
{
    vec3 support = scalef(cluster_reach(c), SUPPORT);
    vf3_set_lane(&p->centre, lane, c->centre);
    vf3_set_lane(&p->per_support, lane, (vec3){1 / support.x, 1 / support.y, 1 / support.z});
    vf3_set_lane(&p->normal, lane, c->normal);
    p->weight[lane] = weight;
    vf3_set_lane(&p->lux, lane, t->lux);
    for (int k = 0; k < 3; k++) vf3_set_lane(&p->slope[k], lane, t->slope[k]);
    vf3_set_lane(&p->turn, lane, t->turn);
    vf3_set_lane(&p->bend, lane, turn_along_surface(t->turn, c->normal));
}

INLINE vec3 sum_lanes(vf3 a) { return (vec3){vf_sum(a.x), vf_sum(a.y), vf_sum(a.z)}; }

INLINE float size_of(const cluster *c) { return dotf(c->extent, c->extent); }

void LANES_NAME(spread_kernel)(const cluster_set *set, const cluster_graph *links, const trend *trends,
                               uint32_t number, surfel_light to)
{
    const cluster *c = &set->clusters.items[number];
    number_span linked = links->of[number];
    int count = mini((int)linked.count + 1, MOST_PACKS * LANES), pack_count = (count + LANES - 1) / LANES;
    trend_pack packs[MOST_PACKS];
    memset(&packs[pack_count - 1], 0, sizeof *packs);
    for (int i = 0; i < count; i++) {
        uint32_t other = i ? linked.items[i - 1] : number;
        set_lane(&packs[i / LANES], i % LANES, &set->clusters.items[other], &trends[other],
                 size_of(c) / size_of(&set->clusters.items[other]));
    }
    vf any = {0};
    for (int i = 0; i < pack_count; i++) any += packs[i].lux.x + packs[i].lux.y + packs[i].lux.z;
    if (!vi_bits(any > 0)) return;

    const vf least_own = {1e-4f}; /* for a surfel that is far out in its cluster */
    for (const uint32_t *m = set->members + c->first; m < set->members + c->first + c->count; m++) {
        const surfel *s = &cluster_surfels(set)[*m];
        vf3 position = splat3(s->position), normal = splat3(unpack_normal(s->normal)), sum = {0}, turn = {0};
        vf total = {0};
        for (const trend_pack *p = packs; p < packs + pack_count; p++) {
            vf3 offset = sub3(position, p->centre), within = product3(offset, p->per_support);
            vf near = vf_max(1 - dot3(within, within), vf_splat(0)), weight = near * near * p->weight;
            if (p == packs) weight += least_own;
            total += weight;
            weight *= vf_max(1 + dot3(p->bend, sub3(normal, p->normal)), vf_splat(LEAST_SHARE));
            vf3 own = {vf_max(p->lux.x + dot3(p->slope[0], offset), p->lux.x * LEAST_SHARE),
                       vf_max(p->lux.y + dot3(p->slope[1], offset), p->lux.y * LEAST_SHARE),
                       vf_max(p->lux.z + dot3(p->slope[2], offset), p->lux.z * LEAST_SHARE)};
            sum = add_scaled(sum, own, weight);
            if (to.directions)
                turn = add_scaled(turn, p->turn, (own.x + own.y + own.z) * weight * (1.0f / 3));
        }
        float per_total = 1 / vf_sum(total);
        vec3 lux = scalef(sum_lanes(sum), per_total);
        to.lux[*m] = addf(to.lux[*m], lux);
        if (!to.directions) continue;
        vec3 even = scalef(unpack_normal(s->normal), brightnessf(lux) / 2);
        to.directions[*m] = addf(to.directions[*m], addf(even, scalef(sum_lanes(turn), per_total)));
    }
}
