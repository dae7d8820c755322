#include "core/base/trig.h"

#include "core/base/vec.h"

double cosine(double angle)
{
    double x = angle - 2 * PI * floor(angle / (2 * PI) + 0.5), sum = 1;
    /* Taylor's series, innermost term first. With |x| <= pi, what follows x^30 is below rounding. */
    for (int n = 30; n > 0; n -= 2) sum = 1 - sum * x * x / (n * (n - 1));
    return sum;
}

double sine(double angle) { return cosine(angle - PI / 2); }
