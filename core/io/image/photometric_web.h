/* A luminaire's intensities at the angles where they were measured, as LM-63 arranges them.
 *
 * The luminaire is aimed along -z, as EXT_lights_ies has it. Type C's vertical angles start there, and its
 * horizontal ones go from +x toward +y. Types A and B start both there: vertical angles go toward +x, and
 * horizontal ones toward -y. A has its poles on x, and B on y. */
#pragma once
#include "core/io/image/page.h"

typedef enum { WEB_C = 1, WEB_B, WEB_A } web_type; /* as files number them */

typedef struct {
    size_t count;
    double *degrees; /* they never fall */
} web_angles;

typedef struct {
    web_type type;
    web_angles vertical, horizontal;
    ARRAY(double) values; /* for each horizontal angle, one for each vertical one */
} photometric_web;

static inline double web_angles_last(const web_angles *a) { return a->degrees[a->count - 1]; }

/* Whether type C's horizontal angles give the whole circle, by a symmetry or by going round. */
bool web_angles_close(const web_angles *horizontal);

/* Laid out as scene_light's `photometry`. False if memory runs out. */
bool web_resample(const photometric_web *web, page *out);
