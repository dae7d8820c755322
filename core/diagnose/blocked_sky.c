/* A sky that reaches nothing. Points all over the scene look for it, and the first that sees it ends the
 * search. */
#include "core/diagnose/shell.h"

enum {
    SKY_RAYS = 8192, /* enough for a window of a thousandth of a room's walls */
    ROOF_RAYS = 64,  /* to find what is in the way */
    LAYERS = 16,     /* that one of those is followed through */
};

/* Without `needs_texels`, a surface that only reflects the sky will do. */
static bool sky_is_seen(const inquiry *q, const outer_shell *shell, bool needs_texels)
{
    sequence run = {0}, ways = sequence_from(1);
    for (int i = 0; i < SKY_RAYS; i++) {
        ray_hit on = any_point(q->scene, &run), hit;
        if (needs_texels && q->scene->instances.items[on.instance].receives_no_light) continue;
        surface_point p = place_of(q->scene, &on);
        dvec3 side = scale(p.face, i % 2 && has_two_fronts(q, on.instance, on.triangle) ? -1 : 1);
        if (length(side) > 0 && !outer_shell_excludes(shell, q->scene, on.instance, p.position, side) &&
            !look_off(q, p.position, side, direction_from(&ways, side), &hit))
            return true;
    }
    return false;
}

/* The highest surface that some ways up from the scene meet. False if they meet none. */
static bool find_roof(const inquiry *q, ray_hit *roof)
{
    double highest = -INFINITY;
    sequence run = {0}, ways = sequence_from(1);
    for (int i = 0; i < ROOF_RAYS; i++) {
        ray_hit on = any_point(q->scene, &run), hit;
        ray r = {place_of(q->scene, &on).position, upward_direction(&ways), ray_clearance(q->rays), INFINITY};
        for (int k = 0; k < LAYERS && ray_cast(q->rays, &r, RAY_NOT_SOLID, &hit);
             k++, r.near = ray_beyond(q->rays, &hit)) {
            double height = r.origin.y + r.direction.y * hit.distance;
            if (height > highest) highest = height, *roof = hit;
        }
    }
    return highest > -INFINITY;
}

status explain_sky(const inquiry *q, error *err)
{
    if (!sky_shines(q->sky)) return STATUS_OK;
    outer_shell shell, none = {0};
    bool ok = outer_shell_find(q, &shell), is_seen = ok && sky_is_seen(q, &shell, false);
    free(shell.is_outer);
    if (!ok) return FAIL_MEMORY(err);

    ray_hit roof = {0};
    if (is_seen || !find_roof(q, &roof)) return STATUS_OK;
    for (int number = 1; number < q->variants.count; number++) {
        inquiry other;
        TRY(inquiry_for_variant(q, number, &other, err));
        if (sky_is_seen(&other, &none, true)) return STATUS_OK;
    }
    dvec3 where = place_of(q->scene, &roof).position;
    return warnings_raise(q->warnings, WARNING_SKY_REACHES_NOTHING,
                          q->scene->instances.items[roof.instance].node, &where, err,
                          "The sky reaches nothing%s, since this mesh shuts it out. If it is a sky dome, set "
                          "its bake_role to backdrop. If it is a room, give it an opening, make its panes "
                          "see-through, or bake without a sky. If it is a solid, flip its normals.",
                          sky_is_seen(q, &none, false) ? " but the outside of the scene" : "");
}
