/* Gives every triangle of every instance a place of its own in the lightmap pages.
 *
 * A mesh is unwrapped into a layout, which instances of like scale share if they are cut alike. A layout's
 * charts lie in blocks, and each instance has its own place in a page for each block. So a corner's position
 * in a page is its chart triangle's `uv` plus its block's place. Units are texels; texel (x, y) is the square
 * from (x, y) to (x + 1, y + 1). */
#pragma once
#include "core/accel/ray.h"
#include "core/atlas/mips.h"
#include "core/atlas/uv_mode.h"
#include "core/base/box_tree.h"

#include "core/base/pool.h"
#include "core/base/progress.h"
#include "core/scene/scene.h"

#define ATLAS_UNCUT UINT32_MAX

/* A triangle, or a triangular part of one that was cut. */
typedef struct {
    uint32_t block;
    uint32_t cut;   /* index into the layout's cuts, or ATLAS_UNCUT for a whole triangle */
    vec2 uv[3];     /* within the block, in the order of the triangle's vertices; may wind either way */
    uint32_t chart; /* numbered within the layout */
} chart_triangle;

/* Where a chart triangle's corners are in its mesh triangle:
 * vertex 0 + x * (vertex 1 - vertex 0) + y * (vertex 2 - vertex 0).
 * They wind as the mesh triangle does, and its chart triangles tile it. One triangle's follow each other, in
 * the order of its chart triangles. */
typedef struct {
    dvec2 corner[3];
} atlas_cut;

typedef struct {
    int width, height;
} atlas_size;

static inline double atlas_texels(const atlas_size *sizes, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += (double)sizes[i].width * sizes[i].height;
    return sum;
}

typedef enum {
    GIVEN_SOUND,
    GIVEN_INCOMPLETE,
    GIVEN_TILING,
    GIVEN_COLLAPSED,
    GIVEN_OVERLAPPING,
    GIVEN_CROWDED, /* UV_KEEP keeps these last two all the same */
    GIVEN_TOO_LARGE,
} given_fault;

/* What became of the lightmap coordinates that a mesh came with. All zeros if none were looked at. */
typedef struct {
    bool kept;         /* then the layout has one block, in which a vertex is at given_uv * scale + offset */
    bool shares_block; /* with other layouts of its node, so it must be written anew, as theirs are */
    given_fault fault;
    dvec2 scale, offset;
} atlas_given;

/* An instance that receives no light has an empty one, with no triangles and no blocks. */
typedef struct {
    uint32_t mesh;
    uint32_t *first_piece;        /* mesh triangle t has first_piece[t] to first_piece[t + 1] - 1 */
    ARRAY(chart_triangle) pieces; /* those of mesh triangles with no area may have none either */
    ARRAY(atlas_cut) cuts;
    box_tree cut_tree; /* of their bounds */

    ARRAY(atlas_size) blocks;
    atlas_given given;
} atlas_layout;

static inline bool atlas_layout_is_empty(const atlas_layout *layout) { return layout->pieces.count == 0; }

/* The block's whole rectangle is inside the page, but other charts may use the room that its own leave. */
typedef struct {
    uint32_t page;
    int x, y;
} atlas_place;

typedef struct {
    uint32_t layout;
    uint32_t first_place; /* one place for each of the layout's blocks */
} atlas_instance;

/* A triangle on which no wall was looked for, or one stands that has no cut. */
typedef struct {
    uint32_t instance, triangle;
} walled_triangle;

#define ALL_TRIANGLES UINT32_MAX

typedef ARRAY(walled_triangle) walled_triangles;

static inline int walled_triangle_compare(const void *left, const void *right)
{
    const walled_triangle *a = left, *b = right;
    if (a->instance != b->instance) return a->instance < b->instance ? -1 : 1;
    return (a->triangle > b->triangle) - (a->triangle < b->triangle);
}

typedef struct {
    double texel_size; /* metres, as resolved: the finest, if they are graded */
    int doublings;     /* from there to the coarsest that was allowed */
    int coarsest_mip;  /* these two as in its options */
    bool is_per_node;

    ARRAY(atlas_size) pages;
    ARRAY(atlas_layout) layouts;
    ARRAY(atlas_place) places;
    atlas_instance *instances; /* one for each of the scene's */
    walled_triangles walled;   /* in that order. Polish looks for walls on no others */

} atlas;

#define MOST_DOUBLINGS 12

typedef struct {
    double texel_size; /* metres, or 0 to choose one */
    int doublings;     /* how often a stated size may double where nothing else is near */

    int page_size;
    int padding;      /* least number of texels between the texels of two charts */
    int coarsest_mip; /* up to this level, a renderer reads no texel for two charts */
    uv_mode uv;
    const ray_tree *rays;    /* of the scene; or NULL, to cut charts only to fit a page */
    bool lights_either_side; /* a double-sided chart may get the light of its back instead */
    bool is_per_node;        /* all of a node's instances have one block, at one place */
    bool size_is_automatic;  /* atlas_build sets this */
    double other_area;       /* square metres of other atlases, which an automatic size allows for */
    double max_texels;       /* more is refused at once, with a texel size that would fit */
    progress *progress;      /* with a stage begun, or NULL */
} atlas_options;

/* The sides of the pages are multiples of four, and of the coarsest mip's squares.
 * The result depends on the objects alone: not on lights, or on the number of threads. On failure *out is
 * empty. */
status atlas_build(const scene *s, const atlas_options *options, pool *threads, atlas *out, error *err);
bool atlas_layout_index(atlas_layout *layout); /* Builds its `cut_tree`. False if memory runs out. */
void atlas_layout_free(atlas_layout *layout);
void atlas_free(atlas *a); /* Leaves it empty. */
