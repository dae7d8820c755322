#include "core/probes/seeds.h"

#include "core/atlas/texel.h"
#include "core/base/sampling.h"

#define OPEN_DISTANCE 16.0 /* metres */
#define OPEN_RAYS 3
#define NEAR_LAMP 0.8 /* metres, within which its light changes fastest */
#define LAMP_ROOM 2.0 /* metres, that the bounds have on each side of a lamp or of what moves */

typedef struct {
    const probe_scene *world;
    double step;
    seed_set *out;
    sequence numbers;
    double unseen; /* texels since rays were last cast: a fine mesh's neighbouring faces share theirs */
    bool is_open;
} seed_finder;

static bool add_seed(seed_set *out, scene_box b, probe_seed s)
{
    s.low = narrow(sub(b.low, out->origin)), s.high = narrow(sub(b.high, out->origin));
    return array_push(&out->seeds, s);
}

static bool is_open_at(seed_finder *f, surface_point p)
{
    affine frame = frame_about(p.face);
    dvec3 start = add(p.position, scale(p.face, ray_clearance(f->world->rays)));
    for (int i = 0; i < OPEN_RAYS; i++) {
        dvec3 u = sequence_next(&f->numbers);
        ray r = {start, affine_vector(&frame, hemisphere_point((dvec2){u.x, u.y})), 0, OPEN_DISTANCE};
        if (ray_blocked(f->world->rays, &r, RAY_NOT_SOLID)) return false;
    }
    return true;
}

static bool add_part(seed_finder *f, const surface *s, const polygon *part)
{
    dvec2 middle = {0, 0};
    double texels = fabs(polygon_area(part, &middle));
    if (texels == 0) return true;
    if ((f->unseen += texels) >= f->step * f->step / 4)
        f->is_open = is_open_at(f, surface_point_on(s, middle)), f->unseen = 0;
    *(f->is_open ? &f->out->open_texels : &f->out->other_texels) += texels;

    scene_box b = SCENE_BOX_EMPTY;
    for (int k = 0; k < part->count; k++)
        b = scene_box_with(b, surface_point_on(s, part->corner[k]).position);
    f->out->bounds = scene_box_union(f->out->bounds, b);
    return add_seed(f->out, b, (probe_seed){.normal = narrow(s->axis[2]), (float)s->texel_size, f->is_open});
}

static bool add_patch(seed_finder *f, uint32_t instance, const patch *p)
{
    const surface s = patch_surface(f->world->patches, instance, p);
    const polygon outline = patch_outline(p);
    for (int row = 0; row * f->step < p->height; row++)
        for (int column = 0; column * f->step < p->width; column++) {
            double x = column * f->step, y = row * f->step;
            polygon part = outline;
            polygon_clip(&part, (dvec2){1, 0}, x), polygon_clip(&part, (dvec2){-1, 0}, -x - f->step);
            polygon_clip(&part, (dvec2){0, 1}, y), polygon_clip(&part, (dvec2){0, -1}, -y - f->step);
            if (!add_part(f, &s, &part)) return false;
        }
    return true;
}

static scene_box grown(scene_box b, dvec3 by) { return (scene_box){sub(b.low, by), add(b.high, by)}; }

/* A small scene gets no more room than its own size. What is far outside it gets no probes. */
static bool add_point(const seed_finder *f, const scene_box *surfaces, dvec3 point)
{
    seed_set *out = f->out;
    double size = scene_box_longest(surfaces), room = mind(LAMP_ROOM, size / 4),
           near = mind(NEAR_LAMP, size / 8);
    if (length(sub(point, leastd(mostd(point, surfaces->low), surfaces->high))) >
        2 * ray_scene_size(f->world->rays))
        return true;
    out->bounds = scene_box_union(out->bounds, grown((scene_box){point, point}, (dvec3){room, 0, room}));
    return add_seed(out, grown((scene_box){point, point}, (dvec3){near, near, near}), (probe_seed){0});
}

bool seeds_find(const probe_scene *world, double step, seed_set *out)
{
    *out = (seed_set){ray_centre(world->rays), .bounds = SCENE_BOX_EMPTY};
    seed_finder f = {world, step, out, .unseen = INFINITY};
    const scene_patches *all = world->patches;
    for (const patch_batch *b = all->batches.items; b != all->batches.items + all->batches.count; b++)
        for (uint32_t i = b->first; i < b->end; i++)
            if (!add_patch(&f, b->instance, patch_at(all, b->instance, i))) return false;
    if (out->seeds.count == 0) return true;

    const scene_box surfaces = out->bounds;
    for (size_t i = 0; i < world->lights->count; i++) {
        light_bounds b = light_bound(&world->lights->items[i]);
        if (b.w > 0 && !add_point(&f, &surfaces, b.centre)) return false;
    }
    for (size_t i = 0; i < world->objects->instances.count; i++) {
        if (world->objects->instances.items[i].role.kind != ROLE_MOVING) continue;
        scene_box own = scene_instance_bounds(world->objects, i);
        if (!add_point(&f, &surfaces, scene_box_centre(&own))) return false;
    }
    return true;
}
