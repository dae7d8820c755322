/* Lights a screen with no bake, as Zeng and He (2010) do: a depth map is drawn from each light, every pixel
 * is looked up in it with PCF, and the buffer of answers is blurred with a Gaussian. */
#pragma once
#include "core/base/isa.h"
#include "core/io/image/page.h"
#include "core/lights/light_set.h"
#include "core/tools/render/screen.h"

typedef struct live_light live_light;

/* For pictures of one size. Borrows the scene. NULL if memory runs out. */
live_light *live_create(const scene *s, const light_set *lights, int width, int height, isa_path isa,
                        int workers);
void live_free(live_light *l); /* Accepts NULL. */

/* Fills the picture, in nits. Depth maps are kept from frame to frame, unless an instance has `moved`. */
status live_show(live_light *l, const screen *s, bool moved, pool *threads, page *picture, error *err);
