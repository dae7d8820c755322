/* What meets each patch: the walls that stand on it, and the patches in which its surface goes on. One search
 * finds both, for the blur of soft shadows and for the repair of leaks. */
#pragma once
#include "core/accel/ray.h"
#include "core/atlas/foot.h"
#include "core/atlas/patch.h"

/* In texels. A gap under a wall that is less lets too little light through to blur across. */
#define WALL_STANDS 0.5

/* In texels. Corners are floats, so a wall that is on a patch's edge is only near it. */
#define ON_EDGE 4e-3

/* The line along which an opaque triangle meets a patch's plane, within a texel of the patch. */
typedef struct {
    uint32_t patch;
    bool is_wrinkle;   /* a groove or piping: part of the same rounded mesh, and under a texel high */
    dvec2 from, along; /* in the patch's texels; it ends at from + along */
    dvec3 normal;      /* the triangle's, in the patch's frame */
    double height;     /* of the line above the patch, in metres: 0 unless the wall hovers */
} wall;

/* A patch that lies in another's plane, or is joined to it along an edge at a slight angle. */
typedef struct {
    uint32_t instance, patch;
    affine2 to_here; /* from its texels to the other's */
} neighbour;

typedef struct {
    dvec3 origin, normal; /* its plane */
    float area;           /* in texels */
    bool is_tiny;         /* too small to blur, or fine detail; it has no neighbours of its own */
    uint32_t first_wall, end_wall, first_neighbour, end_neighbour;
} patch_summary;

/* Of one patch_batch. Each list is in the order of its patches. */
typedef struct {
    ARRAY(wall) walls;
    ARRAY(neighbour) neighbours;
    patch_summary *summaries; /* one for each patch, if there is a reach */
} batch_adjacency;

typedef struct {
    const scene_patches *patches;
    int reach;
    batch_adjacency *batches; /* one for each of the patches' */
} adjacency;

/* Finds neighbours within `reach` texels. If that is 0 it finds only the walls that seal and are not
 * wrinkles, on patches that may be walled, and those are the same at any reach. Borrows the patches. Whether
 * or not it fails, the caller frees *out. */
status adjacency_build(const scene_patches *r, const ray_tree *rays, int reach, pool *threads, adjacency *out,
                       error *err);
void adjacency_free(adjacency *a); /* Accepts a zeroed one. */

/* One patch's, borrowed from an adjacency that has a reach. */
typedef struct {
    const patch_summary *summary;
    const wall *walls;
    const neighbour *neighbours;
    size_t wall_count, neighbour_count;
} patch_adjacency;

static inline patch_adjacency adjacency_of(const adjacency *a, uint32_t instance, uint32_t number)
{
    const batch_adjacency *b = &a->batches[a->patches->first_batch[instance] + number / BATCH_PATCHES];
    const patch_summary *s = &b->summaries[number % BATCH_PATCHES];
    patch_adjacency own = {.summary = s};
    if (s->end_wall) own.walls = b->walls.items + s->first_wall, own.wall_count = s->end_wall - s->first_wall;
    if (s->end_neighbour) {
        own.neighbours = b->neighbours.items + s->first_neighbour;
        own.neighbour_count = s->end_neighbour - s->first_neighbour;
    }
    return own;
}
