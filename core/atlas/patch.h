/* Divides a mesh into patches: faces of one plane that touch, and do not overlap. No chart splits one. */
#pragma once
#include "core/atlas/sheet.h"

/* Thinner than this, in texels, a shape could vanish when its coordinates in a page become floats. */
#define HAIRLINE 1e-3

typedef struct {
    uint32_t first, count; /* of the set's faces */
    double area;
    bool hairline; /* a lone face too thin to be part of a chart */
} patch;

typedef struct {
    ARRAY(patch) patches; /* largest first */
    flat_face *faces;     /* patch after patch, each at true size in its own plane */
    uint32_t *slot_of;    /* each face's index in `faces`; none for those with no area */
    uint32_t *patch_of;   /* each face's patch, or WELD_NONE */
} patch_set;

/* False if memory runs out. Either way the caller frees *out. */
bool patches_find(const welded_mesh *mesh, patch_set *out);
void patches_free(patch_set *set);
