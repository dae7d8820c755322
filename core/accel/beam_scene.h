/* The scene, arranged for beams. Faces of a mesh that is placed once go straight into the top BVH, so that
 * meshes merged by material cost no more than one. A shared mesh keeps a BVH of its own. */
#pragma once
#include "core/accel/detail_cluster.h"
#include "core/accel/face.h"
#include "core/base/pool.h"

typedef struct {
    face_set faces;
    detail_clusters clusters;
    uint32_t instance_count;
    bvh own; /* in mesh space; empty unless it is shared */
} beam_mesh;

typedef struct {
    const scene *scene;
    beam_mesh *meshes; /* one for each of the scene's */
    bvh top;           /* in world space */
    bvh transmitters;  /* see transmitter_bvh.h */
} beam_scene;

/* Borrows the scene. Whether or not it fails, the caller frees *out. */
status beam_scene_build(const scene *s, pool *threads, beam_scene *out, error *err);
void beam_scene_free(beam_scene *w);

/* The same in two steps, between which the caller may fill in each mesh's clusters. */
status beam_scene_build_faces(const scene *s, pool *threads, beam_scene *out, error *err);
status beam_scene_build_bvhs(beam_scene *w, pool *threads, error *err);

static inline const beam_mesh *beam_mesh_of(const beam_scene *w, uint32_t instance)
{
    return &w->meshes[w->scene->instances.items[instance].mesh];
}

static inline const detail_cluster *cluster_of(const beam_scene *w, placed_cluster placed)
{
    return &beam_mesh_of(w, placed.instance)->clusters.clusters.items[placed.cluster];
}

/* Whether a cluster is detail to a light whose distance from its box, squared, is given. */
static inline bool cluster_is_detail(const beam_scene *w, placed_cluster placed, float distance_squared)
{
    const detail_cluster *p = cluster_of(w, placed);
    user_choice asked = w->scene->instances.items[placed.instance].detail;
    if (asked == CHOICE_NO || !(distance_squared > p->too_near * p->too_near)) return false;
    return asked == CHOICE_YES || (!p->on_request && distance_squared > p->seen_large * p->seen_large);
}

/* The bounds of a placed box. Each step is monotonic, so boxes that nest still do. */
static inline void box_place(const box *b, const affine *m, dvec3 *low, dvec3 *high)
{
    const dvec3 *column[3] = {&m->x, &m->y, &m->z};
    *low = *high = m->origin;
    for (int k = 0; k < 3; k++) {
        dvec3 p = scale(*column[k], b->low[k]), q = scale(*column[k], b->high[k]);
        *low = add(*low, (dvec3){mind(p.x, q.x), mind(p.y, q.y), mind(p.z, q.z)});
        *high = add(*high, (dvec3){maxd(p.x, q.x), maxd(p.y, q.y), maxd(p.z, q.z)});
    }
}
