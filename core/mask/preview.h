/* Previews: one depth map for all that a start beam sees, and no beams. */
#pragma once
#include "core/mask/mask.h"
#include "core/trace/view.h"

/* A face or a piece that has been drawn. */
typedef struct {
    uint32_t instance, number, sight;
} sighting;

typedef ARRAY(sighting) sightings;

/* One thread's scratch memory. A zeroed one is empty. */
typedef struct {
    view view;
    ARRAY(uint32_t) stack; /* of sights that are yet to be visited */
    sightings faces, pieces;
    lit_set lit;
} previewer;

void previewer_free(previewer *p);

/* Draws the map, and leaves in p->lit the faces and pieces that may show in it. A face's polygon is all of
 * it that is in the window. The pieces in `but_for`, which is sorted, are taken face by face. False if memory
 * runs out. Either way the caller frees *out. */
bool preview_draw(previewer *p, const detail_set *d, const start_beam *beam, const piece_list *but_for,
                  outliner *o, isa_path isa, mask **out);
