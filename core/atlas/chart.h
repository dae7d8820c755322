/* Charts: the parts of a mesh that lie flat and are packed as one. Units are texels. */
#pragma once
#include "core/atlas/atlas.h"

/* A chart_triangle before its chart has a place. */
typedef struct {
    uint32_t triangle; /* of the mesh */
    uint32_t cut;      /* index into the set's cuts, or ATLAS_UNCUT */
    dvec2 uv[3];
} uv_triangle;

typedef struct {
    size_t first_triangle, triangle_count;
    dvec2 size; /* whole numbers: its triangles lie between (0, 0) and this */
} chart;

/* Triangles with no area are in no chart. */
typedef struct {
    ARRAY(chart) charts;
    ARRAY(uv_triangle) triangles;
    ARRAY(atlas_cut) cuts;
} chart_set;

typedef struct {
    dvec2 from, to;
} chart_edge;

/* Each of these is false if memory runs out. */

/* Unwraps the mesh, as `to_texels` scales it, into an empty set. Charts may be larger than a page.
 * It advances the options' progress by UNFOLD_STEPS for each triangle that has an area.
 * Call it with the pool as worker 0, or from a task with no pool. The result is the same. */
#define UNFOLD_STEPS 4
bool charts_unfold(const scene_mesh *mesh, const affine *to_texels, const atlas_options *options,
                   pool *threads, int worker, chart_set *out);

/* Whether the mesh is large enough to be given the pool. */
static inline bool mesh_wants_pool(const scene_mesh *mesh) { return mesh->triangle_count > 65536; }

/* Turns a chart's triangles so that its outline runs along the axes, and moves them to the origin. Returns
 * its size. */
dvec2 chart_frame(uv_triangle *triangles, size_t triangle_count, const chart_edge *outline,
                  size_t edge_count);

static inline void charts_free(chart_set *set)
{
    array_free(&set->charts);
    array_free(&set->triangles);
    array_free(&set->cuts);
}
