/* The files that a bake reads. */
#pragma once
#include "client/options.h"

/* Tells `visit` of the scene, the edits, and each file that the scene or the settings name, before reading
 * it. Of a scene that is faulty, it finds as many as a bake would get to. False if memory runs out. */
bool inputs_visit(const client_options *o, const char *scene_path,
                  void (*visit)(void *context, const char *path), void *context);
