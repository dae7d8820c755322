#include "core/accel/start_beam.h"

#define SUN_CELLS 16 /* at most, across the scene's diagonal */

static void aim(start_beam *b, dvec3 up, dvec3 forward)
{
    b->axis[0] = cross(up, forward);
    b->axis[1] = up;
    b->axis[2] = forward;
}

static void set_rectangle(start_beam *b, double bottom, double half_side)
{
    const dvec2 corner[4] = {{-1, bottom}, {1, bottom}, {1, 1}, {-1, 1}};
    b->corner_count = 4;
    for (int i = 0; i < 4; i++) b->corner[i] = scale2(corner[i], half_side);
}

/* The faces of a cube around the light, less what is further from `forward` than the given cosine. */
static bool add_cube(start_beams *beams, start_beam b, dvec3 forward, double cos_widest)
{
    dvec3 side = perpendicular(forward);
    set_rectangle(&b, -1, 1);
    aim(&b, side, forward);
    if (!array_push(beams, b)) return false;
    aim(&b, side, scale(forward, -1));
    if (cos_widest < 0 && !array_push(beams, b)) return false;

    /* The slack keeps the beam's edge off the texels that the cone's edge crosses. */
    if (cos_widest >= 0) set_rectangle(&b, cos_widest / sqrt(1 - cos_widest * cos_widest) - 0.05, 1);
    for (int i = 0; i < 4; i++, side = cross(forward, side)) {
        aim(&b, forward, side);
        if (!array_push(beams, b)) return false;
    }
    return true;
}

/* A hexagon around the cone, with the same slack. */
static bool add_cone(start_beams *beams, start_beam b, dvec3 forward, double cos_widest)
{
    double inner = 1.05 * sqrt(1 - cos_widest * cos_widest) / cos_widest + 1e-3, half_side = inner / sqrt(3);
    const dvec2 corner[6] = {{2, 0}, {1, 1}, {-1, 1}, {-2, 0}, {-1, -1}, {1, -1}};
    b.corner_count = 6;
    for (int i = 0; i < 6; i++) b.corner[i] = (dvec2){corner[i].x * half_side, corner[i].y * inner};
    aim(&b, perpendicular(forward), forward);
    return array_push(beams, b);
}

/* Square beams from outside the scene. Their side is a power of two and their grid is fixed in the
 * world, so small changes to the scene's bounds leave them where they are. */
bool start_beams_parallel(start_beams *beams, dvec3 forward, const box *bounds)
{
    start_beam b = {.parallel = true};
    dvec3 low = box_low(bounds), size = sub(box_high(bounds), low);
    double cell = 0x1p-10, first[3], count[3];
    while (cell * SUN_CELLS < length(size)) cell *= 2;

    aim(&b, perpendicular(forward), forward);
    for (int k = 0; k < 3; k++) {
        dvec3 a = b.axis[k];
        double middle = dot(a, add(low, scale(size, 0.5)));
        double half = (fabs(a.x) * size.x + fabs(a.y) * size.y + fabs(a.z) * size.z) / 2;
        first[k] = floor((middle - half) / cell);
        count[k] = clampd(floor((middle + half) / cell) - first[k] + 1, 1, SUN_CELLS + 2);
    }

    b.range = (SUN_CELLS + 4) * cell;
    b.extent = cell / 2;
    set_rectangle(&b, -1, cell / 2);
    for (int y = 0; y < count[1]; y++)
        for (int x = 0; x < count[0]; x++) {
            dvec3 across = add(scale(b.axis[0], first[0] + x + 0.5), scale(b.axis[1], first[1] + y + 0.5));
            b.origin = scale(add(across, scale(forward, first[2] - 1)), cell);
            if (!array_push(beams, b)) return false;
        }
    return true;
}

bool start_beams_from_point(start_beams *beams, dvec3 origin, double range, dvec3 forward, double cos_widest)
{
    start_beam b = {.origin = origin, .range = range, .extent = 1};
    /* Past 60 degrees one window would be so large that its edges lost precision. */
    return (cos_widest > 0.5 ? add_cone : add_cube)(beams, b, forward, cos_widest);
}
