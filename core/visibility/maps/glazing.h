/* Glass: the see-through triangles that light has passed, as they dim the shading points behind them. Only
 * those that are alike all over count, since a shading point is too coarse a sample of a cut-out's texture.
 */
#pragma once
#include "core/visibility/maps/shadow_map.h"

/* In the start beam's axes. */
typedef struct {
    projected_bounds seen;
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
} glass;

/* Lists the panes that a start beam's light passed. False if memory runs out. */
bool glass_gather(glass *g, const beam_scene *w, const start_beam *beam, const lit_set *lit);
void glass_free(glass *g);

/* Whether a pane that is not plain may be in front of a cluster. */
bool glass_may_cut_out(const glass *g, const projected_bounds *cluster);

/* Chooses the plain panes that may be. */
void glass_choose(glass *g, const projected_bounds *cluster);

/* What the chosen panes leave of the light on its way to eight points, given in the beam's axes. */
typedef void glass_shares(const glass *g, const vf point[3], vec3 shares[LANES]);
glass_shares glass_shares_portable, glass_shares_avx2;
