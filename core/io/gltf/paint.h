/* What vertices add to a material: their colours, and their places in its textures. */
#pragma once
#include "core/io/gltf/pose.h"

/* Gives the scene's primitive its paint, if anything varies over it. `vertices` are those that it keeps. */
status paint_read(const gltf *doc, const primitive *p, const scene_material *m, const posed_vertex *vertices,
                  scene_primitive *out, error *err);
