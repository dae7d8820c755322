/* The searches that follow a bake. Private to this folder. */
#pragma once
#include "core/diagnose/probing.h"

#define BLACK 1e-6      /* lux: a thousandth of starlight */
#define DARK 0.02       /* of another level: more than what leaks round a corner and bounces back */
#define DOWNWARD (-0.7) /* a normal's y */

typedef struct {
    const inquiry *inquiry;
    const readout *baked;
    double dark;             /* lux: DARK of the scene's mean */
    double viewing_distance; /* metres that an eye needs in front of a face */
    double effort;           /* left, in rays */
    bool *is_named;          /* for each node, whether all has been said, so that its copies add nothing */
} darkness_search;

/* Whether an instance has light, and a lack of it would be worth a warning. */
static inline bool is_to_be_examined(const darkness_search *h, uint32_t instance)
{
    const scene_instance *placed = &h->inquiry->scene->instances.items[instance];
    return readout_covers(h->baked, instance) && !h->is_named[placed->node] &&
           placed->role.kind != ROLE_OUTLINE && placed->role.kind != ROLE_BACKDROP &&
           !scene_mesh_of(h->inquiry->scene, instance)->is_back;
}

/* As look_off, and charges for it. */
static inline bool search_along(darkness_search *h, dvec3 position, dvec3 side, dvec3 direction, ray_hit *hit)
{
    h->effort--;
    return look_off(h->inquiry, position, side, direction, hit);
}

status explain_enclosed(darkness_search *h, error *err);
status explain_flipped(darkness_search *h, error *err);
