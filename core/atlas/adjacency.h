/* How the surface goes on beyond each patch, and where walls stand on it. This is what lets a blur cross
 * the seams between charts and between meshes, and stops it at a wall. */
#pragma once
#include "core/atlas/patch.h"

/* A patch that lies in another's plane, or is joined to it along an edge at a slight angle. */
typedef struct {
    uint32_t instance, patch;
    affine2 to_here; /* from its texels to the other's */
} neighbour;

typedef struct {
    vec2 from, to; /* in the patch's texels */
} wall;

typedef struct {
    dvec3 origin, normal; /* its plane */
    float area;           /* in texels */
    bool is_tiny;         /* too small to filter, and has no neighbours of its own */
    ARRAY(neighbour) neighbours;
    ARRAY(wall) walls;
} site;

typedef struct {
    const scene_patches *patches;
    size_t *first_site; /* one for each instance, and then the total */
    site *sites;        /* one for each patch of each instance */
} adjacency;

/* Finds neighbours within `reach` texels. Whether or not it fails, the caller frees *out. */
status adjacency_build(const scene_patches *r, int reach, pool *threads, adjacency *out, error *err);
void adjacency_free(adjacency *t);

static inline const site *adjacency_site(const adjacency *t, uint32_t instance, uint32_t number)
{
    return &t->sites[t->first_site[instance] + number];
}
