/* The ways to lay a whole segment flat. */
#pragma once
#include "core/atlas/projection.h"

/* A chart before it is framed. No face is flipped, but they may overlap. */
typedef struct {
    ARRAY(flat_face) faces;
    ARRAY(uint32_t) outline; /* the edges that are joined to none, as 3 * face + edge, in rising order */
} flat_chart;

typedef enum {
    FLATTEN_PROJECT,          /* as it is */
    FLATTEN_PROJECT_RELAXING, /* and then relax it */
    FLATTEN_FOLD,             /* its facets down about their hinges, which must not stretch them */
    FLATTEN_FOLD_RELAXING,
} flatten_method;

/* Both replace *out, and are false if memory runs out. */

/* For a segment of one facet. */
bool flatten_facet(const segmentation *all, segment s, flat_chart *out);

/* Sets *fits to whether the method keeps the segment within the limits on stretch. Only then is *out of use.
 */
bool flatten_segment(const segmentation *all, segment s, normal_cone cone, flatten_method method,
                     flat_chart *out, bool *fits);

static inline void flat_chart_free(flat_chart *c)
{
    array_free(&c->faces);
    array_free(&c->outline);
}
