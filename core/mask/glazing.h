/* Glazing: the see-through triangles that light has passed, as they dim the specks behind them. Only those
 * that are alike all over count, since a speck is too coarse a sample of a cut-out's texture. */
#pragma once
#include "core/mask/mask.h"

/* In the start beam's axes. */
typedef struct {
    glimpse seen;
    bool is_plain; /* alike all over; otherwise only `seen` is set */
    vec3 edge[3];  /* dotted with a ray, (x, y, 1) or a multiple: all are positive if it meets the pane */
    dvec3 normal;  /* of unit length, away from the light */
    double distance;
    vec3 share;
} pane;

typedef struct {
    bool parallel;
    ARRAY(pane) panes;
    ARRAY(const pane *) chosen;
} glazing;

/* Lists the panes that a start beam's light passed. False if memory runs out. */
bool glazing_gather(glazing *g, const world *w, const start_beam *beam, const lit_set *lit);
void glazing_free(glazing *g);

/* Whether a pane that is not plain may be in front of a piece. */
bool glazing_may_veil(const glazing *g, const glimpse *piece);

/* Chooses the plain panes that may be. */
void glazing_choose(glazing *g, const glimpse *piece);

/* What the chosen panes leave of the light on its way to eight points, given in the beam's axes. */
typedef void glazing_shares(const glazing *g, const vf point[3], vec3 shares[LANES]);
glazing_shares glazing_shares_portable, glazing_shares_avx2;
