/* The ray tree's insides, shared by its builder, its queries and their kernel.
 *
 * The triangles of a mesh that is placed once go into the top level, and so do those of a shared mesh while
 * the copies are few, since that is quicker to search. Any other mesh has a level of its own. Each level's
 * floats count from its own centre, so a scene may be anywhere. */
#pragma once
#include "core/accel/slab.h"
#include "core/base/lanes.h"

/* A link is an index times four, plus one of these. */
enum { LINK_NODE, LINK_PACKET, LINK_INSTANCE, LINK_END };

/* A further kind of triangle, which searches may ignore but hits do not tell of: shadowless, and no decal. */
enum { RAY_NEVER_MET = 4 };

typedef struct {
    vf side[3][2]; /* for each axis, the low and high sides of eight boxes; spare ones are empty */
    uint32_t link[LANES];
    uint32_t order[8]; /* for each octant of directions, the lanes from far to near, in four bits each */
} ray_node;

typedef struct {
    vf corner[3][3];  /* by corner, then axis; in the top level, anticlockwise from the front in the world */
    uint8_t shown[8]; /* for each set of ignored kinds, a bit for each lane that counts */
    uint8_t reversed; /* a bit for each lane whose last two corners were swapped to make them so */
    uint32_t instance[LANES], triangle[LANES];
    uint8_t padding[20]; /* to whole cache lines */
} ray_packet;

typedef struct {
    ARRAY(ray_node) nodes; /* the root is first */
    ARRAY(ray_packet) packets;
    dvec3 centre, half_size;
} ray_level;

/* An instance of a shared mesh. */
typedef struct {
    affine to_level; /* from the top level's coordinates to those of `level` */
    const ray_level *level;
    uint32_t instance;
    unsigned kind;
} ray_instance;

/* Looks for the nearest hit, or with no `out` for any. */
typedef bool ray_search(const ray_tree *t, const ray *r, unsigned ignored, ray_hit *out);
ray_search ray_search_portable, ray_search_avx2;

/* For up to RAY_STREAM rays. With no `hits` it looks for any. */
typedef void stream_search(const ray_tree *t, const ray *rays, int count, unsigned ignored, ray_hit *hits,
                           bool *found);
stream_search stream_search_portable, stream_search_avx2;

typedef uint32_t bundle_search(const ray_tree *t, const ray *rays, uint32_t wanted, unsigned ignored);
bundle_search bundle_search_portable, bundle_search_avx2;

typedef bool slab_kernel(const ray_tree *t, const affine *slab, double least, unsigned ignored,
                         slab_visitor *visit, void *context);
slab_kernel slab_kernel_portable, slab_kernel_avx2;

struct ray_tree {
    const scene *scene;
    const bool *const *is_flipped; /* or NULL */
    const ray_backs *backs;        /* or NULL */
    size_t mesh_count;
    ray_search *search;
    stream_search *search_stream;
    bundle_search *search_bundle;
    slab_kernel *search_slab;

    ray_level top;
    ray_level *meshes; /* one for each of the scene's; empty unless it is shared */
    ARRAY(ray_instance) instances;
    double clearance;
    bool any_see_through, shows_decals;
    uint32_t set_lanes[1 << LANES]; /* for each mask, the lanes that are set, in four bits each */
};

/* As ray_tree_build, with at most so many copies of shared triangles. */
status ray_tree_build_within(const scene *s, size_t most_copies, isa_path isa, pool *threads, ray_tree **out,
                             error *err);
