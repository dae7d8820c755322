/* The depth maps of a batch of lights. Only those that something in view falls in are drawn. */
#pragma once
#include "core/base/pool.h"
#include "core/lights/light_set.h"
#include "core/scene/camera.h"
#include "core/visibility/maps/depth_map.h"

#define LAMP_BEAMS 6 /* at most */

/* A box along the camera's axes, from its eye. */
typedef struct {
    dvec3 centre, half;
} extent;

typedef struct {
    start_beam beam;
    box2 window;
    affine from_camera; /* from the camera's axes to the beam's */
    depth_map map;
    bool drawn; /* the map is of this beam, and of the scene as it now stands */
} shadow_beam;

typedef struct {
    const light_source *light;
    int beam_count;
    shadow_beam beams[LAMP_BEAMS];
} shadow_light;

/* What a mesh draws into maps: all but its glass. */
typedef struct {
    ARRAY(scene_triangle) triangles;
    extent bounds; /* in its own space */
} shadow_mesh;

typedef struct {
    const scene *scene;
    const light_set *sources;
    isa_path isa;
    int side; /* of a lamp's maps, in pixels */
    shadow_mesh *meshes;
    shadow_light *lights;
    size_t count, capacity; /* of `lights` */
    const extent *in_view;
    size_t view_count;
} shadows;

/* For pictures `height` pixels high. False if memory runs out; either way the caller frees *out. */
bool shadows_create(const scene *s, const light_set *lights, int height, isa_path isa, shadows *out);
void shadows_free(shadows *s);
void shadows_forget(shadows *s);

/* Makes the batch that starts with light `first`. `in_view` holds all that the camera sees. */
status shadows_draw(shadows *s, size_t first, const camera *c, const extent *in_view, size_t view_count,
                    pool *threads, error *err);

/* Whether any of a box may be in the beam. `to_beam` takes the box to the beam's axes. A box with a negative
 * half is empty. */
bool shadow_beam_meets(const shadow_beam *b, const affine *to_beam, const extent *e);

static inline extent extent_between(dvec3 low, dvec3 high)
{
    return (extent){scale(add(low, high), 0.5), scale(sub(high, low), 0.5)};
}
