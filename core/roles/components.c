#include "core/roles/components.h"

#include "core/atlas/weld.h"
#include "core/base/forest.h"
#include "core/base/trig.h"

#define CREASE 0.6 /* a cosine: about 53 degrees */

typedef enum { BY_CORNERS, BY_CORNERS_IN_PRIMITIVE, BY_SMOOTH_EDGES } connection;

static bool share_primitive(const scene_mesh *mesh, uint32_t a, uint32_t b)
{
    return scene_primitive_of(mesh, a) == scene_primitive_of(mesh, b);
}

/* A point's corners are in the order of their triangles, so those of one primitive are together. */
static void join_corners(const welded_mesh *w, bool by_primitive, uint32_t *parent)
{
    for (uint32_t point = 0; point < w->point_count; point++)
        for (uint32_t i = w->first_corner[point] + 1; i < w->first_corner[point + 1]; i++) {
            uint32_t a = w->corners[i - 1] / 3, b = w->corners[i] / 3;
            if (!by_primitive || share_primitive(w->source, a, b)) forest_join(parent, a, b);
        }
}

static void join_edges(const welded_mesh *w, uint32_t *parent)
{
    for (uint32_t t = 0; t < w->face_count; t++)
        for (int k = 0; k < 3; k++) {
            uint32_t other = w->faces[t].twin[k] / 3;
            if (w->faces[t].twin[k] != WELD_NONE &&
                dot(w->faces[t].normal, w->faces[other].normal) > CREASE &&
                share_primitive(w->source, t, other))
                forest_join(parent, t, other);
        }
}

static uint32_t *find_connected(const scene_mesh *mesh, connection how)
{
    welded_mesh w;
    bool ok = (how == BY_SMOOTH_EDGES ? weld_mesh : weld_points)(mesh, &AFFINE_IDENTITY, &w);
    uint32_t *parent = ok ? allocate(uint32_t, mesh->triangle_count) : NULL;
    if (parent) {
        for (uint32_t t = 0; t < mesh->triangle_count; t++) parent[t] = t;
        if (how == BY_SMOOTH_EDGES)
            join_edges(&w, parent);
        else
            join_corners(&w, how == BY_CORNERS_IN_PRIMITIVE, parent);
        for (uint32_t t = 0; t < mesh->triangle_count; t++) parent[t] = forest_root(parent, t);
    }
    weld_free(&w);
    return parent;
}

uint32_t *mesh_components(const scene_mesh *mesh, bool by_primitive)
{
    return find_connected(mesh, by_primitive ? BY_CORNERS_IN_PRIMITIVE : BY_CORNERS);
}

uint32_t *mesh_surfaces(const scene_mesh *mesh) { return find_connected(mesh, BY_SMOOTH_EDGES); }

/* Van Oosterom and Strackee 1983, "The Solid Angle of a Plane Triangle". */
double solid_angle(dvec3 a, dvec3 b, dvec3 c)
{
    a = unit(a), b = unit(b), c = unit(c);
    return 2 * arctangent(dot(a, cross(b, c)), 1 + dot(a, b) + dot(b, c) + dot(c, a));
}
