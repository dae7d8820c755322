/* Previews: one depth map for all that a start beam sees, and no beams. */
#pragma once
#include "core/accel/view.h"
#include "core/visibility/maps/shadow_map.h"

/* A face or a cluster that has been drawn. */
typedef struct {
    uint32_t instance, number, node;
} drawn_item;

typedef ARRAY(drawn_item) drawn_items;

/* One thread's scratch memory. A zeroed one is empty. */
typedef struct {
    view view;
    ARRAY(uint32_t) stack; /* of traversal nodes that are yet to be visited */
    drawn_items faces, clusters;
    lit_set lit;
} previewer;

void previewer_free(previewer *p);

/* Draws the map, and leaves in p->lit the faces and clusters that may show in it. A face's polygon is all of
 * it that is in the window. False if
 * memory runs out. Either way the caller frees *out. */
bool preview_draw(previewer *p, const detail_set *d, const start_beam *beam, isa_path isa, shadow_map **out);
