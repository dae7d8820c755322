/* Evenly spread numbers and directions. They follow from a seed alone, never from a thread's past. */
#pragma once
#include "core/base/scramble.h"
#include "core/base/vec.h"

#include <stdbool.h>

/* Points of the unit square or line, as 32-bit fractions. Any run of them is spread evenly: the steps are the
 * reciprocal powers of the plastic number, for x and y, and the square root of 2 less 1, for z. */
typedef struct {
    uint32_t x, y, z;
} sequence;

static inline sequence sequence_from(uint64_t seed)
{
    uint64_t bits = scramble(seed + 1);
    return (sequence){(uint32_t)bits, (uint32_t)(bits >> 32), (uint32_t)scramble(bits)};
}

static inline void sequence_skip(sequence *s, uint32_t steps)
{
    s->x += steps * 0xC13FA9A9u, s->y += steps * 0x91E10DA5u, s->z += steps * 0x6A09E667u;
}

static inline dvec3 sequence_next(sequence *s)
{
    sequence_skip(s, 1);
    return scale((dvec3){s->x, s->y, s->z}, 0x1p-32);
}

/* The middle of one of side × side parts of the unit square. */
static inline dvec2 stratum(int index, int side)
{
    int row = index / side, column = index % side;
    return (dvec2){(column + 0.5) / side, (row + 0.5) / side};
}

/* Takes the unit square to the directions about z, in proportion to their cosine, so that small squares stay
 * compact: Shirley and Chiu's concentric map (1997) onto a disc, which is then raised to a dome. */
static inline dvec3 dome_point(dvec2 square)
{
    double a = 2 * square.x - 1, b = 2 * square.y - 1;
    bool wide = fabs(a) > fabs(b);
    double radius = wide ? a : b, angle = radius != 0 ? PI / 4 * (wide ? b : a) / radius : 0,
           t = angle * angle;
    /* Within 45 degrees these few terms of the series are right to a part in a million. */
    double along = radius * (1 - t * (1.0 / 2 - t * (1.0 / 24 - t * (1.0 / 720 - t * (1.0 / 40320))))),
           aside = radius * angle * (1 - t * (1.0 / 6 - t * (1.0 / 120 - t * (1.0 / 5040))));
    return (dvec3){wide ? along : aside, wide ? aside : along, sqrt(1 - radius * radius)};
}

/* The same, evenly over the hemisphere. */
static inline dvec3 hemisphere_point(dvec2 square)
{
    dvec3 p = dome_point(square);
    double widened = sqrt(1 + p.z * p.z);
    return (dvec3){p.x * widened, p.y * widened, p.z * p.z};
}

/* Folds the unit square evenly onto a triangle, whose points are as in a ray_hit. */
static inline dvec2 triangle_point(dvec2 square)
{
    return square.x + square.y > 1 ? (dvec2){1 - square.x, 1 - square.y} : square;
}

/* Axes about a normal, which is z. */
static inline affine frame_about(dvec3 normal)
{
    dvec3 x = perpendicular(normal);
    return (affine){x, cross(normal, x), normal, {0, 0, 0}};
}

/* The next of a run of directions about a frame's z, in proportion to their cosine. */
static inline dvec3 direction_in_dome(sequence *s, const affine *frame)
{
    dvec3 u = sequence_next(s);
    return unit(affine_vector(frame, dome_point((dvec2){u.x, u.y})));
}

/* The next of a run of directions that spread evenly over a cone. A cosine of -1 makes it the sphere. */
static inline dvec3 direction_within(sequence *s, dvec3 axis, double least_cosine)
{
    dvec3 u = sequence_next(s), on_disc = dome_point((dvec2){u.x, u.y});
    double along = least_cosine + (1 - least_cosine) * on_disc.z * on_disc.z;
    dvec3 aside = scale(unit((dvec3){on_disc.x, on_disc.y, 0}), sqrt(maxd(1 - along * along, 0)));
    affine frame = frame_about(axis);
    return unit(affine_vector(&frame, (dvec3){aside.x, aside.y, along}));
}

/* Light of any colour counts alike when effort is shared out. */
static inline double brightness(dvec3 color) { return (color.x + color.y + color.z) * (1.0 / 3); }
static inline float brightnessf(vec3 color) { return (color.x + color.y + color.z) * (1.0f / 3); }
