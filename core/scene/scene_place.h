/* Where in a scene one of its file's items is first used, so that a warning about it can say where to look.
 */
#pragma once
#include "core/scene/scene.h"

typedef struct {
    uint32_t node;  /* or SCENE_NO_NODE */
    dvec3 position; /* in metres; NaN where there is none */
} scene_place;

#define SCENE_NOWHERE ((scene_place){SCENE_NO_NODE, {NAN, NAN, NAN}})

/* The middle of its bounds: a node's origin may be far from its mesh. */
scene_place scene_place_of_instance(const scene *s, size_t instance);

/* Each takes a number in the glTF document, and gives SCENE_NOWHERE if no instance uses that item. */
scene_place scene_place_of_mesh(const scene *s, uint32_t mesh);
scene_place scene_place_of_material(const scene *s, uint32_t material);
scene_place scene_place_of_image(const scene *s, uint32_t image);
