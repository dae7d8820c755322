/* A scene as the bake sees it: meshes, their placements and lights, in metres. The loader has checked
 * it, so every index is in range and every number but `given_uv` finite. Nothing changes it afterwards:
 * what a bake decides about its parts goes in tables beside it, or in a scene derived from it. */
#pragma once
#include "core/base/array.h"
#include "core/base/vec.h"
#include "core/scene/groups.h"
#include "core/scene/overhang.h"
#include "core/scene/role.h"
#include "core/scene/scene_light.h"
#include "core/scene/texture.h"

#include <stdint.h>

/* Surfaces this close to one plane, in metres, do not shadow each other, and a triangle whose plane
 * passes this close to a light does not receive it. Nor does it block a light that is on it. */
#define SCENE_CONTACT 1e-4

#define SCENE_MAX_DISTANCE 1e9 /* metres from the origin, where a double still resolves a micrometre */

typedef enum { ALPHA_OPAQUE, ALPHA_MASK, ALPHA_BLEND } alpha_mode;

/* An image's alpha as some materials read it: `meaning` is how much of the surface each value leaves. */
typedef struct alpha_reading {
    uint8_t meaning[256];
    alpha_pyramid pyramid;
    struct alpha_reading *next;
} alpha_reading;

typedef struct {
    bitmap bitmap; /* empty unless the bake needs it and could read it */
    double least_alpha;
    alpha_reading *readings; /* owned */
} scene_image;

typedef enum { MAP_COLOR, MAP_EMISSION, MAP_TRANSMISSION, MAP_METAL, MAP_COUNT } map_kind;

typedef struct {
    uint32_t image; /* 1 + its index, or 0 for none */
    texture_sampler sampler;
    uint32_t texcoord;          /* the set that vertices have their places from */
    dvec2 offset, per_u, per_v; /* what was done to that set */
} material_map;

/* See material.h for what these come to at a point. */
typedef struct {
    dvec3 color;    /* from 0 to 1, as are alpha and transmission */
    dvec3 emission; /* in nits */
    double alpha, alpha_cutoff, transmission;
    double metallic; /* takes away from transmission. 0 unless it has a map: else that is already done */
    alpha_mode alpha_mode;
    bool double_sided;
    bool unlit; /* engines draw its colour as it is. It has no emission and no transmission */
    material_map maps[MAP_COUNT];  /* they multiply the numbers above */
    const alpha_pyramid *presence; /* of the colour map, if light passes by its alpha; else NULL */
} scene_material;

typedef struct {
    vec3 color;
    float alpha;
    vec2 uv[MAP_COUNT];
} vertex_paint;

typedef struct {
    uint32_t vertex[3]; /* anticlockwise from the front, in the mesh's own space; may enclose no area */
} scene_triangle;

typedef struct {
    uint32_t number; /* in the glTF mesh, where points and lines have numbers too */
    uint32_t first_vertex, vertex_count;
    uint32_t first_triangle, triangle_count;
    uint32_t material;   /* 1 + its index, or 0 for glTF's default */
    vertex_paint *paint; /* one for each of its vertices; NULL if it has no colours and no maps */
    bool see_through;    /* some light passes it */
} scene_primitive;

typedef struct {
    uint32_t number; /* in the glTF document */
    uint32_t vertex_count, triangle_count, primitive_count;
    vec3 *positions;
    vec3 *normals;               /* of unit length, or zero where the face's own normal applies */
    scene_triangle *triangles;   /* primitive after primitive; vertices are numbered across the mesh */
    scene_primitive *primitives; /* only those that have triangles */
    vec2 *given_uv;              /* its own TEXCOORD_1, which is NaN at a vertex without; NULL if all are */
    bool given_uv_is_textured;   /* a material reads it, so it may never have been meant for a lightmap */
    bool is_back;                /* its triangles are the backs of another mesh's: see roles/backs.h */
    bool is_borrowed;            /* all that it points to is another scene's */
    uint32_t *source_triangles;  /* NULL unless it is only a part of the file's mesh: see parts.h */
} scene_mesh;

