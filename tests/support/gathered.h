/* What the tests of bounces, glow and the sky share. */
#pragma once
#include "tests/support/picture.h"
#include "tests/support/probe.h"
#include "tests/support/test.h"

#define TEXEL 0.05
#define COARSE ((probe_options){.texel_size = TEXEL})
#define DIRECT ((probe_options){.texel_size = TEXEL, .bounces = GIVEN(0)})
#define expect_within(value, wanted, share) expect_near(value, wanted, (share) * (wanted))

/* Bounds, as shares of the right value. They are for a cluster's noise before smoothing. */
#define NOISE_LOW 0.1
#define NOISE_MEDIUM 0.05
#define NOISE_HIGH 0.015
#define NOISE_SKY (0.6 * NOISE_MEDIUM)
/* of that noise: what is left in a mean of three clusters, the least to ask of smoothing */
#define SMOOTHED 0.6
#define EVEN 0.01     /* where all rays find the same there is no noise, so it is as for direct light */
#define ROUNDING 1e-3 /* a half float's step */

static inline void paint_glowing(model *m, double albedo, double nits)
{
    json_t *doc = model_json(m);
    model_paint(m, XYZ(albedo, albedo, albedo));
    json_t *materials = json_object_get(doc, "materials");
    json_t *glow = json_pack("{s[iii] s{s{sf}}}", "emissiveFactor", 1, 1, 1, "extensions",
                             "KHR_materials_emissive_strength", "emissiveStrength", nits);
    assert_int_equal(json_object_update_new(json_array_get(materials, json_array_size(materials) - 1), glow),
                     0);
}

static inline int start_object(model *m) { return model_place(m, model_mesh(m), (pose){0}); }

/* Facing down, at height y, between two corners in x and z. */
static inline void add_ceiling(model *m, double y, dvec2 low, dvec2 high)
{
    model_quad(m, XYZ(low.x, y, low.y), XYZ(high.x, y, low.y), XYZ(high.x, y, high.y), XYZ(low.x, y, high.y));
}

/* A square ceiling about the y axis, with a square hole. */
static inline void add_holed_ceiling(model *m, double y, double half, double hole)
{
    add_ceiling(m, y, (dvec2){-half, -half}, (dvec2){half, -hole});
    add_ceiling(m, y, (dvec2){-half, hole}, (dvec2){half, half});
    add_ceiling(m, y, (dvec2){-half, -hole}, (dvec2){-hole, hole});
    add_ceiling(m, y, (dvec2){hole, -hole}, (dvec2){half, hole});
}

/* The lux on a floor at (x, z) from a square of 1 nit about the y axis, by the parallel-plate form factor. */
static inline double under_square(double half, double height, double x, double z)
{
    double sum = 0;
    for (int i = -1; i <= 1; i += 2)
        for (int k = -1; k <= 1; k += 2) {
            double a = half + i * x, b = half + k * z, p = hypot(a, height), q = hypot(b, height);
            sum += (a / p * atan(b / p) + b / q * atan(a / q)) / 2;
        }
    return sum;
}

/* On a floor, the first half of the texture lies at x < 0. */
static inline void add_halved_texture(model *m, rgba8 first, rgba8 second)
{
    rgba8 pixels[32];
    for (size_t i = 0; i < COUNT_OF(pixels); i++) pixels[i] = i < COUNT_OF(pixels) / 2 ? first : second;
    model_texture(m, picture_png((bitmap){COUNT_OF(pixels), 1, pixels}));
}

static inline size_t warning_count(const probe *p, const char *code)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(p->warnings); i++)
        count +=
            strcmp(json_string_value(json_object_get(json_array_get(p->warnings, i), "code")), code) == 0;
    return count;
}
