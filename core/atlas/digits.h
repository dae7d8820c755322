/* Rounding to a few decimal digits. */
#pragma once
#include <math.h>

/* Moves the point of x, which is positive and finite, until it is from `least` to under ten times that, and
 * rounds it there. The result is the very double that reading those digits back gives. */
static inline double round_digits(double x, double least, double (*to_whole)(double))
{
    double power = 1;
    if (x < least) {
        while (x * power < least) power *= 10;
        return to_whole(x * power) / power;
    }
    while (x / power >= 10 * least) power *= 10;
    return to_whole(x / power) * power;
}

/* To a nearby whole number. The step is not at a half, where the scales that people type would sit on it. */
static inline double round_off_centre(double x) { return floor(x + 0.5137); }

/* To three decimal digits, so that a scale of 0.1 or 25 stays what it is. */
static inline double round_length(double x) { return round_digits(x, 100, round_off_centre); }
