#include "core/base/trig.h"

#include "core/base/vec.h"

#include <stdbool.h>

double cosine(double angle)
{
    double x = angle - 2 * PI * floor(angle / (2 * PI) + 0.5), sum = 1;
    /* Taylor's series, innermost term first. With |x| <= pi, what follows x^30 is below rounding. */
    for (int n = 30; n > 0; n -= 2) sum = 1 - sum * x * x / (n * (n - 1));
    return sum;
}

double sine(double angle) { return cosine(angle - PI / 2); }

double arctangent(double y, double x)
{
    double low = mind(fabs(x), fabs(y)), high = maxd(fabs(x), fabs(y));
    if (high == 0) return 0;
    /* Measured from the nearer of 0 and 45 degrees, the tangent is under 0.42, and what follows t^21 in its
     * series is under 1e-10. */
    bool steep = low > 0.4142 * high;
    double t = steep ? (low - high) / (low + high) : low / high, sum = 0;
#pragma GCC unroll 11
    for (int n = 21; n > 0; n -= 2) sum = 1.0 / n - t * t * sum;
    double angle = t * sum + (steep ? PI / 4 : 0);
    if (fabs(y) > fabs(x)) angle = PI / 2 - angle;
    return copysign(x < 0 ? PI - angle : angle, y);
}
