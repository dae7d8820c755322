/* One-sided copies of double-sided materials, for the triangles whose backs are written as triangles too. */
#pragma once
#include "core/io/gltf/output.h"

/* Zeroed but for `out`, it has made none. */
typedef struct {
    output *out;
    uint32_t *copies;   /* two for each of the document's materials: 1 + the copy's number, or 0 */
    uint32_t invisible; /* likewise, for a material that draws nothing */
} one_sided_materials;

/* Gives a primitive of the output such a copy of its material, and of those of its variants. In a variant
 * that is one-sided already, a back is not drawn. */
status primitive_make_one_sided(one_sided_materials *m, json_t *primitive, bool is_back, error *err);

/* Adds a plain copy of one of the output's materials, animated as that is. *known becomes 1 + its number. */
status material_duplicate(output *out, size_t original, uint32_t *known, error *err);
