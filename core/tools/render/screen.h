/* The screen buffer: which triangle a camera sees at each pixel. */
#pragma once
#include "core/base/pool.h"
#include "core/scene/camera.h"
#include "core/scene/scene.h"

/* A triangle in view. Its vectors are dotted with a pixel's (x, y, 1). */
typedef struct {
    dvec3 weight[3];     /* each vertex's share of the point, times the point's inverse depth */
    dvec3 inverse_depth; /* 1 / z along the camera's axis */
    uint32_t instance, triangle;
    int left, right, top, bottom; /* the pixels that it may cover */
    bool back, see_through;
} screen_triangle;

/* A zeroed one is empty. Its memory is kept from one drawing to the next. */
typedef struct {
    bool light_only; /* the caller's to set: surfaces are white and do not glow, backdrops apart */
    const scene *scene;
    camera camera;
    int width, height;
    ARRAY(screen_triangle) triangles;
    ARRAY(uint32_t) seen; /* row after row: 1 + an index into `triangles`, or 0 for nothing */
    ARRAY(float) inverse_depth;
    ARRAY(dvec3) placed; /* scratch */
} screen;

/* As in a glTF viewer, only double-sided materials have backs. Where a surface lets most light through, it
 * is not drawn. Borrows the scene. */
status screen_draw(screen *s, const scene *world, const camera *c, int width, int height, pool *threads,
                   error *err);
void screen_free(screen *s);

/* NULL for nothing. */
static inline const screen_triangle *screen_at(const screen *s, int x, int y)
{
    uint32_t seen = s->seen.items[(size_t)y * (size_t)s->width + (size_t)x];
    return seen ? &s->triangles.items[seen - 1] : NULL;
}

/* The triangle's point at a pixel, as material.h takes it. */
static inline dvec2 screen_point(const screen_triangle *t, int x, int y)
{
    dvec3 pixel = {x, y, 1};
    double depth = 1 / dot(t->inverse_depth, pixel);
    return (dvec2){dot(t->weight[1], pixel) * depth, dot(t->weight[2], pixel) * depth};
}

/* The colours last looked up. Start it zeroed, and keep it from one pixel to the next. */
typedef struct {
    const screen_triangle *triangle;
    bool varies;
    dvec3 reflected, emitted; /* nits for each lux, and nits */
} screen_paint;

/* What the camera sees at a pixel that has a triangle, in nits. */
dvec3 screen_radiance(const screen *s, screen_paint *paint, int x, int y, dvec3 lux);

/* From a pixel's (x, y, 1) to its ray, along the camera's axes and with a z of 1. */
static inline affine screen_rays(const screen *s)
{
    dvec2 half = s->camera.half, step = {2 * half.x / s->width, 2 * half.y / s->height};
    return (affine){{step.x, 0, 0}, {0, step.y, 0}, {step.x / 2 - half.x, step.y / 2 - half.y, 1}, {0, 0, 0}};
}
