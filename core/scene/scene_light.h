/* A light as the file states it. core/lights makes a light_source of it. */
#pragma once
#include "core/base/vec.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct light_image light_image; /* see light_image.h */

typedef enum { LIGHT_POINT, LIGHT_SPOT, LIGHT_SUN, LIGHT_RECT, LIGHT_DISC } light_kind;

/* What is baked of a light. An engine keeps the second and the third live. */
typedef enum { MODE_BAKED, MODE_INDIRECT, MODE_SHADOWMASK, MODE_NONE, MODE_COUNT } light_mode;

extern const char *const light_mode_names[MODE_COUNT];

#define SCENE_NO_NODE UINT32_MAX /* for a sun that was found in the sky's image */

/* Sizes are within these, in metres and in degrees across. */
#define SCENE_MAX_RADIUS 100
#define SCENE_MAX_SIDE 10000 /* of a rectangle or disc */
#define SCENE_MAX_SUN_ANGLE 90

typedef struct {
    uint32_t node;
    light_kind kind;
    dvec3 position;
    dvec3 direction; /* of unit length: the way that it shines, which is its node's -z */
    dvec3 up;        /* of unit length and square to that: +y. Its right is direction x up */
    dvec3 color;     /* times intensity: candela; lux for a sun; nits for a rectangle or disc. Not negative */
    double range;    /* INFINITY if it has none */
    double cos_inner, cos_outer; /* a spot's cone */
    double size;                 /* a lamp's radius, or a sun's degrees across */
    dvec2 extent;                /* of a rectangle or disc: half its width and half its height */
    bool states_size, states_cookie_size;
    bool casts_no_shadow;
    bool is_mirrored; /* by its node. Its images are turned over to match */
    light_mode mode;
    uint32_t group; /* among the scene's */

    /* Each is NULL or one of the scene's, and multiplies the colour. A lamp's photometry is grey. It is 1 at
     * most. Its rows run from the direction to the opposite one, and its columns once round, from the right
     * towards up. */
    const light_image *photometry;
    /* As seen along the direction. A spot's just holds its outer cone. A sun's is tiled from `position`,
     * which is at a tile's centre. */
    const light_image *cookie;
    double cookie_size; /* a sun's: the side of a tile */
} scene_light;

static inline bool scene_light_takes_cookie(const scene_light *l)
{
    return l->kind == LIGHT_SPOT || l->kind == LIGHT_SUN;
}

static inline bool scene_light_has_radius(const scene_light *l)
{
    return l->kind == LIGHT_POINT || l->kind == LIGHT_SPOT;
}
