/* Decides which instances of a mesh share a layout, and at what scale it is made. */
#pragma once
#include "core/scene/scene.h"

#define NO_PLAN UINT32_MAX

/* Whether its charts may follow its surroundings. What moves leaves those, an outline is black anyway, and a
 * node's GPU instances have one mesh between them. */
static inline bool instance_may_be_cut(const scene_instance *placed)
{
    return !placed->copy && !placed->role.mover && placed->role.kind != ROLE_MOVING &&
           placed->role.kind != ROLE_OUTLINE;
}

typedef struct {
    uint32_t mesh;
    uint32_t instance_count;
    affine scale; /* changes lengths as the largest of its instances does; upper triangular, invertible */
} layout_plan;

typedef struct {
    ARRAY(layout_plan) plans; /* by mesh, then from large to small */
    uint32_t *plan_of;        /* for each of the scene's instances, or NO_PLAN if it receives no light */
} sharing;

/* False if memory runs out. Either way the caller frees *out. */
bool sharing_decide(const scene *s, sharing *out);
void sharing_free(sharing *sh);
