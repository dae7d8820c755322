/* The light that beams do not carry: from emissive surfaces, from the sky, and from bounces. Its cost does
 * not depend on the number of lights. */
#pragma once
#include "core/base/plan.h"
#include "core/film/film.h"
#include "core/lights/light_set.h"
#include "core/settings.h"
#include "core/visibility/receivers.h"

/* Whether there is any such light to add. */
bool indirect_is_needed(const scene *s, const light_set *lights, const sky *above, int bounces);

/* All is borrowed. */
typedef struct {
    const scene_patches *patches;
    const ray_tree *rays;
    const sky *sky;
    int bounces;
    effort_level effort;
    isa_path isa;

    size_t kept_pages; /* those after them are there only to reflect */
    film *film;        /* holds the direct light, and gets CHANNEL_INDIRECT. Only a leader needs it */
    const receiver_point *points; /* further receivers, which reflect nothing */
    size_t point_count;
    vec3 *point_lux; /* gets theirs */

    pool *threads;
    progress *progress; /* the plan takes all the steps of its stage */
} indirect_job;

static inline bool job_gathers(const indirect_job *job) { return job->bounces > 0 || sky_shines(job->sky); }

typedef struct gathering gathering;

/* Appends the job's steps, which work on what is returned. NULL if memory runs out. */
gathering *indirect_plan(const indirect_job *job, work_plan *steps);
void gathering_free(gathering *g); /* Accepts NULL. */
