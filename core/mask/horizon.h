/* A horizon says, coarsely, how far a start beam got in each direction. Whatever is wholly beyond it can
 * come, go or move without changing a bit of that beam's strokes. */
#pragma once
#include "core/mask/mask.h"

#define HORIZON_CELLS 32 /* along each side of the window's bounds */

/* Zeroed, the beam got nowhere. */
typedef struct {
    uint16_t reach[HORIZON_CELLS][HORIZON_CELLS]; /* metres: the upper half of a float, rounded up */
    uint16_t by_depth;                            /* along the beam's axis, and not from its origin */
} horizon;

/* Each widens the horizon to take in what a trace past detail, or a preview, has found. Use one kind only. */
void horizon_add_trace(horizon *h, const start_beam *beam, const lit_set *lit);
void horizon_add_preview(horizon *h, const mask *m);

/* Whether any of a box of the world may be within it. If not, neither is any box inside that one. */
bool horizon_admits(const horizon *h, const start_beam *beam, const box *b);
