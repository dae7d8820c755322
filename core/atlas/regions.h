/* Sorts the triangles of a cut chart into regions, each of which becomes a chart.
 *
 * A region is connected and lies in one zone. It has nothing close behind any wall that bounds it, so where a
 * wall ends in the open, a seam runs on from there. */
#pragma once
#include "core/atlas/zones.h"

typedef struct {
    uv_triangle part;
    uint8_t walls; /* a bit for each edge that is on a contact line */
    zone zone;

    uint32_t region; /* the number of the first triangle in it */
} cut_triangle;

/* Sets each one's region. False if memory runs out. */
bool regions_find(cut_triangle *triangles, size_t count, int coarsest_mip);
