/* Single rays, for what beams cannot do: bounces, sky, shadows at points, pictures. Any thread may cast them,
 * and each gives the same bits on every code path. No ray slips between triangles that share an edge. */
#pragma once
#include "core/base/isa.h"
#include "core/base/pool.h"
#include "core/scene/scene.h"

typedef struct ray_tree ray_tree;

/* Borrows the scene. The caller owns *out, which is NULL on failure. */
status ray_tree_build(const scene *s, isa_path isa, pool *threads, ray_tree **out, error *err);
void ray_tree_free(ray_tree *t); /* Accepts NULL. */

/* Makes the tree answer for another scene, which differs from the one that it was built for only in that
 * some triangles have their last two corners swapped. `is_flipped` has an entry for each instance: NULL, or
 * one for each of its triangles. Borrows both. With the first scene and NULL, it is as it was. */
void ray_tree_flip(ray_tree *t, const scene *s, const bool *const *is_flipped);

/* Where an instance's backs are: in up to three other instances, which the tree was not built for. */
#define RAY_BACK_KINDS 3
typedef struct {
    const uint32_t *links; /* for each triangle: 0 if its back is nowhere, or else a link. May be NULL. */
    uint32_t instances[RAY_BACK_KINDS];
} ray_backs;

static inline uint32_t ray_back_link(uint32_t kind, uint32_t triangle) { return triangle << 2 | (kind + 1); }
static inline uint32_t ray_back_kind(uint32_t link) { return (link & 3) - 1; }
static inline uint32_t ray_back_triangle(uint32_t link) { return link >> 2; }

/* From now on a hit on such a back is one on the front of its copy, whose last two corners are swapped.
 * Borrows the list, which has an entry for each instance that the tree was built for. */
void ray_tree_link_backs(ray_tree *t, const ray_backs *backs);

/* How far off a surface a ray must start or end, in metres, to clear it and whatever is in contact with it.
 * A little over SCENE_CONTACT, and more in a scene that is kilometres wide. */
double ray_clearance(const ray_tree *t);

/* The middle of the scene, about which floats are most precise. */
dvec3 ray_centre(const ray_tree *t);

/* About the longest side of the scene's bounds, in metres. */
double ray_scene_size(const ray_tree *t);

/* From now on the outer sides of the scene's decals reflect and block light: see ray_cast. */
void ray_tree_show_decals(ray_tree *t);

/* Kinds of triangle, as bits. A query ignores the kinds that it is given. */
enum {
    RAY_SEE_THROUGH = 1, /* of a primitive that lets some light through */
    RAY_SHADOWLESS = 2,  /* of an instance that casts no shadow */
    RAY_NOT_SOLID = RAY_SEE_THROUGH | RAY_SHADOWLESS,
};

typedef struct {
    dvec3 origin, direction; /* in the world; the direction is of unit length */
    double near, far;        /* only hits between these distances count; `far` may be INFINITY */
} ray;

typedef struct {
    uint32_t instance, triangle; /* the triangle is numbered within the instance's mesh */
    dvec2 at;                    /* vertex 0 + x * (vertex 1 - vertex 0) + y * (vertex 2 - vertex 0) */
    double distance;
    bool front;    /* the side that was hit */
    unsigned kind; /* its RAY_ bits */
} ray_hit;

/* The nearest hit, if there is one. A front hides a back that it is in contact with. A ray that ignores only
 * RAY_SHADOWLESS follows light, so it meets a decal from outside as if that cast shadows. */
bool ray_cast(const ray_tree *t, const ray *r, unsigned ignored, ray_hit *out);

/* The `near` with which a ray goes on past a hit, and past whatever is in contact with it. */
double ray_beyond(const ray_tree *t, const ray_hit *hit);

/* Whether there is any hit, on either side of a triangle. */
bool ray_blocked(const ray_tree *t, const ray *r, unsigned ignored);

/* As ray_cast and ray_blocked for each of many rays, which may run any way. It is quicker from about a dozen
 * on, and quickest from RAY_STREAM on. Of two hits at one distance it may give the other. */
#define RAY_STREAM 128
void ray_stream_cast(const ray_tree *t, const ray *rays, size_t count, unsigned ignored, ray_hit *hits,
                     bool *found);
void ray_stream_blocked(const ray_tree *t, const ray *rays, size_t count, unsigned ignored, bool *blocked);

/* A bit for each of up to RAY_BUNDLE rays that is blocked. It is quicker than ray_blocked if they run side by
 * side. */
#define RAY_BUNDLE 32
uint32_t ray_bundle_blocked(const ray_tree *t, const ray *rays, int count, unsigned ignored);

/* The share of each colour that gets from one end of a ray to the other: none past an opaque triangle, all
 * past a shadowless one, and its material's transmittance past a see-through one. Layers in contact count
 * once. */
dvec3 ray_transmittance(const ray_tree *t, const ray *r);

/* A point of a triangle, in the world. Both normals are of unit length. */
typedef struct {
    dvec3 position;
    dvec3 face, normal; /* the triangle's own, and the one that its vertices give */
} surface_point;

surface_point surface_point_at(const scene *s, uint32_t instance, uint32_t triangle, dvec2 at);
