#include "core/io/image/photometric_web.h"

#include "core/base/trig.h"

#define DEGREE (PI / 180)

/* A quarter of a degree by one degree. A round beam has one column, and so can afford finer rows. */
enum { ROWS = 720, COLUMNS = 360, ROUND_ROWS = 2880 };

static bool spans(const web_angles *a, double degrees)
{
    const double as_printed = 0.01;
    return fabs(web_angles_last(a) - a->degrees[0] - degrees) <= as_printed;
}

bool web_angles_close(const web_angles *horizontal)
{
    double spanned = web_angles_last(horizontal) - horizontal->degrees[0];
    return horizontal->count == 1 || spans(horizontal, 90) || spans(horizontal, 180) ||
           spans(horizontal, 360) || (spanned > 180 && spanned < 360);
}

/* Two measured angles, and the weight of each. Both weights are 0 where nothing was measured. */
typedef struct {
    size_t index[2];
    double weight[2];
} web_taps;

static web_taps between(size_t first, size_t second, double along)
{
    return (web_taps){{first, second}, {1 - along, along}};
}

static web_taps taps_within(const web_angles *a, double degrees)
{
    if (degrees < a->degrees[0] || degrees > web_angles_last(a)) return (web_taps){0};
    size_t low = 0, high = a->count - 1;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(a->degrees[middle] <= degrees ? &low : &high) = middle;
    }
    double gap = a->degrees[high] - a->degrees[low];
    return between(low, high, gap > 0 ? (degrees - a->degrees[low]) / gap : 0);
}

/* Some laboratories measure in the middle of each zone, and so stop short of the poles. */
static web_taps taps_down(const web_angles *a, double degrees)
{
    const double *first = a->degrees, *last = a->degrees + a->count - 1;
    if (*first < 90 && *first <= first[1] - *first) degrees = maxd(degrees, *first);
    if (*last > 90 && 180 - *last <= *last - last[-1]) degrees = mind(degrees, *last);
    return taps_within(a, degrees);
}

static web_taps taps_around(const web_angles *a, double degrees)
{
    double first = a->degrees[0], spanned = web_angles_last(a) - first, turned = degrees - first;
    turned -= 360 * floor(turned / 360);
    if (spans(a, 90) || spans(a, 180)) {
        turned = mind(turned, 360 - turned);
        if (spans(a, 90)) turned = mind(turned, 180 - turned);
    } else if (turned > spanned) {
        return between(a->count - 1, 0, (turned - spanned) / (360 - spanned));
    }
    return taps_within(a, mind(first + turned, web_angles_last(a)));
}

/* In types A and B, angles that start at 0 stand for both sides. */
static web_taps taps_aside(const web_angles *a, double radians)
{
    return taps_within(a, (a->degrees[0] == 0 ? fabs(radians) : radians) / DEGREE);
}

static double blend_taps(const photometric_web *web, web_taps horizontal, web_taps vertical)
{
    double sum = 0;
    for (int h = 0; h < 2; h++)
        for (int v = 0; v < 2; v++)
            sum += horizontal.weight[h] * vertical.weight[v] *
                   web->values.items[horizontal.index[h] * web->vertical.count + vertical.index[v]];
    return sum;
}

static double value_along(const photometric_web *web, dvec3 way)
{
    double across = -way.y, ahead = -way.z;
    bool is_a = web->type == WEB_A;
    double horizontal = arctangent(across, is_a ? ahead : length2((dvec2){way.x, ahead}));
    double vertical = arctangent(way.x, is_a ? length2((dvec2){across, ahead}) : ahead);
    return blend_taps(web, taps_aside(&web->horizontal, horizontal), taps_aside(&web->vertical, vertical));
}

static dvec2 on_circle(double degrees) { return (dvec2){cosine(degrees * DEGREE), sine(degrees * DEGREE)}; }

bool web_resample(const photometric_web *web, page *out)
{
    bool is_round = web->horizontal.count == 1, is_polar = is_round || web->type == WEB_C;
    int width = is_round ? 1 : COLUMNS, height = is_round ? ROUND_ROWS : ROWS;
    *out = (page){width, height, allocate(vec3, width * height)};
    if (!out->texels) return false;

    web_taps columns[COLUMNS] = {between(0, 0, 0)};
    dvec2 around[COLUMNS];
    for (int x = 0; !is_round && x < width; x++) {
        double degrees = (x + 0.5) * 360 / width;
        around[x] = on_circle(degrees);
        if (is_polar) columns[x] = taps_around(&web->horizontal, degrees);
    }
    for (int y = 0; y < height; y++) {
        double degrees = (y + 0.5) * 180 / height;
        web_taps row = taps_down(&web->vertical, degrees);
        dvec2 down = on_circle(degrees);
        for (int x = 0; x < width; x++) {
            float value =
                (float)(is_polar
                            ? blend_taps(web, columns[x], row)
                            : value_along(web, (dvec3){down.y * around[x].x, down.y * around[x].y, -down.x}));
            out->texels[y * width + x] = (vec3){value, value, value};
        }
    }
    return true;
}
