/* The faces laid flat so far in a growing chart, and whether there is room among them for another. */
#pragma once
#include "core/atlas/box.h"
#include "core/atlas/weld.h"

/* Growth stops at this many faces, which bounds the cost of a search. */
#define SHEET_MAX_FACES 32768
#define SHEET_LEVELS 5

typedef struct {
    uint32_t face;
    dvec2 uv[3]; /* anticlockwise */
} flat_face;

/* A box of one level holds eight of the level below, in the order of their arrival. Charts grow outward, so
 * that order is coherent enough, and adding a face or taking the last ones back costs next to nothing. */
typedef struct {
    ARRAY(flat_face) faces;
    ARRAY(box2) boxes[SHEET_LEVELS];
} face_tree;

/* Starts zeroed, but for its mesh. */
typedef struct {
    const welded_mesh *mesh;
    face_tree all;
    face_tree landmarks; /* stand for all of them to within a texel or two, however fine the mesh */
} sheet;

/* Each is false if memory runs out. sheet_overlaps sees the faces added, sheet_crowds those noted. */
bool sheet_add(sheet *s, const flat_face *f);
bool sheet_note_landmark(sheet *s, const flat_face *f);

void sheet_keep_first(sheet *s, size_t count); /* Takes back the others, which must not have been noted. */
void sheet_clear(sheet *s);
void sheet_free(sheet *s);

/* Whether `f` would cover part of a face, beyond rounding. */
bool sheet_overlaps(const sheet *s, const flat_face *f);

/* Whether `f` would come within `reach` texels of a face that is further from it on the mesh. */
bool sheet_crowds(const sheet *s, const flat_face *f, double reach);
