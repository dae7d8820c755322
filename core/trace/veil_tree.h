/* Veils: the see-through triangles that cast shadows, in a tree of their own. Beams pass them as if they
 * were clear, and whoever shades the texels behind asks here which of them are in the way. */
#pragma once
#include "core/scene/scene.h"
#include "core/trace/tree.h"

/* Its leaves' `index` is a triangle of the instance's mesh. It has no nodes if the scene has no veils. */
bool veil_tree_build(const scene *s, tree *out); /* False if memory runs out; the caller frees *out. */

/* The space between a quadrilateral and a light. */
typedef struct {
    dvec3 origin;
    struct {
        dvec3 inward; /* of unit length */
        double offset;
    } planes[5];
    double margin,
        margin_per_metre; /* for a light with a size: it is wider by this, so far from the origin */
} veil_shaft;

typedef ARRAY(const tree_item *) veil_list;

/* Appends the veils whose boxes may reach into the shaft. False if memory runs out. */
bool veil_tree_search(const tree *t, const veil_shaft *shaft, veil_list *out);
