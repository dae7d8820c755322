/* A renderer takes a texel's value to be at its centre. That of padding or of a partly covered texel is from
 * further in, so at a seam it is moved along the light's slope. */
#pragma once
#include "core/atlas/texel_map.h"
#include "core/film/film.h"

/* The light at the centre of a texel that is in a chart or beside it, as a multiple of its own. `inward` is
 * the step into the chart. False if there is no slope to follow. */
bool gain_at_centre(const page_map *m, const film_page *on, uint32_t texel, uint32_t chart, int inward,
                    float *out);
