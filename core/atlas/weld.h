/* A mesh with its vertices joined by position, across primitives, and measured in texels. */
#pragma once
#include "core/base/pool.h"
#include "core/scene/scene.h"

#define WELD_NONE UINT32_MAX

/* Searches skip a point that more faces than this meet at, which keeps them linear. */
#define WELD_MAX_VALENCE 128

typedef struct {
    uint32_t point[3];
    /* For edge k, which runs from corner k to the next: 3 * face + edge of its reverse, or WELD_NONE. */
    uint32_t twin[3];
    dvec3 normal;
    double area, longest_edge;
} weld_face;

typedef struct {
    const scene_mesh *source;
    uint32_t point_count, face_count;
    dvec3 *points;
    weld_face *faces;       /* one for each triangle; those with no area are joined to nothing */
    uint32_t *first_corner; /* point p has corners[first_corner[p]] to corners[first_corner[p + 1] - 1] */
    uint32_t *corners;      /* 3 * face + corner */
} welded_mesh;

/* Borrows the mesh. False if memory runs out. Either way the caller frees *out. */
bool weld_mesh(const scene_mesh *mesh, const affine *to_texels, welded_mesh *out);

/* The same, but no edge gets a twin. */
bool weld_points(const scene_mesh *mesh, const affine *to_texels, welded_mesh *out);

/* As weld_mesh on a pool, but it also joins most positions that differ only by rounding. */
bool weld_mesh_snapping(const scene_mesh *mesh, const affine *to_texels, pool *threads, welded_mesh *out);
void weld_free(welded_mesh *w);

/* A pool's tasks take the faces in runs of this many. */
#define WELD_TASK_FACES 8192

static inline size_t weld_task_count(uint32_t face_count)
{
    return ((size_t)face_count + WELD_TASK_FACES - 1) / WELD_TASK_FACES;
}

static inline size_t weld_task_end(uint32_t face_count, size_t task)
{
    return (task + 1) * WELD_TASK_FACES < face_count ? (task + 1) * WELD_TASK_FACES : face_count;
}

static inline int next_corner(int k) { return k == 2 ? 0 : k + 1; }

static inline uint32_t weld_valence(const welded_mesh *w, uint32_t point)
{
    return w->first_corner[point + 1] - w->first_corner[point];
}

/* The face's least height. */
static inline double weld_thickness(const weld_face *f) { return 2 * f->area / f->longest_edge; }
