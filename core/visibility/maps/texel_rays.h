/* Shadow rays from texels to where a shadow map was drawn from, for those that the map leaves in doubt. */
#pragma once
#include "core/visibility/maps/obstacles.h"

/* A turned grid, which spreads four points evenly over a texel's rows and its columns. */
static const vec2 subsamples[4] = {
    {-0.125f, -0.375f}, {0.375f, -0.125f}, {0.125f, 0.375f}, {-0.375f, 0.125f}};

INLINE vec2 lane_position(const sample *at, int lane) { return (vec2){at->x[lane], at->y[lane]}; }

/* By one ray, which is cast at once. */
bool texel_sees_light(const map_reader *r, const sample *at, int lane);

typedef struct {
    int count;
    int texels[RAY_BUNDLE]; /* pack * LANES + lane */
} texel_queue;

/* Texels that wait for their rays, so that those can be cast in bundles. */
typedef struct {
    const map_reader *reader;
    const sample *at;
    vf *shares;
    texel_queue seem_lit; /* one ray confirms each of these */
    texel_queue doubtful; /* and each of these takes four */
} texel_rays;

/* Borrows some packs of texels and their shares. By the finish, the share of each texel that was added has
 * been multiplied by that of its rays which get through. */
void texel_rays_begin(texel_rays *t, const map_reader *r, const sample *at, vf *shares);
void texel_rays_add(texel_rays *t, int pack, int lane, bool seems_lit);
void texel_rays_finish(texel_rays *t);
