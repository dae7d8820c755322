/* Segments: connected sets of a mesh's facets, each of which is to become a chart if it will lie flat. No
 * hinge leads out of one, so threads may work on different ones at once. */
#pragma once
#include "core/atlas/facet.h"

typedef struct {
    uint32_t first, count; /* of the segmentation's `order` */
    uint32_t face_count;
    uint32_t depth; /* 1, and one more for each split that led to it */
    double area;
    dvec3 centre, normal; /* means over its area */
} segment;

typedef ARRAY(segment) segment_list;

typedef struct {
    facet_set facets;
    uint32_t *order;    /* facets, segment after segment */
    uint32_t *position; /* for each slot, where its facet is in `order` */
} segmentation;

/* Both append segments to `out`, and are false if memory runs out. */

/* Completes a segmentation that has only its facets, with a segment for each set that hinges connect. */
bool segments_find(segmentation *all, segment_list *out);

/* Divides a segment of several facets along a short, smooth line, and removes the hinges there. */
bool segment_split(segmentation *all, segment s, segment_list *out);

void segmentation_free(segmentation *all);

/* A segment's members are its facets, numbered from 0. */
static inline const facet *segment_facet(const segmentation *all, segment s, uint32_t member)
{
    return &all->facets.facets.items[all->order[s.first + member]];
}

static inline uint32_t segment_member_at(const segmentation *all, segment s, uint32_t edge)
{
    return all->position[edge / 3] - s.first;
}
