/* The few points that stand for a light with a size. Each casts ordinary beams. */
#pragma once
#include "core/accel/ray.h"
#include "core/accel/start_beam.h"
#include "core/atlas/patch.h"
#include "core/settings.h"

#define MAX_POINTS 25

typedef struct {
    uint32_t light;
    int count;
    dvec3 at[MAX_POINTS]; /* in the world; for a sun, unit vectors towards it */
    size_t first_beam, beam_count;
    size_t centre_beams; /* at exact quality the first point is the centre, and these are its beams */
    int apron;           /* how far the filter may reach, in texels; 0 at exact quality */
    double blur;         /* the filter's deviation at the light, as a share of its size */
} light_points;

#define MAX_APRON 32

/* For the filter the points and its Gaussian together spread as the light does. At exact quality they
 * surround it, and serve to find what it may reach. Appends their beams; false if memory runs out. */
bool light_points_choose(const scene_patches *r, const ray_tree *rays, shadow_quality quality, uint32_t light,
                         start_beams *beams, light_points *out);

/* How many of the points are in front of a plane. */
int light_points_facing(const light_points *p, bool is_sun, dvec3 origin, dvec3 normal);
