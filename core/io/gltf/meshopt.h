/* EXT_meshopt_compression, and KHR_meshopt_compression, which extends it. */
#pragma once
#include "core/io/gltf/document.h"

#define MESHOPT_EXTENSION "EXT_meshopt_compression"
#define MESHOPT_KHR_EXTENSION "KHR_meshopt_compression"

bool meshopt_is_used(const gltf *doc);

/* The extension of a buffer or a buffer view, under either name. */
status meshopt_extension(const item *owner, item *out, error *err);

/* Decodes the stream that a buffer view's extension describes, and points *view at the result. */
status meshopt_expand(gltf *doc, const item *extension, span stream, gltf_view *view, error *err);
