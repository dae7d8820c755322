/* One page of the lightmap. */
#pragma once
#include "core/base/vec.h"

#include <stdlib.h>

typedef struct {
    int width, height;
    vec3 *texels; /* lux, row 0 first */
} page;

/* Leaves it empty. */
static inline void page_free(page *p)
{
    free(p->texels);
    *p = (page){0};
}
