/* Patches tie the tracer's faces to the atlas. A patch is a convex part of a face over which both the
 * atlas position and the vertex normal are linear. Most faces are one patch. */
#pragma once
#include "core/accel/beam_scene.h"
#include "core/atlas/atlas.h"
#include "core/base/affine2.h"

#include "core/base/box2.h"
#include "core/base/polygon.h"

/* A patch's texels count from its own corner, which keeps floats precise anywhere on a page. */
typedef struct {
    uint32_t face, triangle; /* the triangle's normals hold for the whole patch */
    uint32_t block;
    int x, y, width, height; /* the texels that it touches, in the block */
    affine2 from_face;       /* face coordinates to the patch's texels */
    bool is_whole_face;
    int corner_count;
    vec2 corner[FACE_CORNERS]; /* in the patch's texels, wound as from_face winds the face */
} patch;

typedef struct {
    ARRAY(patch) patches;
    uint32_t *first; /* face f has patches first[f] to first[f + 1] - 1 */
    box_tree tree;   /* of their bounds in their faces' coordinates; empty if no triangle is cut */

} patch_set;

/* The first of a face's patches from `first` on that may meet some bounds in its coordinates, or else
 * first[face + 1]. */
static inline uint32_t patch_set_next(const patch_set *set, uint32_t face_number, box2 bounds, uint32_t first)
{
    return box_tree_count(&set->tree)
               ? (uint32_t)box_tree_next(&set->tree, bounds, first, set->first[face_number + 1])
               : first;
}

#define BATCH_PATCHES 64

/* Some patches of one instance: one task's work. */
typedef struct {
    uint32_t instance, first, end;
} patch_batch;

/* All that has texels. */
typedef struct {
    const beam_scene *geometry;
    const atlas *atlas;
    const bool *is_culled;      /* for each instance, whether a camera leaves it unlit; or NULL */
    patch_set *layouts;         /* one for each of the atlas's */
    ARRAY(patch_batch) batches; /* instance after instance */
    size_t *first_batch;        /* for each instance */
} scene_patches;

/* Borrows the first three. Whether or not it fails, the caller frees *out. */
status scene_patches_build(const beam_scene *w, const atlas *a, const bool *is_culled, pool *threads,
                           scene_patches *out, error *err);
void scene_patches_free(scene_patches *r);

static inline bool instance_is_culled(const scene_patches *r, size_t instance)
{
    return r->is_culled && r->is_culled[instance];
}

static inline const patch_set *patches_of(const scene_patches *r, uint32_t instance)
{
    return &r->layouts[r->atlas->instances[instance].layout];
}

static inline const patch *patch_at(const scene_patches *r, uint32_t instance, uint32_t number)
{
    return &patches_of(r, instance)->patches.items[number];
}

/* Whether its face has one of the atlas's walled triangles. */
bool patch_may_be_walled(const scene_patches *r, uint32_t instance, const patch *p);

/* In the patch's own texels. */
box2 patch_bounds(const patch *p);
polygon patch_outline(const patch *p);

/* -1 if its corners wind clockwise, or else 1. */
static inline int patch_winding(const patch *p)
{
    return cross2(p->from_face.x, p->from_face.y) < 0 ? -1 : 1;
}

/* Whether there is a texel's side or centre from a to b, in either direction. Nothing that a renderer shows
 * bends anywhere else, so on a mesh that is finer than its texels, walls and seams matter only there. */
static inline bool spans_grid(dvec2 a, dvec2 b)
{
    const double near = 1e-3; /* texels: corners are floats */
    return (int)(2 * (mind(a.x, b.x) - near) + 1) != (int)(2 * (maxd(a.x, b.x) + near) + 1) ||
           (int)(2 * (mind(a.y, b.y) - near) + 1) != (int)(2 * (maxd(a.y, b.y) + near) + 1);
}

/* Where an instance's patch has its corner. */
static inline atlas_place patch_place(const scene_patches *r, uint32_t instance, const patch *p)
{
    atlas_place block = r->atlas->places.items[r->atlas->instances[instance].first_place + p->block];
    return (atlas_place){block.page, block.x + p->x, block.y + p->y};
}

/* A vector that is linear over a patch's texels. */
typedef struct {
    dvec3 origin, x, y;
} field;

static inline dvec3 field_at(const field *f, dvec2 texel)
{
    return add(f->origin, add(scale(f->x, texel.x), scale(f->y, texel.y)));
}

/* An instance's patch in the world, in a frame of its own in which it lies in the plane z = 0. */
typedef struct {
    dvec3 origin, axis[3]; /* orthonormal; axis[2] points out of the front */
    field position;        /* in that frame */
    field normal;          /* in that frame; not of unit length */
    bool smooth;           /* the normal is not just axis[2] */
    double texel_size;     /* its longer side, in metres */
} surface;

static inline affine surface_frame(const surface *s)
{
    return (affine){s->axis[0], s->axis[1], s->axis[2], s->origin};
}

surface patch_surface(const scene_patches *r, uint32_t instance, const patch *p);
