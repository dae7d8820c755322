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
    float grain;     /* the side of its mean face, in texels */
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

typedef ARRAY(placed_piece) piece_list;

static inline int placed_piece_compare(const void *left, const void *right)
{
    const placed_piece *a = left, *b = right;
    if (a->instance != b->instance) return a->instance < b->instance ? -1 : 1;
    return (a->piece > b->piece) - (a->piece < b->piece);
}

/* The list must be sorted by that comparison. */
static inline bool piece_list_has(const piece_list *list, placed_piece p)
{
    return list->count && bsearch(&p, list->items, list->count, sizeof p, placed_piece_compare);
}
