/* A visit is one light on one patch in one tile. A kernel finds how much of the light each texel sees, and
 * then the texels are shaded. This is what soft.c and the kernels share. */
#pragma once
#include "core/accel/region.h"
#include "core/accel/shape.h"
#include "core/integrate/shader.h"
#include "core/visibility/penumbra/raster_window.h"

typedef struct {
    const scene_patches *patches;
    const adjacency *adjacency;
    const ray_tree *rays;
    const light_footprint *light_footprint;
    const shader *shader; /* has the sheet's samples */
    const sheet *sheet;
    const patch *patch;
    lamp lamp;
    int left, right; /* the sheet's columns, in the tile */
} visit;

/* Of what the light would give with only the horizon in the way. Set wherever the sheet has a sample. */
typedef struct {
    vf share[TILE_BANDS][TILE_SIZE];
} visibility;

/* A face that may hide some of the light, in the sheet's frame. See shaft.h. */
typedef struct {
    vf x, y, z;          /* its corners; spare lanes repeat the first */
    vf edge[4], blur[4]; /* planes, one for each edge, and in the last lane the face's own */
    vec3 normal;         /* of unit length, about which the corners run anticlockwise */
    int corner_count;
    bool grazed; /* its plane cuts the light */
    float hole;  /* the radius of its part that is inside the light, or 0 */
} blocker;

typedef struct {
    float size; /* as the light sees it */
    uint64_t number;
    const placed_face *face;
} ranking;

/* A patch that is drawn into the filter's buffer. */
typedef struct {
    const site *site;
    const patch *patch;
    affine2 to_here;
    polygon_runs polygon_runs;
    box2f wanted;  /* the window, in its texels */
    int facing;    /* how many of the light's points are above its horizon */
    bool is_whole; /* each of them lights all of it */
    bool is_dark;  /* none of them lights any of it in the window */
} contributor;

/* One thread's scratch memory. */
typedef struct {
    layer layers[8], blank;
    visibility visible;
    raster_window raster_window;
    ARRAY(contributor) contributors;
    placed_faces found;
    ARRAY(ranking) ranks;
    ARRAY(blocker) blockers;
    ARRAY(uint32_t) shortlists; /* of blockers, for each block of texels */
    ARRAY(uint32_t) suspects;   /* the same, for one point */
    ARRAY(shape) pieces;
} penumbra_scratch;

/* Each fills in e->visible, and returns false if memory runs out. */
bool visit_filter_portable(penumbra_scratch *e, const visit *v);
bool visit_filter_avx2(penumbra_scratch *e, const visit *v);
bool visit_exact_portable(penumbra_scratch *e, const visit *v);
bool visit_exact_avx2(penumbra_scratch *e, const visit *v);

void visit_shade_portable(const visit *v, const visibility *visible, vec3 color, tile *t);
void visit_shade_avx2(const visit *v, const visibility *visible, vec3 color, tile *t);

INLINE const sample *visit_sample(const visit *v, int band, int x)
{
    return &v->shader->samples.items[v->sheet->first_sample[band] + x];
}

INLINE const sample_normal *visit_normal(const visit *v, int band, int x)
{
    return &v->shader->normals.items[v->sheet->first_normal[band] + x];
}

/* Begins a window of the sheet's texels and `apron` more all round. */
INLINE void visit_plot(const visit *v, int apron, raster_window *p)
{
    const sheet *h = v->sheet;
    plot_begin(p, v->left - (int)h->shift.x - apron, h->top - (int)h->shift.y - apron,
               v->right - v->left + 2 * apron, h->bottom - h->top + 2 * apron);
}

/* Where a texel of the tile is in that window's layers. */
INLINE int visit_cell(const visit *v, int apron, int x, int y)
{
    return cell_index(x - v->left + apron, y - v->sheet->top + apron);
}

/* The patch's part of a texel of the tile, in the patch's texels. */
static inline void visit_texel(const visit *v, int x, int y, polygon *out)
{
    dvec2 texel = {(float)x - v->sheet->shift.x, (float)y - v->sheet->shift.y};
    out->count = v->patch->corner_count;
    for (int k = 0; k < out->count; k++) out->corner[k] = widen2(v->patch->corner[k]);
    polygon_clip_to_texel(out, texel);
}
