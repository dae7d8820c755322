/* The light that beams do not carry: from emissive surfaces, from the sky, and from bounces. Its cost does
 * not depend on the number of lights. */
#pragma once
#include "core/film/film.h"
#include "core/integrate/indirect/basis.h"
#include "core/lights/light_set.h"
#include "core/probes/probes.h"
#include "core/settings.h"
#include "core/visibility/receivers.h"

/* Whether there is any such light to add. */
bool indirect_is_needed(const scene *s, const light_set *lights, const sky *above, int bounces);

typedef struct {
    uint32_t number; /* in the scene */
    film *film;      /* holds its direct light, and gets the rest. */
    vec3 *point_lux; /* gets that of the job's points */
} indirect_group;

/* All is borrowed. */
typedef struct {
    const scene_patches *patches;
    const ray_tree *rays;
    const sky *sky;
    int bounces;
    effort_level effort;
    isa_path isa;

    size_t kept_pages;               /* those after them are there only to reflect */
    uint32_t group_count, sky_group; /* at least one group; and the sky's place among them */
    indirect_group groups[MAX_LIGHT_GROUPS];
    bool has_direction;
    double ao_distance;           /* 0 for no ambient occlusion */
    film *ao;                     /* gets that */
    const receiver_point *points; /* further receivers, which reflect nothing */
    size_t point_count;
    probe_set *probes; /* hold their direct light, and get the rest; or NULL. */

    pool *threads;
    progress *progress; /* it takes all the steps of its stage */
    bool spends_basis;  /* so that its parts are freed as early as they can be */
} indirect_job;

static inline bool job_gathers(const indirect_job *job)
{
    return job->bounces > 0 || sky_shines(job->sky) || job->ao_distance > 0;
}

/* The basis is zeroed, or is from an earlier job that differed only in its light. The caller frees it. */
status indirect_add(const indirect_job *job, indirect_basis *basis, error *err);
