/* On a smooth-shaded mesh, light stops short at the first face that turns away from it, although that face's
 * normals still turn towards it. This adds the light that the rounded surface would have had there. */
#pragma once
#include "core/atlas/texel_map.h"

/* Marks what it changes as TEXEL_CHANGED. */
status terminator_soften(const texel_map *s, pool *threads, page *pages, error *err);
