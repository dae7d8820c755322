/* One layer of a finished bake, read back from its files as a renderer would. */
#pragma once
#include "core/io/gltf/gltf.h"
#include "core/io/image/page.h"
#include "core/tools/render/baked_layers.h"

/* How one primitive of one instance is lit. */
typedef struct {
    const page *page;     /* NULL unless it has a lightmap */
    dvec2 scale, offset;  /* to texels */
    const float *corners; /* coordinates in the lightmap, or else values; NULL if it has neither */
} baked_surface;

typedef struct {
    ARRAY(page) pages;
    ARRAY(baked_surface) surfaces;
    size_t *first_surface;  /* for each instance; its primitives' follow in order */
    ARRAY(float *) corners; /* what the surfaces point to */
} baked_light;

/* All borrowed. */
typedef struct {
    const gltf *doc;
    const scene *scene;
    const json_t *manifest;
    const gltf_source *folder; /* reads the files that the manifest names */
} baked_source;

/* A channel of the shadowmask comes as grey. Whether or not it fails, the caller frees *out. */
status baked_load(const baked_source *from, baked_layer layer, baked_light *out, error *err);
void baked_free(baked_light *b); /* Leaves it zeroed. */

static inline bool baked_is_loaded(const baked_light *b) { return b->first_surface != NULL; }

double baked_unit(const json_t *manifest); /* metres in one of the scene's units */

typedef struct {
    bool exists; /* if not, the surface lacks the layer, and the rest is zero */
    dvec3 value;
    dvec3 least, most; /* of the texels that were blended, channel by channel */
    dvec3 texel;       /* x, y and the page's number; or zeros, for light at vertices */
} baked_reading;

/* At a point of a triangle, given as in a ray_hit. */
baked_reading baked_read(const baked_light *b, const scene *s, uint32_t instance, uint32_t triangle,
                         dvec2 at);
dvec3 baked_value(const baked_light *b, const scene *s, uint32_t instance, uint32_t triangle,
                  dvec2 at); /* alone */
