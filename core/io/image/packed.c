#include "core/io/image/packed.h"

#include "core/io/image/levels.h"
#include "core/io/image/png.h"

#define RGBM_RANGE 64 /* what a texel of all ones stands for */

/* A few texels beside a lamp are clipped rather than let the median fall further below white than this, where
 * it is still within 2%. None is clipped that an sRGB page would keep. */
#define RGBM_HEADROOM 0x1p14

/* An engine may filter before it decodes. Between texels whose alphas differ by an eighth, that is under 1%
 * too bright, so alpha starts at 8 and rises by eighths. */
#define ALPHA_STEP 8

/* The brightest channel is kept near this code, where it is within 1%. More would only store noise. */
#define USUAL_CODE 112

static float largest(vec3 v) { return maxf(v.x, maxf(v.y, v.z)); }
static uint8_t nearest_code(float value) { return (uint8_t)(int)(minf(maxf(value, 0), 255) + 0.5f); }

static void put(uint8_t *rgba, size_t texel, vec3 rgb, uint8_t alpha)
{
    uint8_t *to = rgba + 4 * texel;
    to[0] = nearest_code(rgb.x), to[1] = nearest_code(rgb.y), to[2] = nearest_code(rgb.z), to[3] = alpha;
}

/* Frees `rgba`, which is NULL if memory ran out. */
static status finish(const page *p, uint8_t *rgba, bytes *out, error *err)
{
    *out = (bytes){0};
    status st = rgba ? png_encode_packed(rgba, p->width, p->height, out, err) : FAIL_MEMORY(err);
    free(rgba);
    return st;
}

static double rgbm_white(const page *p)
{
    double peak = page_level(p, 0), most = page_level(p, 0.5) * RGBM_HEADROOM;
    return peak <= most ? peak : mind(peak, maxd(most, png_white(p)));
}

status packed_encode_rgbm(const page *p, bytes *out, double *intensity, error *err)
{
    uint8_t alpha_above[256];
    for (int wanted = 0, alpha = ALPHA_STEP; wanted < 256; wanted++) {
        if (wanted >= alpha) alpha = mini(alpha + alpha / ALPHA_STEP, 255);
        alpha_above[wanted] = (uint8_t)alpha;
    }
    double white = rgbm_white(p);
    *intensity = white / RGBM_RANGE;
    float gain = (float)(255 * 255 / sqrt(white));

    uint8_t *rgba = allocate(uint8_t, 4 * page_texels(p));
    for (size_t i = 0; rgba && i < page_texels(p); i++) {
        vec3 lux = p->texels[i], codes = scalef((vec3){sqrtf(lux.x), sqrtf(lux.y), sqrtf(lux.z)}, gain);
        uint8_t alpha = alpha_above[(int)minf(largest(codes) * (1.0f / USUAL_CODE), 255)];
        put(rgba, i, scalef(codes, 1.0f / alpha), alpha);
    }
    return finish(p, rgba, out, err);
}

status packed_encode_vector(const page *p, bytes *out, error *err)
{
    uint8_t *rgba = allocate(uint8_t, 4 * page_texels(p));
    for (size_t i = 0; rgba && i < page_texels(p); i++) {
        vec3 d = p->texels[i];
        float longest = 128 * largest(mostf(d, scalef(d, -1)));
        int alpha = 255;
        while (alpha > 1 && longest * (float)alpha > 127 * 255) alpha -= 1 + alpha / ALPHA_STEP;
        put(rgba, i, addf(scalef(d, 128 * (float)alpha / 255), (vec3){128, 128, 128}), (uint8_t)alpha);
    }
    return finish(p, rgba, out, err);
}

status packed_encode_linear(const page *p, const page *alpha, bytes *out, error *err)
{
    uint8_t *rgba = allocate(uint8_t, 4 * page_texels(p));
    for (size_t i = 0; rgba && i < page_texels(p); i++) {
        float fourth = !alpha ? 1 : alpha->texels ? alpha->texels[i].x : 0;
        put(rgba, i, scalef(p->texels[i], 255), nearest_code(255 * fourth));
    }
    return finish(p, rgba, out, err);
}
