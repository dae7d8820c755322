/* Reading masks, eight points at a time. */
#pragma once
#include "core/light/coverage.h"
#include "core/light/patch.h"
#include "core/mask/mask.h"

/* Whether a surface of this nearness would show in any of the pixels. */
bool mask_shows_portable(const mask *m, pixel_rect r, float nearness);
bool mask_shows_avx2(const mask *m, pixel_rect r, float nearness);

/* Fills in `front` and `back`. */
void mask_find_blocks_portable(mask *m);
void mask_find_blocks_avx2(mask *m);

/* Multiplies each of `shares` by how much light the mask lets through to one of a surface's samples. */
void mask_dim_portable(const mask *m, const surface *s, const sample *at, int count, vf *shares);
void mask_dim_avx2(const mask *m, const surface *s, const sample *at, int count, vf *shares);

/* A piece's specks as one start beam sees them. */
typedef struct {
    const mask *mask;
    const scene_light *light;
    affine to_beam, normals_to_beam;
    float caster_error; /* metres: how far the piece, as the mask has it, may be from its specks */
} speck_view;

/* For each of `count` packs: irradiance for a unit of the light's intensity, times area. */
void specks_light_portable(const speck_view *v, const speck_pack *packs, size_t count, vf *out);
void specks_light_avx2(const speck_view *v, const speck_pack *packs, size_t count, vf *out);
