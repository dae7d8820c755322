/* Casters: a cluster as shadow maps draw it. One serves all the instances of its mesh. */
#pragma once
#include "core/accel/beam_scene.h"
#include "core/visibility/maps/depth_map.h"

#define CASTER_LEVELS 5

typedef struct {
    float error; /* how far it may be from the true surface, in mesh space */
    uint32_t vertex_count, triangle_count;
    vec3 *positions;
    scene_triangle *triangles;
} caster_level;

typedef struct {
    uint32_t vertex[2], triangle[2];
} caster_edge;

typedef struct {
    vec3 normal;
    float offset;
} caster_plane;

typedef struct {
    int level_count;
    /* The first is the cluster itself, and each is simpler than the last. */
    caster_level levels[CASTER_LEVELS];
    /* If the cluster is closed and convex, then about the first level: */
    uint32_t edge_count;
    caster_edge *edges;
    caster_plane *planes; /* one for each triangle, from the centre */
    vec3 centre;
} caster;

/* What is worth preparing. */
typedef struct {
    double least_error; /* of the first simplified level, in mesh space; 0 for no such levels */
    bool outline;
} caster_options;

/* False if memory runs out. Either way the caller frees *out, which starts zeroed. */
bool caster_build(const beam_scene *w, uint32_t mesh, uint32_t cluster, caster_options options, caster *out);
void caster_free(caster *c);

/* The simplest level that is within `leeway` of the true surface. */
const caster_level *caster_level_within(const caster *c, double leeway);

/* Whether it reaches more than the contact distance to both sides of a plane in the world. */
bool caster_crosses_plane(const caster *c, const affine *place, dvec3 origin, dvec3 normal);

/* One thread's scratch memory for outlines. A zeroed one is empty. */
typedef struct {
    ARRAY(bool) faces_light;
    ARRAY(vec3) positions;
    ARRAY(scene_triangle) triangles;
} outliner;

void outliner_free(outliner *o);

/* Draws the caster in the cheapest way that is within `leeway`, in mesh space; as an outline only if `o` is
 * not NULL. False if memory runs out. */
bool caster_draw(const caster *c, double leeway, const affine *place, outliner *o, isa_path isa,
                 depth_map *m);
