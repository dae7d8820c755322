#include "core/probes/wall_map.h"

#include <stdbool.h>
#include <stddef.h>

#define TOLERANCE 0.04 /* rounding moves a plane by up to half of this */

/* Both run from -1 to 1. The square's middle is +y, and its corners are -y. */
static dvec2 fold(dvec2 a) { return (dvec2){copysign(1 - fabs(a.y), a.x), copysign(1 - fabs(a.x), a.y)}; }

static dvec3 direction_at(dvec2 texel)
{
    dvec2 a = {texel.x * (2.0 / WALL_MAP_SIDE) - 1, texel.y * (2.0 / WALL_MAP_SIDE) - 1};
    double up = 1 - fabs(a.x) - fabs(a.y);
    if (up < 0) a = fold(a);
    return unit((dvec3){a.x, up, a.y});
}

static dvec2 texel_toward(dvec3 d)
{
    dvec2 a = scale2((dvec2){d.x, d.z}, 1 / (fabs(d.x) + fabs(d.y) + fabs(d.z) + 1e-30));
    if (d.y < 0) a = fold(a);
    return (dvec2){(a.x + 1) * (WALL_MAP_SIDE / 2.0), (a.y + 1) * (WALL_MAP_SIDE / 2.0)};
}

static dvec2 texel_centre(int number)
{
    int row = number / WALL_MAP_SIDE;
    return (dvec2){number % WALL_MAP_SIDE + 0.5, row + 0.5};
}

dvec3 wall_ray_direction(int number)
{
    static const dvec2 rotated_grid[WALL_TEXEL_RAYS] = {
        {-0.125, -0.375}, {0.375, -0.125}, {0.125, 0.375}, {-0.375, 0.125}};
    return direction_at(add2(texel_centre(number / WALL_TEXEL_RAYS), rotated_grid[number % WALL_TEXEL_RAYS]));
}

/* Fitting ------------------------------------------------------------------------------------------------ */

static bool is_hit(const wall_hit *h) { return dotf(h->normal, h->normal) > 0; }

static wall_plane plane_through(vec3 at, vec3 normal)
{
    float distance = -dotf(at, normal) * (255.0f / WALL_REACH);
    return (wall_plane){
        {(int8_t)lrintf(127 * normal.x), (int8_t)lrintf(127 * normal.y), (int8_t)lrintf(127 * normal.z)},
        (uint8_t)lrintf(minf(maxf(distance, 0), 255))};
}

/* A bit for each of the texel's hits that is on this one's plane or behind it. */
static unsigned hidden_by(const wall_hit *own, const wall_hit *hits)
{
    unsigned hidden = 0;
    for (int i = 0; i < WALL_TEXEL_RAYS; i++)
        hidden |= (unsigned)(dotf(subf(hits[i].at, own->at), own->normal) <= TOLERANCE / 2) << i;
    return hidden;
}

/* The plane of one of the hits that are left, which hides the most of those. It takes them out. */
static wall_plane take_surface(const wall_hit *hits, unsigned *left)
{
    const wall_hit *best = NULL;
    unsigned hidden = 0;
    for (int i = 0; i < WALL_TEXEL_RAYS; i++) {
        unsigned own = *left >> i & 1 ? hidden_by(&hits[i], hits) & *left : 0;
        if (__builtin_popcount(own) > __builtin_popcount(hidden)) best = &hits[i], hidden = own;
    }
    *left &= ~hidden;
    return best ? plane_through(best->at, best->normal) : (wall_plane){0};
}

/* Every hit ends up on a plane or behind one. If two surfaces do not do that, the second faces the probe. */
static void fit_texel(const wall_hit *hits, vec3 direction, wall_plane out[2])
{
    unsigned left = 0;
    for (int i = 0; i < WALL_TEXEL_RAYS; i++) left |= (unsigned)is_hit(&hits[i]) << i;
    out[0] = take_surface(hits, &left);
    float nearest = INFINITY;
    for (int i = 0; i < WALL_TEXEL_RAYS; i++)
        if (left >> i & 1) nearest = minf(nearest, dotf(hits[i].at, direction));
    out[1] = take_surface(hits, &left);
    if (left) out[1] = plane_through(scalef(direction, nearest), scalef(direction, -1));
}

void wall_map_fit(const wall_hit hits[WALL_RAYS], wall_map *out)
{
    for (int i = 0; i < WALL_MAP_SIDE * WALL_MAP_SIDE; i++, hits += WALL_TEXEL_RAYS)
        fit_texel(hits, narrow(direction_at(texel_centre(i))), out->planes[i]);
}

/* Reading ------------------------------------------------------------------------------------------------ */

/* Past a side the map goes on from that same side, reversed. */
static const wall_plane *planes_at(const wall_map *map, int x, int y)
{
    const int last = WALL_MAP_SIDE - 1;
    if (x < 0 || x > last) x = x < 0 ? 0 : last, y = last - y;
    if (y < 0 || y > last) y = y < 0 ? 0 : last, x = last - x;
    return map->planes[y * WALL_MAP_SIDE + x];
}

static double height_over(const wall_plane *p, dvec3 point)
{
    return dot(point, (dvec3){p->normal[0], p->normal[1], p->normal[2]}) / 127 +
           p->distance * (WALL_REACH / 255.0);
}

double wall_map_weight(const wall_map *map, dvec3 point)
{
    dvec2 at = sub2(texel_toward(point), (dvec2){0.5, 0.5}), first = {floor(at.x), floor(at.y)},
          along = sub2(at, first);
    double depth = 0;
    for (int k = 0; k < 4; k++) {
        const wall_plane *p = planes_at(map, (int)first.x + k % 2, (int)first.y + k / 2);
        double height = mind(height_over(&p[0], point), height_over(&p[1], point)),
               behind = maxd(-height, 0) / TOLERANCE,
               weight = (k % 2 ? along.x : 1 - along.x) * (k / 2 ? along.y : 1 - along.y);
        depth += weight * behind;
    }
    /* The eighth power, since the light behind a wall may be a thousand times as bright. */
    double weight = 1 / (1 + depth);
    for (int i = 0; i < 3; i++) weight *= weight;
    return weight;
}
