/* Gives a scene's lights their IES profiles and their cookies. */
#pragma once
#include "core/io/gltf/gltf.h"

/* A profile that cannot be read is refused. A cookie is a texture, and so is left out, with a message added
 * to `faults`. */
status light_images_read(const gltf *doc, scene *s, gltf_faults *faults, error *err);
