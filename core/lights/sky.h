/* The sky: a uniform colour, plus an equirectangular image. The image's suns are taken out of it and become
 * lights, so that their shadows are as sharp as any lamp's. What is left is smooth enough to gather. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/scene_limits.h"
#include "core/io/image/page.h"
#include "core/scene/scene.h"

typedef struct {
    dvec3 uniform; /* nits */
    page map;      /* nits; empty if there is no image */
    double turns;  /* of the map about +y, from 0 to 1 */
    ARRAY(scene_light) suns;
} sky;

/* Reads a .hdr or .exr file into the map and the suns. Its top is +y, its middle +x, and +z is to the right
 * of that, as in three.js. Either way the caller frees the sky. */
status sky_read_image(sky *s, span file, const scene_limits *limits, error *err);

/* Multiplies the map and its suns, and turns them about +y: by 90 degrees from +x to -z. */
void sky_adjust_image(sky *s, double intensity, double degrees);

void sky_free(sky *s); /* Its uniform colour stays. */

static inline bool sky_shines(const sky *s) { return s->map.texels || dot(s->uniform, s->uniform) > 0; }

/* In nits, looking along a unit vector. */
dvec3 sky_radiance(const sky *s, dvec3 direction);
