#include "core/io/image/levels.h"

#include <float.h>
#include <stdint.h>
#include <string.h>

/* A page this bright has ten stops of full precision below its peak, and is left unscaled. */
#define DIM_LUX 0x1p-4

#define BANDS 64 /* that are searched for the peak side by side */

typedef struct {
    const page *page;
    float peaks[BANDS];
} peak_search;

static status find_peak(void *context, size_t band, int worker, error *err)
{
    (void)worker;
    peak_search *s = context;
    size_t count = (size_t)s->page->width * (size_t)s->page->height;
    float peak = 0, zero_if_finite = 0;
    for (size_t i = count * band / BANDS; i < count * (band + 1) / BANDS; i++) {
        vec3 t = s->page->texels[i];
        peak = maxf(peak, maxf(fabsf(t.x), maxf(fabsf(t.y), fabsf(t.z))));
        zero_if_finite += t.x * 0 + t.y * 0 + t.z * 0;
    }
    s->peaks[band] = peak;
    if (zero_if_finite == 0) return STATUS_OK;
    return FAIL(err, STATUS_BAD_SCENE, "a light is too bright: its surfaces get over %.0e lux", FLT_MAX);
}

status page_choose_intensity(const page *p, float most, pool *threads, double *intensity, error *err)
{
    peak_search s = {.page = p};
    TRY(pool_for(threads, BANDS, find_peak, &s, err));
    float peak = 0;
    for (int i = 0; i < BANDS; i++) peak = maxf(peak, s.peaks[i]);

    *intensity = 1;
    while (peak > most * *intensity) *intensity *= 2;
    if (peak > 0 && peak < DIM_LUX)
        while (*intensity > maxf(peak, FLT_MIN)) *intensity /= 2;
    return STATUS_OK;
}

/* Positive floats are in the same order as their bits. */
static uint32_t brightness_bits(vec3 texel)
{
    float brightest = maxf(maxf(texel.x, maxf(texel.y, texel.z)), 0);
    uint32_t bits;
    memcpy(&bits, &brightest, sizeof bits);
    return bits;
}

/* Selects by radix, a digit at a time from the top. */
double page_level(const page *p, double share)
{
    enum { DIGIT_BITS = 11, LAST_DIGIT = (1 << DIGIT_BITS) - 1 };
    size_t count = (size_t)p->width * (size_t)p->height, above = 0;
    uint32_t found = 0, known = 0;
    for (int shift = 2 * DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        size_t histogram[LAST_DIGIT + 1] = {0}, lit = 0;
        for (size_t i = 0; i < count; i++) {
            uint32_t bits = brightness_bits(p->texels[i]);
            if (bits > 0 && (bits & known) == found) histogram[bits >> shift & LAST_DIGIT]++, lit++;
        }
        if (lit == 0) return 1;
        if (!known) above = (size_t)((double)lit * share);
        uint32_t digit = LAST_DIGIT;
        for (; digit > 0 && histogram[digit] <= above; digit--) above -= histogram[digit];
        found |= digit << shift;
        known |= (uint32_t)LAST_DIGIT << shift;
    }
    float level;
    memcpy(&level, &found, sizeof level);
    return level;
}
