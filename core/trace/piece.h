/* Pieces: runs of a mesh's faces that are fine enough to shatter beams. A tracer can be asked to pass
 * them by and list them, so that they cast their shadows by other means. */
#pragma once
#include "core/trace/tree.h"

typedef struct {
    uint32_t first_face, face_count; /* in the set's list */
    box bounds;                      /* in mesh space */
    /* In metres. A lamp within `too_near` traces it whatever its instance asks, and one within
     * `seen_large` does unless asked not to. */
    float too_near, seen_large;
    bool on_request; /* it is detail only in instances that ask to be */
} fine_piece;

typedef struct {
    ARRAY(fine_piece) pieces;
    ARRAY(uint32_t) faces; /* piece after piece; all are opaque, and none is in two */
    double texel;          /* the side of a texel, in mesh space, on the largest instance */
} piece_set;

typedef struct {
    uint32_t instance, piece;
} placed_piece;
