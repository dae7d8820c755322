#include "core/tools/render/tone_map.h"

#include "core/io/image/srgb.h"

#include <string.h>

#define MIDDLE_GREY 0.2
/* Of the mean. Darker pixels count as this, or deep shadows would overexpose the rest. */
#define SHADOW_FLOOR 0.1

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
double tone_map_exposure(const page *picture)
{
    const vec3 *end = picture->texels + (size_t)picture->width * (size_t)picture->height;
    double sum = 0, logs = 0, lit = 0;
    for (const vec3 *p = picture->texels; p < end; p++) sum += luminance(*p), lit += luminance(*p) > 0;
    if (!(sum > 0)) return 0;
    for (const vec3 *p = picture->texels; p < end; p++)
        if (luminance(*p) > 0) logs += log(maxd(luminance(*p), SHADOW_FLOOR * sum / lit));
    return MIDDLE_GREY / exp(logs / lit);
}

typedef struct {
    const page *picture;
    float exposure;
    uint8_t *rgb, curve[CURVE_STEPS + 1];
} tone_mapper;

static uint8_t tone(const tone_mapper *m, float nits)
{
    return m->curve[leading_bits(minf(maxf(nits * m->exposure, BLACK), WHITE)) - leading_bits(BLACK)];
}

static status map_row(void *context, size_t y, int worker, error *err)
{
    (void)worker, (void)err;
    const tone_mapper *m = context;
    for (size_t width = (size_t)m->picture->width, i = y * width; i < (y + 1) * width; i++) {
        vec3 c = m->picture->texels[i];
        m->rgb[3 * i] = tone(m, c.x), m->rgb[3 * i + 1] = tone(m, c.y), m->rgb[3 * i + 2] = tone(m, c.z);
    }
    return STATUS_OK;
}

status tone_map_apply(const page *picture, double exposure, pool *threads, uint8_t *rgb, error *err)
{
    tone_mapper m = {picture, (float)exposure, NULL, {0}};
    m.rgb = rgb;
    for (int i = 0; i <= CURVE_STEPS; i++) {
        double exposed =
            ldexp(BLACK * (1 + ldexp(i % (1 << FRACTION_BITS), -FRACTION_BITS)), i >> FRACTION_BITS);
        m.curve[i] = srgb_from_linear((float)(exposed / sqrt(1 + exposed * exposed)));
    }
    return pool_for(threads, (size_t)picture->height, map_row, &m, err);
}

static uint8_t plain_byte(float value) { return (uint8_t)rint(255 * clampd(value, 0, 1)); }

void tone_map_plainly(const page *picture, uint8_t *rgb)
{
    for (size_t i = 0; i < (size_t)picture->width * (size_t)picture->height; i++) {
        vec3 c = picture->texels[i];
        rgb[3 * i] = plain_byte(c.x), rgb[3 * i + 1] = plain_byte(c.y), rgb[3 * i + 2] = plain_byte(c.z);
    }
}
