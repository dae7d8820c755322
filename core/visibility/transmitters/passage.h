/* What transmitters have done so far to eight rays, which meet them in any order. */
#pragma once
#include "core/base/lanes.h"
#include "core/scene/scene.h"

/* Layers that leave less than this leave none, so that a ray deep in foliage can stop. A single dark filter
 * keeps its own share, however small. */
#define LEAST_PASSED 1e-4f

typedef struct {
    vf distance; /* of the latest transmitter, in any measure that is about metres */
    struct {
        vf settled, latest; /* the share is their product */
    } channels[3];          /* only the first, if all the transmitters are grey */
} passage;

INLINE void passage_clear(passage *p, int channels)
{
    p->distance = vf_splat(0);
    for (int k = 0; k < channels; k++) p->channels[k].settled = p->channels[k].latest = vf_splat(1);
}

INLINE void passage_copy(passage *to, const passage *from, int channels)
{
    to->distance = from->distance;
    for (int k = 0; k < channels; k++) to->channels[k] = from->channels[k];
}

INLINE vf passage_share(const passage *p, int k) { return p->channels[k].settled * p->channels[k].latest; }

/* Transmitters in contact, like the two sides of a leaf, count as the darker one. Returns the rays that still
 * have any light. */
INLINE vi passage_add(passage *p, int channels, vi met, const vf3 *share, vf distance)
{
    vi touches = vf_abs(distance - p->distance) < (float)SCENE_CONTACT + vf_abs(distance) * 2e-6f;
    vi is_new = met & ~touches, is_alive = vi_splat(0);
    p->distance = vf_select(met, distance, p->distance);
    for (int k = 0; k < channels; k++) {
        vf own = k == 0 ? share->x : k == 1 ? share->y : share->z;
        vf before = passage_share(p, k), latest = p->channels[k].latest;
        vi goes_on = (before > LEAST_PASSED) | (p->channels[k].settled == 1);
        p->channels[k].settled = vf_select(is_new, vf_where(goes_on, before), p->channels[k].settled);
        p->channels[k].latest = vf_select(is_new, own, vf_select(met, vf_min(latest, own), latest));
        is_alive |= passage_share(p, k) > 0;
    }
    return is_alive;
}
