/* A thin shell around all the rest of a scene, such as a sky dome with an ordinary material. Light on its
 * outside is wasted, and so is light on ground that runs out under it. Private to this folder. */
#pragma once
#include "core/diagnose/probing.h"

/* Zeroed, there is none. */
typedef struct {
    uint32_t node;
    scene_box bounds;
    bool *is_outer; /* for each instance: whether it is the shell or that ground. NULL if there is no shell */
} outer_shell;

/* False if memory runs out. Either way the caller frees out->is_outer. */
bool outer_shell_find(const inquiry *q, outer_shell *out);

/* Whether one side of a point of an instance is outside it. */
bool outer_shell_excludes(const outer_shell *shell, const scene *s, uint32_t instance, dvec3 position,
                          dvec3 side);
