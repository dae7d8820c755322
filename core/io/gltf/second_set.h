/* Moves lightmap coordinates to TEXCOORD_1, for the engines that read them from no other set. */
#pragma once
#include "core/io/gltf/output.h"

typedef struct {
    json_t *primitive; /* of the output */
    uint32_t set;      /* that they are in, as texcoord_choose chose it */
} misplaced_lightmap;

typedef ARRAY(misplaced_lightmap) misplaced_lightmaps;

/* What was in TEXCOORD_1 goes to TEXCOORD_0 if nothing reads that, since those engines have no third set, or
 * else to where the lightmap was. Morph targets and materials follow. A material is changed in its place if
 * all its primitives ask the same of it, and is otherwise copied. Call it once all meshes are written. */
status second_set_claim(output *out, const misplaced_lightmaps *all, error *err);
