#include "core/atlas/projection.h"

#include "core/atlas/stretch.h"

/* A projection may be enlarged for its steepest face until it has this many times the segment's area. */
#define MAX_AREA_GROWTH 1.25

/* A cone between these cosines may become narrow enough to project, if its axis moves a few steps. */
#define HOPELESS_COSINE 0.3
#define AMPLE_COSINE 0.85
#define AXIS_STEPS 3
#define AXIS_STEP 0.15

static normal_cone cone_about(const segmentation *all, segment s, dvec3 axis, dvec3 *furthest)
{
    normal_cone cone = {axis, INFINITY, 0};
    for (uint32_t i = 0; i < s.count && cone.least_cosine > 0; i++) {
        const facet *p = segment_facet(all, s, i);
        cone.mean_cosine += dot(p->normal, axis) * p->area;
        for (uint32_t slot = p->first; slot < p->first + p->count;
             slot++) { /* slivers lean from their facets */
            dvec3 normal =
                slot == p->first ? p->normal : all->facets.mesh->faces[all->facets.faces[slot].face].normal;
            if (dot(normal, axis) < cone.least_cosine)
                cone.least_cosine = dot(normal, axis), *furthest = normal;
        }
    }
    cone.mean_cosine /= s.area;
    return cone;
}

/* Starts at the mean normal, and leans towards the furthest while that makes the cone narrower. */
normal_cone segment_cone(const segmentation *all, segment s)
{
    dvec3 furthest = {0, 0, 0};
    normal_cone cone = cone_about(all, s, unit(s.normal), &furthest);
    for (int i = 0; i < AXIS_STEPS && cone.least_cosine > HOPELESS_COSINE && cone.least_cosine < AMPLE_COSINE;
         i++) {
        normal_cone other = cone_about(all, s, unit(add(cone.axis, scale(furthest, AXIS_STEP))), &furthest);
        if (other.least_cosine <= cone.least_cosine) break;
        cone = other;
    }
    return cone;
}

static projection projection_at_scale(segment s, dvec3 axis, double factor)
{
    dvec3 x = scale(perpendicular(axis), factor);
    return (projection){s.centre, x, cross(axis, x)};
}

projection projection_keeping_area(segment s, normal_cone cone)
{
    return projection_at_scale(s, cone.axis, 1 / sqrt(cone.mean_cosine));
}

bool projection_within_stretch(segment s, normal_cone cone, projection *out)
{
    double factor = maxd(1 / sqrt(cone.mean_cosine), USUAL_STRETCH.shortest / cone.least_cosine);
    *out = projection_at_scale(s, cone.axis, factor);
    return factor <= USUAL_STRETCH.longest && factor * factor * cone.mean_cosine <= MAX_AREA_GROWTH;
}
