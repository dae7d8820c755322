/* One page of the lightmap. */
#pragma once
#include "core/base/array.h"
#include "core/base/vec.h"

#include <stdlib.h>

typedef struct {
    int width, height;
    vec3 *texels; /* lux, row 0 first */
} page;

static inline size_t page_texels(const page *p) { return (size_t)p->width * (size_t)p->height; }

/* Leaves it empty. */
static inline void page_free(page *p)
{
    free(p->texels);
    *p = (page){0};
}

/* False if memory runs out. The caller frees *to. */
static inline bool page_copy(const page *from, page *to)
{
    size_t count = page_texels(from);
    *to = (page){from->width, from->height, allocate(vec3, count)};
    for (size_t i = 0; to->texels && i < count; i++) to->texels[i] = from->texels[i];
    return to->texels != NULL;
}

/* The texel that holds a position, and the bilinear blend that a renderer would see there. */
dvec3 page_nearest(const page *p, dvec2 at);
dvec3 page_bilinear(const page *p, dvec2 at);
