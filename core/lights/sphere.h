/* What a uniformly bright sphere or disc gives a surface when only the horizon is in the way. */
#pragma once
#include "core/base/lanes.h"
#include "core/base/vec.h"

/* The angle of (x, y), to within a float's rounding: Abramowitz and Stegun, 4.4.49. */
INLINE vf vf_angle(vf x, vf y)
{
    vf across = vf_abs(x), up = vf_abs(y);
    vf t = vf_min(across, up) / vf_max(vf_max(across, up), vf_splat(1e-30f)), s = t * t;
    vf angle = ((0.0028662257f * s - 0.0161657367f) * s + 0.0429096138f) * s - 0.0752896400f;
    angle = ((((angle * s + 0.1065626393f) * s - 0.1420889944f) * s + 0.1999355085f) * s - 0.3333314528f) * s;
    angle = t + t * angle;
    angle = vf_select(up > across, (float)(PI / 2) - angle, angle);
    angle = vf_select(x < 0, (float)PI - angle, angle);
    return vf_select(y < 0, -angle, angle);
}

/* What takes the place of the cosine towards the light's centre. `sine` is that of the light's angular
 * radius, above 0 and at most 1. The two differ only where the horizon cuts the light. */
INLINE vf sphere_cosine(vf cosine, vf sine)
{
    vi cut = vf_abs(cosine) < sine;
    vf whole = vf_max(cosine, vf_splat(0));
    if (!vi_bits(cut)) return whole;

    /* Lambert's formula, around the arc of the rim that is above the horizon and back along the chord. */
    vf squared = sine * sine, depth = vf_sqrt(vf_max(1 - squared, vf_splat(1e-12f)));
    vf half_chord = vf_sqrt(vf_max(squared - cosine * cosine, vf_splat(0))), t = half_chord / depth;
    vf chord = vf_angle(depth, half_chord) - half_chord * depth;
    /* For a small light that difference is all rounding, and its series is not. */
    chord = vf_select(sine < 0.1f, t * (squared - t * t * (1.0f / 3 - t * t / 5)), chord);
    vf sum = cosine * vf_angle(-depth * cosine, half_chord) + chord / vf_max(squared, vf_splat(1e-30f));
    return vf_select(cut, vf_max(sum * (float)(1 / PI), vf_splat(0)), whole);
}
