/* Gouraud lighting: detail objects take no texels, and carry lux at their vertices instead. */
#pragma once
#include "core/accel/ray.h"
#include "core/atlas/atlas.h"
#include "core/base/progress.h"
#include "core/lights/sky.h"
#include "core/settings.h"

/* Takes the detail objects out of the atlas to come, and gives each its `vertex_lux`, all dark. */
status vertex_choose_objects(scene *s, error *err);

/* What there is to see. The pages hold one bounce fewer than the settings ask for, since vertices add one. */
typedef struct {
    const ray_tree *rays;
    const sky *sky;
    const atlas *atlas;
    const page *pages;
    const settings *settings;
} vertex_surroundings;

/* Fills in every `vertex_lux`, and takes all the steps of the stage that `p` is in. */
status vertex_light(scene *s, const vertex_surroundings *around, pool *threads, progress *p, error *err);
