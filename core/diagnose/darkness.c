/* What the finished pages show to be dark. */
#include "core/diagnose/darkness.h"

#define VIEWING_DISTANCE 1 /* metres, or less in a miniature */

/* Each search may cast this many rays, and one more for so many texels: a few percent of the cheapest bake.
 */
enum { LEAST_EFFORT = 1 << 16, TEXELS_PER_RAY = 64 };

status explain_darkness(const inquiry *q, const readout *own, error *err)
{
    /* Outside a camera's view, darkness means nothing. */
    if (q->warnings->raised[WARNING_NO_LIGHTS] || q->settings->camera.kind != CAMERA_NONE) return STATUS_OK;
    double effort = LEAST_EFFORT;
    for (size_t i = 0; i < own->atlas->pages.count; i++)
        effort += (double)own->pages[i].width * own->pages[i].height / TEXELS_PER_RAY;

    scene_box bounds = scene_bounds(q->scene);
    darkness_search h = {q,
                         own,
                         maxd(DARK * readout_mean(own), BLACK),
                         mind(VIEWING_DISTANCE, scene_box_longest(&bounds) / 4),
                         effort,
                         allocate(bool, json_array_size(gltf_nodes(q->doc)))};
    status st = h.is_named ? explain_enclosed(&h, err) : FAIL_MEMORY(err);
    h.effort = effort;
    if (st == STATUS_OK) st = explain_flipped(&h, err);
    free(h.is_named);
    return st;
}

static bool has_only_emitters(const readout *b)
{
    for (uint32_t i = 0; i < b->scene->instances.count; i++)
        if (readout_covers(b, i) && !mesh_is_emissive(b->scene, scene_mesh_of(b->scene, i))) return false;
    return true;
}

static bool has_moving_emitter(const scene *s)
{
    for (size_t i = 0; i < s->instances.count; i++)
        if (s->instances.items[i].role.kind == ROLE_MOVING && mesh_is_emissive(s, scene_mesh_of(s, i)))
            return true;
    return false;
}

static bool has_live_light(const light_set *lights)
{
    for (size_t i = 0; i < lights->count; i++)
        if (lights->items[i].mode != MODE_BAKED) return true;
    return false;
}

status explain_blackness(const inquiry *q, const readout *all, error *err)
{
    if (q->warnings->raised[WARNING_NO_LIGHTS] || readout_exceeds(all, BLACK) || has_only_emitters(all) ||
        has_live_light(q->lights))
        return STATUS_OK;
    return warnings_raise(
        q->warnings, WARNING_ALL_BLACK, WARNING_NO_NODE, NULL, err,
        "Every texel is black: no light reaches the front of any surface%s. See that the "
        "lights are bright enough, that nothing shuts them out, and that faces point towards them.%s",
        q->settings->camera.kind != CAMERA_NONE ? " that the camera sees" : "",
        has_moving_emitter(all->scene)
            ? " An emissive thing that moves lights nothing else, unless its bake_role is set to static."
            : "");
}
