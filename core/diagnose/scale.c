/* A scene in centimetres is a hundred times too large, and one in millimetres a thousand. Size alone does not
 * tell, since a landscape is larger still; so this looks for things that people build to their own size. */
#include "core/diagnose/probing.h"

#define LEAST_SIDE 100   /* metres: anything from a chair up, if it is in centimetres */
#define FAR_FROM_LAMP 40 /* metres: more than a floodlight's mast, yet an arm's length in centimetres */
#define LEAST_HEIGHT 200 /* metres: a tower, or a low room in centimetres */
#define LARGE_TRIANGLE 5 /* metres along a side */

/* In the file's units. As centimetres these would be a great hall, and as millimetres a small room. */
#define MILLIMETRES_FROM_LAMP 900
#define MILLIMETRES_HIGH 2000

enum { RAYS = 256, POINTS = 256 };

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* How far the lamps' rays go, shortest first. Returns how many met anything. */
static size_t measure_from_lamps(const inquiry *q, double distances[RAYS])
{
    size_t met = 0;
    sequence run = {0};
    for (size_t i = 0, count = q->lights->count; count > 0 && i < RAYS; i++) {
        const light_source *l = &q->lights->items[i * count / RAYS];
        ray_hit hit;
        if (!is_distant(l) && look(q, l->position, any_direction(&run), INFINITY, &hit))
            distances[met++] = hit.distance;
    }
    qsort(distances, met, sizeof *distances, by_value);
    return met;
}

/* Terrain has large triangles too, but few that stand upright. */
static bool has_huge_walls(const scene *s)
{
    int large = 0, upright = 0;
    sequence run = {0};
    for (int i = 0; i < POINTS; i++) {
        ray_hit on = any_point(s, &run);
        surface_point a = surface_point_at(s, on.instance, on.triangle, (dvec2){0, 0}),
                      b = surface_point_at(s, on.instance, on.triangle, (dvec2){1, 0});
        large += length(sub(b.position, a.position)) >= LARGE_TRIANGLE;
        upright += fabs(a.face.y) < 0.1 && length(a.face) > 0;
    }
    return 3 * large > 2 * POINTS && 5 * upright > POINTS;
}

/* For a length that should be a few metres, and the least that it comes to in each smaller unit. */
static double unit_for(double length, double in_centimetres, double in_millimetres)
{
    return length >= in_millimetres ? 0.001 : length >= in_centimetres ? 0.01 : 1;
}

/* What `scale` should be, if the scene looks too large; or else what it is. Two thirds of what lamps see must
 * be far, so that a sky dome over a small scene is not enough. */
static double likely_unit(const inquiry *q, dvec3 size)
{
    double unit = q->settings->scale, distances[RAYS];
    if (maxd(size.x, maxd(size.y, size.z)) < LEAST_SIDE) return unit;
    size_t met = measure_from_lamps(q, distances);
    if (met > 0)
        return distances[(met - 1) / 3] >= FAR_FROM_LAMP
                   ? unit_for(distances[met / 2] / unit, FAR_FROM_LAMP, MILLIMETRES_FROM_LAMP)
                   : unit;
    return size.y >= LEAST_HEIGHT && has_huge_walls(q->scene)
               ? unit_for(size.y / unit, LEAST_HEIGHT, MILLIMETRES_HIGH)
               : unit;
}

status explain_scale(const inquiry *q, error *err)
{
    scene_box bounds = scene_bounds(q->scene);
    dvec3 size = scene_box_size(&bounds), centre = scene_box_centre(&bounds);
    double unit = likely_unit(q, size), excess = q->settings->scale / unit;
    if (excess <= 1) return STATUS_OK;
    return warnings_raise(
        q->warnings, WARNING_SCENE_SCALE, WARNING_NO_NODE, &centre, err,
        "The scene is %.0f x %.0f x %.0f m, with little of human size, so its file may be in %s. "
        "A lamp %.6g times as far is %.10g times as dim. If so, bake with --scale %g.",
        size.x, size.y, size.z,
        unit == 1      ? "metres"
        : unit == 0.01 ? "centimetres"
                       : "millimetres",
        excess, excess * excess, unit);
}
