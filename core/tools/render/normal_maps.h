/* The normals that materials' normal maps give. A bake has no use for them, so a scene does not hold them. */
#pragma once
#include "core/io/gltf/view.h"

typedef struct {
    ARRAY(normal_map) maps; /* one for each of the scene's materials */
    ARRAY(bitmap) images;   /* one for each of its images: empty, or with x, y and z in red, alpha and blue */
    ARRAY(float *) corners; /* texture coordinates for each primitive of each mesh; NULL with no map */
    ARRAY(size_t) first;    /* each mesh's place in those */
} normal_maps;

/* An image that cannot be read is left out. Whether or not it fails, the caller frees *out. */
status normal_maps_load(const gltf *doc, const scene *s, const scene_limits *limits, normal_maps *out,
                        error *err);
void normal_maps_free(normal_maps *n);

/* What becomes of the vertex normal at a point of a triangle. With zeroed maps it stays. */
dvec3 normal_maps_apply(const normal_maps *n, const scene *s, uint32_t instance, uint32_t triangle, dvec2 at,
                        dvec3 normal);
