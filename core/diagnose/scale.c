/* A scene in centimetres is a hundred times too large. Size alone does not tell, since a landscape is larger
 * still; so this looks for things that people build to their own size. */
#include "core/diagnose/probing.h"

#define LEAST_SIDE 100   /* metres: anything from a chair up, if it is in centimetres */
#define FAR_FROM_LAMP 40 /* metres: more than a floodlight's mast, yet an arm's length in centimetres */
#define LEAST_HEIGHT 200 /* metres: a tower, or a low room in centimetres */
#define LARGE_TRIANGLE 5 /* metres along a side */

enum { RAYS = 256, POINTS = 256 };

/* Two thirds of what they meet, so that a sky dome over a small scene is not enough. */
static bool lamps_are_far(const inquiry *q, bool *any_met)
{
    int met = 0, far = 0;
    sequence run = {0};
    for (size_t i = 0, count = q->lights->count; count > 0 && i < RAYS; i++) {
        const light_source *l = &q->lights->items[i * count / RAYS];
        ray_hit hit;
        if (is_distant(l) || !look(q, l->position, any_direction(&run), INFINITY, &hit)) continue;
        met++;
        far += hit.distance >= FAR_FROM_LAMP;
    }
    *any_met = met > 0;
    return 3 * far > 2 * met;
}

/* Terrain has large triangles too, but few that stand upright. */
static bool has_huge_walls(const scene *s)
{
    int large = 0, upright = 0;
    sequence run = {0};
    for (int i = 0; i < POINTS; i++) {
        ray_hit on = any_point(s, &run);
        surface_point a = surface_point_at(s, on.instance, on.triangle, (dvec2){0, 0}),
                      b = surface_point_at(s, on.instance, on.triangle, (dvec2){1, 0});
        large += length(sub(b.position, a.position)) >= LARGE_TRIANGLE;
        upright += fabs(a.face.y) < 0.1 && length(a.face) > 0;
    }
    return 3 * large > 2 * POINTS && 5 * upright > POINTS;
}

status explain_scale(const inquiry *q, error *err)
{
    dvec3 size = scene_box_size(&q->box), centre = scene_box_centre(&q->box);
    if (maxd(size.x, maxd(size.y, size.z)) < LEAST_SIDE) return STATUS_OK;
    bool lamps_tell, suspect = lamps_are_far(q, &lamps_tell);
    if (!lamps_tell) suspect = size.y >= LEAST_HEIGHT && has_huge_walls(q->scene);
    if (!suspect) return STATUS_OK;
    return warnings_raise(
        q->warnings, WARNING_SCENE_SCALE, WARNING_NO_NODE, &centre, err,
        "The scene is %.0f x %.0f x %.0f m, with little of human size, so it may be in "
        "centimetres. glTF is in metres, and a lamp 100 times as far is 10,000 times as dim. "
        "If so, scale it by 0.01 when you export it.",
        size.x, size.y, size.z);
}
