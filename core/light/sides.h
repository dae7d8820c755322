/* Chooses the better-lit side of each chart of double-sided material, by lighting the scene once as it is and
 * once with all of them turned over.
 *
 * A chart that is lit on its back is turned over in the scene itself, so later stages know nothing of this.
 * Its instance gets a copy of its mesh and of its layout, in which those triangles wind the other way but
 * keep their texels. What glows is never turned, since that would move its light. */
#pragma once
#include "core/atlas/atlas.h"
#include "core/image/page.h"

/* What has been done to a scene and its atlas. Zeroed, nothing. */
typedef struct {
    scene *scene;
    atlas *atlas;
    size_t mesh_count, layout_count; /* without the copies */
    uint32_t *layouts;               /* that each instance had */
} turning;

/* Lights the scene as it then stands, into one page for each of the atlas's. The caller frees them. */
typedef status side_trial(void *context, page *pages, error *err);

/* Whether or not it fails, the caller ends with sides_restore. */
status sides_choose(scene *s, atlas *a, side_trial *trial, void *context, turning *out, error *err);

/* Puts the scene and the atlas back as they were, and leaves *t zeroed. */
void sides_restore(turning *t);
