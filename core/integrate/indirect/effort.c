#include "core/integrate/indirect/effort.h"

#define FEW_CLUSTERS 24576
#define FEW_POINTS 2048

/* In a scene of few clusters each is a large part of the picture, and finer work costs little. It goes in
 * steps, so that a few clusters more seldom change a ray. Likewise for points, which nothing smooths. */
indirect_effort indirect_effort_for(effort_level level, double clusters, double points)
{
    static const struct {
        indirect_effort usual;
        double most_spare;
    } levels[] = {
        [EFFORT_LOW] = {{0.25, {0.08, 200, 0.06, 4096, INFINITY}, {32, 32}, 48, 0.15}, 4},
        [EFFORT_MEDIUM] = {{0.5, {0.025, 512, 0.01, 16384, 512}, {64, 128}, 144, 0.05}, 32},
        [EFFORT_HIGH] = {{2, {0.01, 2048, 0.004, 65536, 128}, {256, 512}, 576, 0.02}, 32},
    };
    indirect_effort e = levels[level].usual;
    double spare = floor(clampd(FEW_CLUSTERS / maxd(clusters, 1), 1, levels[level].most_spare));
    e.transport_rays *= spare;
    e.gather.noise /= sqrt(spare), e.gather.detail /= sqrt(spare), e.gather.usual_rays *= spare;
    e.gather.most_surfels /= sqrt(spare);
    e.point_rays *= (uint32_t)clampd(FEW_POINTS / maxd(points, 1), 1, levels[level].most_spare);
    return e;
}
