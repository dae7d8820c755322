/* Lays a segment flat by projecting it along one direction, which keeps every facet's map affine. */
#pragma once
#include "core/atlas/segment.h"

/* A direction, and the cosines of the angles between it and a segment's normals. */
typedef struct {
    dvec3 axis;
    double least_cosine, mean_cosine; /* neither means much once the first is under 0 */
} normal_cone;

normal_cone segment_cone(const segmentation *all, segment s);

/* A point goes to its offset from `origin`, along x and along y. */
typedef struct {
    dvec3 origin, x, y;
} projection;

/* These two need a cone whose cosines are positive. */

/* It keeps the segment's area, however far that stretches its faces. */
projection projection_keeping_area(segment s, normal_cone cone);

/* It keeps every face within USUAL_STRETCH. False if that would take too many texels. */
bool projection_within_stretch(segment s, normal_cone cone, projection *out);

static inline void project_face(const projection *p, const welded_mesh *mesh, flat_face *f)
{
    for (int k = 0; k < 3; k++) {
        dvec3 offset = sub(mesh->points[mesh->faces[f->face].point[k]], p->origin);
        f->uv[k] = (dvec2){dot(offset, p->x), dot(offset, p->y)};
    }
}
