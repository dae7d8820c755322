/* A net: some faces that have been laid flat, and whether there is room for another. */
#pragma once
#include "core/atlas/weld.h"
#include "core/base/box2.h"

/* A search stays quick up to this many faces. */
#define NET_MAX_FACES 32768
#define NET_LEVELS 5

/* Texels: a landmark stands for the faces that are within a square of this side with it. */
#define LANDMARK_SPACING 2

typedef struct {
    uint32_t face;
    dvec2 uv[3]; /* anticlockwise */
} flat_face;

/* A box of one level holds eight of the level below, in the order of their arrival. Faces arrive beside
 * earlier ones, so that order is coherent enough, and adding one costs next to nothing. */
typedef struct {
    ARRAY(flat_face) faces;
    ARRAY(box2) boxes[NET_LEVELS];
} face_tree;

/* Starts zeroed, but for its mesh. */
typedef struct {
    const welded_mesh *mesh;
    face_tree all;
    face_tree landmarks; /* stand for all of them to within a texel or two, however fine the mesh */
} net;

/* Each is false if memory runs out. net_overlaps sees the faces added, net_crowds those noted. */
bool net_add(net *s, const flat_face *f);
bool net_note_landmark(net *s, const flat_face *f);

void net_clear(net *s);
void net_free(net *s);

/* Whether `f` would cover part of a face, beyond rounding. */
bool net_overlaps(const net *s, const flat_face *f);

/* Whether no landmark stands for `f`. Only then need it be tested for crowding, and noted. */
bool net_lacks_landmark(const net *s, const flat_face *f);

/* Whether `f` would come within `reach` texels of a face that is further from it on the mesh. */
bool net_crowds(const net *s, const flat_face *f, double reach);
