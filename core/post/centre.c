#include "core/post/centre.h"

#include "core/post/slope.h"

#define AROUND 2 /* texels each way: what a plane is fitted to */

/* Light is a plane if this explains all but so much of its variance. A shadow's edge leaves a fifth or more.
 */
#define MISFIT 0.05

/* Texels² : points that spread less than this across their length give no slope across it. */
#define LEAST_SPREAD 0.1

typedef struct {
    const page_map *map;
    const vec3 *texels;
    int x, y;
    uint32_t chart;
} centre_query;

/* Continues three whole texels in a line; but moves by no more than their slope, lest it lose a shadow. */
static bool follow_line(const centre_query *p, int heading, vec3 *out)
{
    const page_map *m = p->map;
    int dx = step_x[heading % 8], dy = step_y[heading % 8], stride = dy * m->width + dx;
    for (int steps = 1; steps <= 2; steps++) {
        int x = p->x + steps * dx, y = p->y + steps * dy;
        if (!map_has_slope(m, x, y, dx, dy) || m->chart[map_index(m, x, y)] != p->chart) continue;
        const vec3 *first = p->texels + map_index(m, x, y);
        vec3 own = p->texels[map_index(m, p->x, p->y)], wanted = light_continued(first, stride, steps);
        dvec3 rise = sub(widen(wanted), widen(light_continued(first, stride, steps - 1)));
        vec3 limit = narrow(add(widen(own), scale(rise, steps)));
        *out = leastf(mostf(wanted, leastf(own, limit)), mostf(own, limit));
        return true;
    }
    return false;
}

static double cover_at(const centre_query *p, int dx, int dy)
{
    if (!map_holds(p->map, p->x + dx, p->y + dy)) return 0;
    uint32_t i = map_index(p->map, p->x + dx, p->y + dy);
    return p->map->chart[i] == p->chart ? minf(map_covered(p->map, i), 1) : 0;
}

/* The covered part of a texel lies towards its covered neighbours. */
static dvec2 centroid_at(const centre_query *p, int dx, int dy, double cover)
{
    dvec2 centre = {dx, dy};
    if (cover == 1) return centre;
    dvec2 inward = {cover_at(p, dx + 1, dy) - cover_at(p, dx - 1, dy),
                    cover_at(p, dx, dy + 1) - cover_at(p, dx, dy - 1)};
    double size = length2(inward);
    return size > 0 ? along_line(centre, inward, (1 - cover) / 2 / size) : centre;
}

/* Weighted sums of positions, of light, and of their products. */
typedef struct {
    double weight, xx, xy, yy, light_light;
    dvec2 at;
    dvec3 light, x_light, y_light;
} plane_sums;

static plane_sums moments_around(const centre_query *p)
{
    plane_sums s = {0};
    for (int dy = -AROUND; dy <= AROUND; dy++)
        for (int dx = -AROUND; dx <= AROUND; dx++) {
            double w = cover_at(p, dx, dy);
            if (w == 0) continue;
            dvec2 at = centroid_at(p, dx, dy, w);
            dvec3 light = widen(p->texels[map_index(p->map, p->x + dx, p->y + dy)]);
            s.weight += w, s.at = along_line(s.at, at, w);
            s.xx += w * at.x * at.x, s.xy += w * at.x * at.y, s.yy += w * at.y * at.y;
            s.light = add(s.light, scale(light, w)), s.light_light += w * dot(light, light);
            s.x_light = add(s.x_light, scale(light, w * at.x));
            s.y_light = add(s.y_light, scale(light, w * at.y));
        }
    return s;
}

/* For a chart's corners and narrow parts, which have no three whole texels in a line. By least squares. */
static bool follow_plane(const centre_query *p, vec3 *out)
{
    plane_sums s = moments_around(p);
    if (s.weight == 0) return false;
    dvec2 middle = scale2(s.at, 1 / s.weight);
    dvec3 mean = scale(s.light, 1 / s.weight);
    double xx = s.xx - s.at.x * middle.x, xy = s.xy - s.at.x * middle.y, yy = s.yy - s.at.y * middle.y,
           determinant = xx * yy - xy * xy;
    if (determinant <= LEAST_SPREAD * s.weight * (xx + yy)) return false;

    dvec3 by_x = sub(s.x_light, scale(mean, s.at.x)), by_y = sub(s.y_light, scale(mean, s.at.y));
    dvec3 slope_x = scale(sub(scale(by_x, yy), scale(by_y, xy)), 1 / determinant),
          slope_y = scale(sub(scale(by_y, xx), scale(by_x, xy)), 1 / determinant);
    double variance = s.light_light - dot(s.light, mean);
    if (dot(slope_x, by_x) + dot(slope_y, by_y) <= (1 - MISFIT) * variance) return false;

    /* Padding has no light of its own to start from. */
    double cover = cover_at(p, 0, 0);
    dvec3 own = widen(p->texels[map_index(p->map, p->x, p->y)]);
    dvec2 from = cover > 0 ? centroid_at(p, 0, 0, cover) : middle;
    dvec3 light = sub(cover > 0 ? own : mean, add(scale(slope_x, from.x), scale(slope_y, from.y)));
    *out = leastf(mostf(narrow(light), narrow(scale(own, 0.5))), narrow(scale(own, 1.5)));
    return true;
}

bool light_at_centre(const page_map *m, const vec3 *texels, uint32_t texel, uint32_t chart, int inward,
                     vec3 *out)
{
    centre_query p = {m, texels, (int)texel % m->width, (int)texel / m->width, chart};
    static const int turns[] = {0, 2, 6, 1, 7}; /* at a corner, straight in from either side is best */
    for (size_t i = 0; i < COUNT_OF(turns); i++)
        if (follow_line(&p, inward + turns[i], out)) return true;
    return follow_plane(&p, out);
}
