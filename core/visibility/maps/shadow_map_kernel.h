/* Reading shadow maps, eight points at a time. */
#pragma once
#include "core/atlas/patch.h"
#include "core/film/coverage.h"
#include "core/visibility/maps/shadow_map.h"

/* Whether a surface of this inverse depth would show in any of the pixels. */
bool shadow_map_shows_portable(const shadow_map *m, pixel_rect r, float inverse_depth);
bool shadow_map_shows_avx2(const shadow_map *m, pixel_rect r, float inverse_depth);

/* Fills in `front` and `back`. */
void shadow_map_find_blocks_portable(shadow_map *m);
void shadow_map_find_blocks_avx2(shadow_map *m);

/* Multiplies each of `shares` by how much light the shadow map lets through to one of a surface's samples. */
void shadow_map_dim_portable(const shadow_map *m, const surface *s, const sample *at, int count, vf *shares);
void shadow_map_dim_avx2(const shadow_map *m, const surface *s, const sample *at, int count, vf *shares);

/* A cluster's shading points as one start beam sees them. */
typedef struct {
    const shadow_map *shadow_map;
    const scene_light *light;
    affine to_beam, normals_to_beam;
    float caster_error; /* metres: how far the cluster, as the shadow map has it, may be from its shading
                           points */
} shading_point_view;

/* For each of `count` packs: irradiance for a unit of the light's intensity, times area. */
void shading_points_light_portable(const shading_point_view *v, const shading_point_pack *packs, size_t count,
                                   vf *out);
void shading_points_light_avx2(const shading_point_view *v, const shading_point_pack *packs, size_t count,
                               vf *out);
