#include "core/post/centre.h"

#include "core/post/slope.h"

#define AROUND 2 /* texels each way: what a plane is fitted to */

/* Light is a plane if this explains all but so much of its variance. A shadow's edge leaves 20% or more. */
#define MISFIT 0.05

/* In square texels. Points that spread less than this across their length give no slope across it. */
#define LEAST_SPREAD 0.1

typedef struct {
    const page_map *map;
    const film_page *page;
    int x, y;
    float own; /* its brightness */
    uint32_t chart;
} centre_query;

/* Continues three whole texels in a line; but moves by no more than their slope, lest it lose a shadow. */
static bool follow_line(const centre_query *p, int heading, float *out)
{
    const page_map *m = p->map;
    int dx = step_x[heading % 8], dy = step_y[heading % 8], stride = dy * m->width + dx;
    for (int steps = 1; steps <= 2; steps++) {
        int x = p->x + steps * dx, y = p->y + steps * dy;
        if (!map_has_slope(m, x, y, dx, dy) || m->chart[map_index(m, x, y)] != p->chart) continue;
        uint32_t first = map_index(m, x, y);
        float wanted = level_before(p->page, first, stride, steps);
        float limit = p->own + (wanted - level_before(p->page, first, stride, steps - 1)) * (float)steps;
        *out = minf(maxf(wanted, minf(p->own, limit)), maxf(p->own, limit));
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
    double light, x_light, y_light;
} plane_sums;

static plane_sums moments_around(const centre_query *p)
{
    plane_sums s = {0};
    for (int dy = -AROUND; dy <= AROUND; dy++)
        for (int dx = -AROUND; dx <= AROUND; dx++) {
            double w = cover_at(p, dx, dy);
            if (w == 0) continue;
            dvec2 at = centroid_at(p, dx, dy, w);
            double light = level_at(p->page, map_index(p->map, p->x + dx, p->y + dy));
            s.weight += w, s.at = along_line(s.at, at, w);
            s.xx += w * at.x * at.x, s.xy += w * at.x * at.y, s.yy += w * at.y * at.y;
            s.light += w * light, s.light_light += w * light * light;
            s.x_light += w * at.x * light, s.y_light += w * at.y * light;
        }
    return s;
}

/* For a chart's corners and narrow parts, which have no three whole texels in a line. By least squares. */
static bool follow_plane(const centre_query *p, float *out)
{
    plane_sums s = moments_around(p);
    if (s.weight == 0) return false;
    dvec2 middle = scale2(s.at, 1 / s.weight);
    double mean = s.light / s.weight;
    double xx = s.xx - s.at.x * middle.x, xy = s.xy - s.at.x * middle.y, yy = s.yy - s.at.y * middle.y,
           determinant = xx * yy - xy * xy;
    if (determinant <= LEAST_SPREAD * s.weight * (xx + yy)) return false;

    dvec2 by = {s.x_light - mean * s.at.x, s.y_light - mean * s.at.y};
    dvec2 slope = scale2((dvec2){by.x * yy - by.y * xy, by.y * xx - by.x * xy}, 1 / determinant);
    if (dot2(slope, by) <= (1 - MISFIT) * (s.light_light - s.light * mean)) return false;

    /* Padding has no light of its own to start from. */
    double cover = cover_at(p, 0, 0);
    dvec2 from = cover > 0 ? centroid_at(p, 0, 0, cover) : middle;
    *out = (float)clampd((cover > 0 ? p->own : mean) - dot2(slope, from), 0.5 * p->own, 1.5 * p->own);
    return true;
}

bool gain_at_centre(const page_map *m, const film_page *on, uint32_t texel, uint32_t chart, int inward,
                    float *out)
{
    centre_query p = {m, on, (int)texel % m->width, (int)texel / m->width, level_at(on, texel), chart};
    static const int turns[] = {0, 2, 6, 1, 7}; /* at a corner, straight in from either side is best */
    float level = 0;
    bool found = false;
    for (size_t i = 0; !found && i < COUNT_OF(turns); i++) found = follow_line(&p, inward + turns[i], &level);
    if (!found && !follow_plane(&p, &level)) return false;
    *out = p.own > 0 ? level / p.own : 1;
    return true;
}
