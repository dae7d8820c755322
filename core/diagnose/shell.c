#include "core/diagnose/shell.h"

enum {
    LAYERS = 16,    /* that a ray is followed through */
    WALL_RAYS = 64, /* to find how thick it is */
};

#define LEAST_CONTENTS 1 /* metres: what is smaller may be the inner parts of a model */
#define AS_WIDE 0.9      /* of a dome's width: ground that reaches it */

static double volume_of(const scene_box *b)
{
    dvec3 size = scene_box_size(b);
    return size.x * size.y * size.z;
}

static bool find_largest(const scene *s, outer_shell *shell)
{
    for (size_t i = 0; i < s->instances.count; i++) {
        if (s->instances.items[i].casts_no_shadow) continue;
        scene_box b = scene_instance_bounds(s, i);
        if (is_room_sized(&b) && volume_of(&b) > volume_of(&shell->bounds))
            shell->node = s->instances.items[i].node, shell->bounds = b;
    }
    return volume_of(&shell->bounds) > 0;
}

static bool holds_the_rest(const scene *s, outer_shell *shell)
{
    dvec3 size = scene_box_size(&shell->bounds);
    scene_box contents = SCENE_BOX_EMPTY;
    for (size_t i = 0; i < s->instances.count; i++) {
        scene_box b = scene_instance_bounds(s, i);
        bool is_held = scene_box_holds(&shell->bounds, &b, SCENE_CONTACT);
        bool is_ground = size.y >= TALLEST_ROOM && scene_box_longest(&b) >= AS_WIDE * mind(size.x, size.z);
        shell->is_outer[i] = s->instances.items[i].node == shell->node || is_ground;
        if (shell->is_outer[i]) continue;
        if (!is_held) return false;
        contents = scene_box_union(contents, b);
    }
    return scene_box_longest(&contents) >= LEAST_CONTENTS;
}

/* Whether most ways up from its contents cross it once. The walls of a house have two faces. */
static bool is_thin(const inquiry *q, const outer_shell *shell)
{
    int balance = 0;
    sequence run = {0}, ways = sequence_from(1);
    for (int i = 0; i < WALL_RAYS; i++) {
        ray_hit on = any_point(q->scene, &run), hit;
        if (shell->is_outer[on.instance]) continue;
        ray r = {place_of(q->scene, &on).position, upward_direction(&ways), ray_clearance(q->rays), INFINITY};
        int crossings = 0;
        for (int k = 0; k < LAYERS && ray_cast(q->rays, &r, RAY_NOT_SOLID, &hit);
             k++, r.near = ray_beyond(q->rays, &hit))
            crossings += q->scene->instances.items[hit.instance].node == shell->node;
        balance += crossings == 1 ? 1 : -1;
    }
    return balance > 0;
}

bool outer_shell_find(const inquiry *q, outer_shell *out)
{
    *out = (outer_shell){0};
    if (!find_largest(q->scene, out)) return true;
    if (!(out->is_outer = allocate(bool, q->scene->instances.count))) return false;
    if (holds_the_rest(q->scene, out) && is_thin(q, out)) return true;
    free(out->is_outer);
    *out = (outer_shell){0};
    return true;
}

bool outer_shell_excludes(const outer_shell *shell, const scene *s, uint32_t instance, dvec3 position,
                          dvec3 side)
{
    if (!shell->is_outer || !shell->is_outer[instance]) return false;
    return s->instances.items[instance].node != shell->node ||
           dot(side, sub(position, scene_box_centre(&shell->bounds))) > 0;
}
