/* Patches tie the tracer's faces to the atlas. A patch is a convex part of a face over which both the
 * atlas position and the vertex normal are linear. Most faces are one patch. */
#pragma once
#include "core/accel/beam_scene.h"
#include "core/atlas/atlas.h"

/* p goes to origin + x * p.x + y * p.y. */
typedef struct {
    dvec2 origin, x, y;
} affine2;

static inline dvec2 affine2_point(const affine2 *m, dvec2 p)
{
    return add2(m->origin, add2(scale2(m->x, p.x), scale2(m->y, p.y)));
}

static inline affine2 affine2_inverse(const affine2 *m)
{
    double per_area = 1 / cross2(m->x, m->y);
    affine2 inverse = {
        {0, 0}, scale2((dvec2){m->y.y, -m->x.y}, per_area), scale2((dvec2){-m->y.x, m->x.x}, per_area)};
    inverse.origin = scale2(affine2_point(&inverse, m->origin), -1);
    return inverse;
}

/* A patch's texels count from its own corner, which keeps floats precise anywhere on a page. */
typedef struct {
    uint32_t face, triangle; /* the triangle's normals hold for the whole patch */
    uint32_t block;
    int x, y, width, height; /* the texels that it touches, in the block */
    affine2 from_face;       /* face coordinates to the patch's texels */
    bool is_whole_face;      /* otherwise it is a triangle */
    int corner_count;
    vec2 corner[FACE_CORNERS]; /* in the patch's texels, wound as from_face winds the face */
} patch;

typedef struct {
    ARRAY(patch) patches;
    uint32_t *first; /* face f has patches first[f] to first[f + 1] - 1 */
} patch_set;

/* Everything that can receive light. */
typedef struct {
    const beam_scene *geometry;
    const atlas *atlas;
    patch_set *layouts; /* one for each of the atlas's */
} scene_patches;

/* Borrows the world and the atlas. Whether or not it fails, the caller frees *out. */
status scene_patches_build(const beam_scene *w, const atlas *a, pool *threads, scene_patches *out,
                           error *err);
void scene_patches_free(scene_patches *r);

static inline const patch_set *patches_of(const scene_patches *r, uint32_t instance)
{
    return &r->layouts[r->atlas->instances[instance].layout];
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

surface patch_surface(const scene_patches *r, uint32_t instance, const patch *p);
