/* A finished bake, read back from its files as a renderer would, and shown on a screen. */
#pragma once
#include "core/io/gltf/gltf.h"
#include "core/io/image/page.h"
#include "core/tools/render/screen.h"

/* How one primitive of one instance is lit. */
typedef struct {
    const page *page;     /* NULL unless it has a lightmap */
    dvec2 scale, offset;  /* to texels */
    const float *corners; /* coordinates in the lightmap, or else lux; NULL if it is unlit */
} baked_surface;

typedef struct {
    ARRAY(page) pages;
    ARRAY(baked_surface) surfaces;
    size_t *first_surface;  /* for each instance; its primitives' follow in order */
    ARRAY(float *) corners; /* what the surfaces point to */
} baked_light;

/* `folder` reads the files that the manifest names. Whether or not it fails, the caller frees *out. */
status baked_load(const gltf *doc, const scene *s, const json_t *manifest, const gltf_source *folder,
                  baked_light *out, error *err);
void baked_free(baked_light *b);

typedef struct {
    dvec3 lux;
    dvec3 least, most; /* of the texels that were blended, channel by channel */
    dvec3 texel;       /* x, y and the page's number; or zeros, for light at vertices */
} baked_reading;

/* At a point of a triangle, given as in a ray_hit. */
baked_reading baked_read(const baked_light *b, const scene *s, uint32_t instance, uint32_t triangle,
                         dvec2 at);

/* The screen is this many times as wide and as high as the picture, to smooth edges. */
#define BAKED_OVERSAMPLING 2

/* Fills the picture, in nits. */
status baked_show(const baked_light *b, const screen *s, pool *threads, page *picture, error *err);
