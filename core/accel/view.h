/* The scene as one start beam sees it. Each node and face is worked out once, when a beam first reaches it.
 * Everything is computed relative to the light in doubles, and then kept in floats. */
#pragma once
#include "core/accel/beam_scene.h"
#include "core/accel/start_beam.h"
#include "core/base/lanes.h"

#define VIEW_NONE UINT32_MAX

/* The line a * x + b * y + c = 0 in the window. Its value at a point is about the distance from it. */
typedef struct {
    float a, b, c;
} line;

typedef struct {
    vf a, b, c;
} lines;

INLINE vf lines_at(const lines *l, float x, float y) { return l->a * x + l->b * y + l->c; }

/* One item of a BVH. The first eight members load as one vector. */
typedef struct {
    float low[3], high[3]; /* relative to the origin, along the world's axes */
    float key;             /* when its turn comes: the squared distance to its box */
    uint32_t opened;       /* a face's projection or a node's first child; VIEW_NONE until needed */
    uint32_t instance;     /* VIEW_NONE for a node of the top bvh */
    unsigned index : ITEM_INDEX_BITS, is_face : 1;
    uint32_t child_count;
} traversal_node;

typedef enum { FACING_FRONT, FACING_BACK, FACING_EDGE } facing;

/* A face, projected into the window. */
typedef struct {
    lines edges; /* positive inside; spare lanes are positive everywhere */
    facing facing;
    bool blocks;         /* it ends beams */
    bool is_transmitter; /* it is see-through, and casts a shadow */
    bool reversed;       /* anticlockwise in the window is clockwise in the face's coordinates */
    float behind[4];     /* a plane, along the world's axes, that is negative where this face hides all */
    float past_contact;  /* times the way to its plane gets past whatever is in contact with it */
    dvec3 inverse_depth; /* dotted with (x, y, 1): of two faces on that ray, the nearer has more */
    dvec3 normal;        /* of unit length, along the beam's axes */
    double distance;     /* its plane is dot(normal, p) = distance */
    /* Window to face coordinates: (to_x, to_y) / max(to_w, least_w). */
    line to_x, to_y, to_w;
    float least_w;
    float turn; /* its traversal node's key */
    uint32_t instance, face;
    uint32_t slot; /* for the tracer: its place among the lit faces, or VIEW_NONE */
    int corner_count;
    dvec3 corner[FACE_CORNERS]; /* along the beam's axes */
} projected_face;

typedef struct {
    const beam_scene *geometry;
    const start_beam *start;
    ARRAY(traversal_node) nodes; /* the first is the top BVH's root */
    ARRAY(projected_face) projections;
    bool skips_detail;        /* then a cluster that is detail opens as an empty node, */
    placed_clusters clusters; /* and is listed here */
    uint32_t placed_instance; /* the last one looked at, */
    affine placed;            /* and its mesh space in the beam's axes */
} view;

/* All three return false if memory runs out. A view keeps its memory from one start beam to the next. */
bool view_begin(view *v, const beam_scene *w, const start_beam *start);
bool view_open_node(view *v, uint32_t node);
bool view_open_face(view *v, uint32_t face); /* May put the face's key later. */
void view_free(view *v);

/* Whether one of the two lies within SCENE_CONTACT of the other's plane, with the light on the same side of
 * both. Where a curved surface turns away from the light, it is between the planes of neighbours. */
bool projections_in_contact(const projected_face *p, const projected_face *q);

static inline line line_from(dvec3 raw, double extent)
{
    /* c counts a little, so that a line far outside the window, or at infinity, stays finite. */
    double c = raw.z / (4 * extent), size = sqrt(raw.x * raw.x + raw.y * raw.y + c * c);
    vec3 scaled = narrow(scale(raw, size > 0 ? 1 / size : 0));
    return (line){scaled.x, scaled.y, scaled.z};
}
