/* Points of a light with a size, to which shadow rays are cast. */
#pragma once
#include "core/lights/light.h"

/* A light as one point sees it. */
typedef struct {
    const light_source *light;
    dvec3 way;           /* to its middle */
    dvec3 across, along; /* from there to its rim */
    double sine;         /* a round light's: of its angular radius */
    /* A panel's points crowd about the one that is nearest, since more light comes from there. */
    dvec2 foot, spread; /* in units of `across` and `along` */
} light_view;

light_view light_view_from(const light_source *l, dvec3 from);

/* In metres, or for a distant light in radians: how wide it looks across its narrowest. */
double light_view_width(const light_view *v);

typedef struct {
    dvec3 way;     /* for a distant light only the direction has a meaning */
    double weight; /* in proportion to the solid angle that it stands for */
} light_sample;

/* Takes the unit square to the light. From inside a sphere, all of it goes to the centre. */
light_sample light_view_sample(const light_view *v, dvec2 square);

/* One of `count` points that spread evenly over the unit square, for any shift in it: a golden lattice. */
static inline dvec2 lattice_point(int number, int count, dvec2 shift)
{
    double turns = number * 0.6180339887498949 + shift.y;
    return (dvec2){(number + shift.x) / count, turns - (int)turns};
}

#define LATTICE_CENTRED ((dvec2){0.5, 0.5})

/* The way to the point of it that is furthest along `up`. */
dvec3 light_view_top(const light_view *v, dvec3 up);
