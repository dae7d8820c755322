/* EXT_meshopt_compression. */
#pragma once
#include "core/gltf/document.h"

#define MESHOPT_EXTENSION "EXT_meshopt_compression"

/* Decodes the stream that a buffer view's extension describes, and points *view at the result. */
status meshopt_expand(gltf *doc, const item *extension, span stream, gltf_view *view, error *err);
