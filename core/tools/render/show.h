/* A finished bake on a screen: as an engine would show it, or one layer by itself. */
#pragma once
#include "core/tools/render/baked.h"
#include "core/tools/render/mixed.h"
#include "core/tools/render/normal_maps.h"
#include "core/tools/render/screen.h"

/* The screen is this many times as wide and as high as the picture, to smooth edges. */
#define SHOW_OVERSAMPLING 2

/* Zeroed, it is empty, and so is each layer that is not shown. */
typedef struct {
    baked_kind kind; /* of the layer that is shown alone; or BAKED_KINDS */
    baked_light lux, direction, ao, masks[MASK_CHANNELS];
    normal_maps normals;
    mixed_lights mixed; /* the caller's to place, for each pose of the scene, unless a layer is alone */
} shown_bake;

/* `layer` and `group` are the user's names, or NULL for all. Whether or not it fails, the caller frees *out.
 */
status show_load(const baked_source *from, const char *layer, const char *group, shown_bake *out, error *err);
void show_free(shown_bake *b);

/* If not, the picture has values from 0 to 1. */
static inline bool show_is_in_nits(const shown_bake *b)
{
    return b->kind == BAKED_KINDS || b->kind == BAKED_IRRADIANCE;
}

status show_draw(const shown_bake *b, const screen *s, pool *threads, page *picture, error *err);
