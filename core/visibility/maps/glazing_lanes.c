#include "core/visibility/maps/glazing.h"

/* A bit for each point whose ray meets the pane's outline. A ray along an edge meets both neighbours. */
INLINE unsigned rays_within(const pane *p, vf x, vf y, vf z)
{
    vi outside = vi_splat(0);
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) outside |= x * p->edge[k].x + y * p->edge[k].y + z * p->edge[k].z < 0;
    return vi_bits(~outside);
}

void LANES_NAME(glass_shares)(const glass *g, const vf point[3], vec3 shares[LANES])
{
    enum { REMEMBERED = 8 }; /* the latest panes that each ray met, so that those in contact count once */
    double heights[LANES][REMEMBERED];
    int met[LANES] = {0};
    for (int lane = 0; lane < LANES; lane++) shares[lane] = (vec3){1, 1, 1};

    for (size_t i = 0; i < g->chosen.count; i++) {
        const pane *p = g->chosen.items[i];
        unsigned within = rays_within(p, point[0], point[1], g->parallel ? vf_splat(1) : point[2]);
        for (; within; within &= within - 1) {
            int lane = __builtin_ctz(within);
            double height =
                dot(p->normal, (dvec3){point[0][lane], point[1][lane], point[2][lane]}) - p->distance;
            bool counts = height > SCENE_CONTACT;
            for (int k = 0; k < mini(met[lane], REMEMBERED); k++)
                counts &= fabs(heights[lane][k] - height) > SCENE_CONTACT;
            if (!counts) continue;
            heights[lane][met[lane]++ % REMEMBERED] = height;
            shares[lane] = productf(shares[lane], p->share);
        }
    }
}
