/* A sheet is a part of a mesh whose triangles are joined by their edges and wound alike, whatever the creases
 * between them. Faces that have been flipped are therefore a sheet of their own. */
#pragma once
#include "core/scene/scene.h"

#define SHEET_SAMPLES 16

/* In the mesh's own units. */
typedef struct {
    double area;
    double border, clash; /* the length of its open edges, and of those that meet a reversed face */
    uint32_t samples[SHEET_SAMPLES]; /* triangles, spread evenly by area; so is any run of them */
    bool is_remainder;               /* it stands for all those that are too small */
} mesh_sheet;

typedef struct {
    ARRAY(mesh_sheet) sheets;
    uint32_t *sheet_of; /* for each triangle */
} sheet_set;

/* Those with less than `least_area` are listed as one, which comes first and may be empty. False if memory
 * runs out. Either way the caller frees *out. */
bool sheet_set_build(const scene_mesh *mesh, double least_area, sheet_set *out);
void sheet_set_free(sheet_set *s);
