/* Courses of uneven stones with worn edges. Lengths are in metres, and y runs down the image. */
#include "tests/demo/flagstones.h"

#include "core/base/vec.h"
#include "core/io/image/png.h"

#define PIXELS 768
#define PIXEL (FLAGSTONES_METRES / PIXELS)
#define COURSES 8
#define STONES 5 /* in a course */
#define JOINT 0.006
#define BEVEL 0.035

/* From 0 to 1, and unlike that of any other pair. */
static double scatter(int a, int b)
{
    uint32_t bits = (uint32_t)a * 0x9e3779b1u + (uint32_t)b * 0x85ebca6bu + 1;
    for (int i = 0; i < 2; i++) bits = (bits ^ bits >> 15) * 0x2c1b3c6du;
    return (bits >> 8) / 16777216.0;
}

static double ease(double t) { return t * t * (3 - 2 * t); }

/* Smooth, from -0.5 to 0.5, with so many swells across the image. */
static double swell(dvec2 at, int count)
{
    dvec2 cell = scale2(at, count / FLAGSTONES_METRES);
    double x = ease(cell.x - floor(cell.x)), y = ease(cell.y - floor(cell.y)), sum = 0;
    for (int k = 0; k < 4; k++)
        sum += (k % 2 ? x : 1 - x) * (k / 2 ? y : 1 - y) *
               scatter(((int)cell.x + k % 2) % count + count, ((int)cell.y + k / 2) % count);
    return sum - 0.5;
}

typedef struct {
    int number;
    dvec2 from_centre;
    double top; /* 0 in a joint, and 1 inside the bevel */
} stone_point;

static stone_point stone_at(dvec2 at)
{
    const dvec2 size = {FLAGSTONES_METRES / COURSES, FLAGSTONES_METRES / STONES};
    int course = (int)(at.x / size.x);
    double along = at.y / size.y + 0.5 * (course % 2) + 0.3 * scatter(course % COURSES, 0);
    dvec2 offset = {at.x - (course + 0.5) * size.x, (along - floor(along) - 0.5) * size.y};
    double inside = mind(size.x / 2 - fabs(offset.x), size.y / 2 - fabs(offset.y)) + 0.012 * swell(at, 50);
    return (stone_point){course % COURSES * STONES + (int)along % STONES, offset,
                         ease(clampd((inside - JOINT) / BEVEL, 0, 1))};
}

static double height_at(dvec2 at)
{
    stone_point p = stone_at(at);
    dvec2 lean = {scatter(p.number, 1) - 0.5, scatter(p.number, 2) - 0.5};
    return p.top * (0.014 + 0.04 * dot2(lean, p.from_centre) + 0.016 * swell(at, 24) + 0.004 * swell(at, 72));
}

/* Both give values from 0 to 1. */
static dvec3 color_at(dvec2 at)
{
    stone_point p = stone_at(at);
    double shade = (0.8 + 0.2 * p.top) * (0.68 + 0.1 * scatter(p.number, 3) + 0.04 * swell(at, 16)),
           warmth = 0.06 * (scatter(p.number, 4) - 0.3);
    return scale((dvec3){1 + warmth, 1, 1 - warmth}, shade);
}

static dvec3 normal_at(dvec2 at)
{
    double here = height_at(at), right = height_at(add2(at, (dvec2){PIXEL, 0})),
           below = height_at(add2(at, (dvec2){0, PIXEL}));
    return scale(add(unit((dvec3){here - right, below - here, PIXEL}), (dvec3){1, 1, 1}), 0.5);
}

static bytes draw(dvec3 (*value_at)(dvec2))
{
    bytes rgb = {0}, png;
    for (int y = 0; y < PIXELS; y++)
        for (int x = 0; x < PIXELS; x++) {
            dvec3 value = scale(value_at((dvec2){x * PIXEL, y * PIXEL}), 255);
            const uint8_t pixel[] = {(uint8_t)lrint(value.x), (uint8_t)lrint(value.y),
                                     (uint8_t)lrint(value.z)};
            if (!bytes_append(&rgb, pixel, sizeof pixel)) abort();
        }
    error err;
    if (png_encode_rgb(rgb.items, PIXELS, PIXELS, &png, &err) != STATUS_OK) abort();
    array_free(&rgb);
    return png;
}

bytes flagstones_color(void) { return draw(color_at); }
bytes flagstones_normals(void) { return draw(normal_at); }
