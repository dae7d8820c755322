/* KHR_lightmap: which part of which texture lights each primitive of each node. */
#pragma once
#include "core/io/gltf/output.h"

#define LIGHTMAP_EXTENSION "KHR_lightmap"

typedef struct {
    uint32_t texture;
    double intensity;
} bound_page;

/* The output's document is the one that gltf_write made along with these surfaces. It may gain materials, and
 * nodes that take over some GPU instances. */
status bindings_write(output *out, const gltf_surfaces *surfaces, const bound_page *pages, error *err);
