/* What the user should know about how a document was read. */
#pragma once
#include "core/base/warnings.h"
#include "core/io/gltf/gltf.h"

/* Warns of whatever in the document would affect the scene's light, and is ignored. */
status gltf_remark_on_ignored(const gltf *doc, const scene *s, warnings *w, error *err);

/* Warns of each mesh whose own lightmap coordinates the atlas found at fault. With UV_KEEP, refuses the first
 * that could not be kept. */
status gltf_remark_on_coordinates(const gltf *doc, const scene *s, const atlas *a, uv_mode mode, warnings *w,
                                  error *err);
