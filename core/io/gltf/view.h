/* What pictures need of a document, beyond its scene at rest. */
#pragma once
#include "core/io/gltf/gltf.h"
#include "core/scene/camera.h"

/* The camera that a choice other than none stands for. A node's is where the document now has it. */
status gltf_find_camera(const gltf *doc, const camera_choice *choice, camera *out, error *err);

/* When the last of the document's node animations ends; 0 if nothing moves. */
status gltf_animation_seconds(const gltf *doc, double *out, error *err);

/* Plays all of the document's animations up to a moment. That moves its nodes, and the instances and lights
 * of `s`, which was read from it. Skins and morph targets stay at rest. */
status gltf_animate(gltf *doc, double seconds, scene *s, error *err);

/* Reads an attribute of one of the scene's primitives, at each corner of each of its triangles. Each corner
 * takes `width` floats of `out`. *found is false if the primitive has no such attribute. */
status gltf_read_corners(const gltf *doc, const scene_mesh *mesh, const scene_primitive *p, const char *name,
                         uint32_t width, float *out, bool *found, error *err);

typedef struct {
    material_map map;
    double scale; /* of x and y */
    span file; /* of its image, borrowed; empty if the material has no normal map that is in the document */
} normal_map;

status gltf_read_normal_map(const gltf *doc, size_t material, normal_map *out, error *err);
