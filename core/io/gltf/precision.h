/* How each accessor of a mesh is used, and how coarsely it may be stored with no change that can be seen. */
#pragma once
#include "core/io/gltf/document.h"

typedef enum { USE_OTHER, USE_VERTICES, USE_TRIANGLES, USE_OTHER_INDICES } accessor_use;

typedef enum {
    ROUND_NOT,
    ROUND_TO_STEPS,     /* floats, to multiples of 2^exponent */
    ROUND_TO_DIRECTION, /* unit vectors, to signed bytes */
} rounding_kind;

typedef struct {
    accessor_use use;
    rounding_kind rounding;
    int exponent;
} accessor_precision;

/* Fills in one for each accessor, which starts zeroed. The document and the surfaces are those that
 * gltf_write made of the scene and its atlas. False if memory runs out. */
bool precision_choose(const gltf *doc, const scene *s, const atlas *a, const gltf_surfaces *surfaces,
                      accessor_precision *out);
