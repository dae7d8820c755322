/* Rounding to a few decimal digits. */
#pragma once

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
