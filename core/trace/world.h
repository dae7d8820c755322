/* The scene, arranged for beams. Faces of a mesh that is placed once go straight into the top tree, so
 * that meshes merged by material cost no more than one. A shared mesh keeps a tree of its own. */
#pragma once
#include "core/base/pool.h"
#include "core/trace/face.h"
#include "core/trace/piece.h"

typedef struct {
    face_set faces;
    piece_set pieces;
    uint32_t instance_count;
    tree own; /* in mesh space; empty unless it is shared */
} world_mesh;

typedef struct {
    const scene *scene;
    world_mesh *meshes; /* one for each of the scene's */
    tree top;           /* in world space */
    tree veils;         /* see veil_tree.h */
} world;

/* Borrows the scene. Whether or not it fails, the caller frees *out. */
status world_build(const scene *s, pool *threads, world *out, error *err);
void world_free(world *w);

/* The same in two steps, between which the caller may fill in each mesh's pieces. */
status world_build_faces(const scene *s, pool *threads, world *out, error *err);
status world_build_trees(world *w, pool *threads, error *err);

static inline const world_mesh *world_mesh_of(const world *w, uint32_t instance)
{
    return &w->meshes[w->scene->instances.items[instance].mesh];
}

static inline const fine_piece *world_piece(const world *w, placed_piece placed)
{
    return &world_mesh_of(w, placed.instance)->pieces.pieces.items[placed.piece];
}

/* Whether a piece is detail to a light whose distance from its box, squared, is given. */
static inline bool world_piece_is_detail(const world *w, placed_piece placed, float distance_squared)
{
    const fine_piece *p = world_piece(w, placed);
    detail_choice asked = w->scene->instances.items[placed.instance].detail;
    if (asked == DETAIL_NO || !(distance_squared > p->too_near * p->too_near)) return false;
    return asked == DETAIL_YES || (!p->on_request && distance_squared > p->seen_large * p->seen_large);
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