typedef struct {
    uint32_t node; /* in the glTF document */
    uint32_t copy; /* 1 + its number among the node's GPU instances, or 0 if the node has none */
    uint32_t mesh; /* index into the scene's meshes */
    affine world;  /* may be singular */
    bool mirrored; /* the determinant is negative: in the world, fronts wind clockwise */
    bool casts_no_shadow;
    bool receives_no_light; /* then it has no texels */
    uint8_t decal;          /* a decal_side. A decal casts no shadow, but bounces meet that side of it */
    uint32_t group;         /* of its glow, among the scene's */
    double texel_scale;     /* 2 asks for twice as many texels to the metre */
    user_choice detail;     /* whether it is fine detail */
    object_role role;
    const overhang_set *overhangs; /* borrowed; NULL unless some of its triangles are decals in part */
} scene_instance;

/* And with it whether the instance casts shadows and receives light. */
void instance_set_role(scene_instance *placed, object_role role);

typedef ARRAY(scene_mesh) mesh_table;
typedef ARRAY(scene_instance) instance_table;

typedef struct {
    mesh_table meshes;                 /* only those that an instance places, by number; none is empty */
    instance_table instances;          /* as read, by node and then by copy */
    ARRAY(scene_light) lights;         /* by node */
    ARRAY(scene_material) materials;   /* as in the glTF document */
    ARRAY(scene_image) images;         /* likewise */
    ARRAY(light_image *) light_images; /* owned: all that the lights point to */
    group_table groups;
    uint32_t sky_group;
    double bounce_scale; /* multiplies every albedo */
} scene;

void scene_mesh_free(scene_mesh *mesh);
void scene_free(scene *s); /* Leaves it empty. */

/* A scene with tables of meshes and of instances that are its own to change. It borrows all that they point
 * to, and the materials and images; it has no lights. False if memory runs out; either way the caller ends
 * with scene_derived_free. */
bool scene_derive(const scene *from, scene *out);
void scene_derived_free(scene *s);

static inline const scene_mesh *scene_mesh_of(const scene *s, size_t instance)
{
    return &s->meshes.items[s->instances.items[instance].mesh];
}

/* In the world. */
static inline void scene_triangle_corners(const scene *s, size_t instance, uint32_t triangle, dvec3 corner[3])
{
    const scene_mesh *mesh = scene_mesh_of(s, instance);
    for (int k = 0; k < 3; k++)
        corner[k] = affine_point(&s->instances.items[instance].world,
                                 widen(mesh->positions[mesh->triangles[triangle].vertex[k]]));
}

int scene_instance_compare(const void *left, const void *right); /* in that order, for qsort */

const scene_primitive *scene_primitive_of(const scene_mesh *mesh, uint32_t triangle);

double scene_true_area(const scene *s, size_t instance); /* in square metres */

/* Likewise, of the instances that receive light, each enlarged by its texel scale. */
double scene_area(const scene *s);
double scene_instance_area(const scene *s, size_t instance);

/* `turn` is affine_for_normals of the mesh's placement. */
double scene_triangle_area(const scene_mesh *mesh, uint32_t triangle, const affine *turn);

/* Light at vertices, beside a scene. It comes in planes, each with a value for every vertex of a mesh: first
 * all the lux, then each group's, and then each channel of the shadowmask. Zeroed, there is none. */
typedef struct {
    ARRAY(vec3 *) instances;          /* each NULL unless it is lit there, or else its planes */
    uint32_t group_count, mask_count; /* the first is 0 unless some group has a name */
} vertex_light;

static inline size_t vertex_light_planes(const vertex_light *v) { return 1 + v->group_count + v->mask_count; }

static inline const vec3 *vertex_light_of(const vertex_light *v, size_t instance)
{
    return instance < v->instances.count ? v->instances.items[instance] : NULL;
}

void vertex_light_free(vertex_light *v);

typedef struct {
    dvec3 low, high;
} scene_box;

#define SCENE_BOX_EMPTY ((scene_box){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}})

static inline scene_box scene_box_with(scene_box b, dvec3 p)
{
    return (scene_box){leastd(b.low, p), mostd(b.high, p)};
}
static inline scene_box scene_box_union(scene_box a, scene_box b)
{
    return (scene_box){leastd(a.low, b.low), mostd(a.high, b.high)};
}

/* Of the placed vertices. */
scene_box scene_bounds(const scene *s);
scene_box scene_instance_bounds(const scene *s, size_t instance);

static inline dvec3 scene_box_size(const scene_box *b) { return sub(b->high, b->low); }
static inline double scene_box_longest(const scene_box *b)
{
    return maxd(b->high.x - b->low.x, maxd(b->high.y - b->low.y, b->high.z - b->low.z));
}
static inline dvec3 scene_box_centre(const scene_box *b) { return scale(add(b->low, b->high), 0.5); }
