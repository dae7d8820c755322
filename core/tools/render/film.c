#include "core/tools/render/film.h"

#include "core/io/image/srgb.h"

#include <string.h>

#define MIDDLE_GREY 0.2
#define SHADOW_FLOOR                                                                                         \
    0.1 /* of the mean: darker pixels count as this, or deep shadows would burn the rest out */

/* The curve is a table, indexed by a float's exponent and first bits: less than one sRGB step each. */
#define BLACK 0x1p-14f
#define WHITE 0x1p5f
enum { FRACTION_BITS = 7, CURVE_STEPS = (14 + 5) << FRACTION_BITS };

static uint32_t leading_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> (23 - FRACTION_BITS);
}

static double luminance(vec3 c) { return 0.2126 * c.x + 0.7152 * c.y + 0.0722 * c.z; }

/* The geometric mean, as in Reinhard and others 2002. */
double film_exposure(const page *picture)
{
    const vec3 *end = picture->texels + (size_t)picture->width * (size_t)picture->height;
    double sum = 0, logs = 0, lit = 0;
    for (const vec3 *p = picture->texels; p < end; p++) sum += luminance(*p), lit += luminance(*p) > 0;
    if (!(sum > 0)) return 1;
    for (const vec3 *p = picture->texels; p < end; p++)
        if (luminance(*p) > 0) logs += log(maxd(luminance(*p), SHADOW_FLOOR * sum / lit));
    return MIDDLE_GREY / exp(logs / lit);
}

typedef struct {
    const page *picture;
    float exposure;
    uint8_t *rgb, curve[CURVE_STEPS + 1];
} darkroom;

static uint8_t tone(const darkroom *d, float nits)
{
    return d->curve[leading_bits(minf(maxf(nits * d->exposure, BLACK), WHITE)) - leading_bits(BLACK)];
}

static status develop_row(void *context, size_t y, int worker, error *err)
{
    (void)worker, (void)err;
    const darkroom *d = context;
    for (size_t width = (size_t)d->picture->width, i = y * width; i < (y + 1) * width; i++) {
        vec3 c = d->picture->texels[i];
        d->rgb[3 * i] = tone(d, c.x), d->rgb[3 * i + 1] = tone(d, c.y), d->rgb[3 * i + 2] = tone(d, c.z);
    }
    return STATUS_OK;
}

status film_develop(const page *picture, double exposure, pool *threads, uint8_t *rgb, error *err)
{
    darkroom d = {picture, (float)exposure, NULL, {0}};
    d.rgb = rgb;
    for (int i = 0; i <= CURVE_STEPS; i++) {
        double exposed =
            ldexp(BLACK * (1 + ldexp(i % (1 << FRACTION_BITS), -FRACTION_BITS)), i >> FRACTION_BITS);
        d.curve[i] = srgb_from_linear((float)(exposed / sqrt(1 + exposed * exposed)));
    }
    return pool_for(threads, (size_t)picture->height, develop_row, &d, err);
}
