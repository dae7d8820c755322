/* A pinhole camera, and the ways in which a user asks for one. */
#pragma once
#include "core/base/error.h"
#include "core/base/vec.h"

#include <jansson.h>
#include <stdbool.h>

#define CAMERA_ASPECT (16.0 / 9) /* where nothing says otherwise */

/* It sees x * axis[0] + y * axis[1] + axis[2] for |x| <= half.x and |y| <= half.y, as a start beam does. */
typedef struct {
    dvec3 eye;
    dvec3 axis[3]; /* right, down and forward: orthonormal and right-handed */
    dvec2 half;
} camera;

/* `fov` is from top to bottom, in radians. `forward` must not be zero. */
camera camera_aimed(dvec3 eye, dvec3 forward, dvec3 up, double fov, double aspect);

/* Turned about the upright through `pivot`. */
camera camera_turned(const camera *c, dvec3 pivot, double angle);

/* From a mesh's space to the camera's axes and eye. */
static inline affine camera_placement(const camera *c, const affine *placed)
{
    return (affine){in_axes(c->axis, placed->x), in_axes(c->axis, placed->y), in_axes(c->axis, placed->z),
                    in_axes(c->axis, sub(placed->origin, c->eye))};
}

/* The `camera` setting. A zeroed one is none. */
typedef struct {
    enum { CAMERA_NONE, CAMERA_NODE, CAMERA_AIMED } kind;
    char node[128];
    dvec3 eye, target;
    double fov_degrees;
} camera_choice;

/* From null, a node's name, {"eye", "target", "fov"}, or their seven numbers as a list or as text. */
status camera_choice_read(const json_t *value, camera_choice *out, error *err);
json_t *camera_choice_to_json(const camera_choice *c); /* NULL if memory runs out. */
