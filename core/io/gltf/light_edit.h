/* Changes and removes the lights of a document's nodes. */
#pragma once
#include "core/io/gltf/light.h"

typedef struct {
    gltf *doc;
    ARRAY(uint32_t) users[LIGHTS_NONE]; /* how many nodes have each definition. One that came later has one */
    bool has_lost_link[LIGHTS_NONE];
} light_editor;

/* Takes a zeroed editor, which is to be freed in any case. False if memory runs out. */
bool light_editor_begin(light_editor *ed, gltf *doc);
void light_editor_free(light_editor *ed);

/* Of that node only, even if others share its definition. `change` is checked, and may be altered. */
status light_editor_change(light_editor *ed, const item *node, const item *change, error *err);

/* The node stays. `edit` is what to blame. */
status light_editor_remove(light_editor *ed, const item *node, const item *edit, error *err);

/* Drops the definitions that have lost their nodes. False if memory runs out. */
bool light_editor_finish(light_editor *ed);
