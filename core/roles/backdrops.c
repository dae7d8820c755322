#include "core/roles/backdrops.h"

#include "core/base/sampling.h"
#include "core/base/trig.h"
#include "core/roles/components.h"
#include "core/scene/material.h"
#include "core/scene/parts.h"

/* Inferring ---------------------------------------------------------------------------------------------- */

/* In metres across. A room may have unlit or glowing walls too, so a shell under the second size must be far
 * larger than all else. A larger one may have a ground that runs up to it. */
#define SMALLEST 8
#define LARGE 30
#define FAR_LARGER 6

/* Shares of all directions. A sky box may be six meshes. */
#define LEAST_EACH 0.08
#define LEAST_TOGETHER 0.3
#define FLOOR 0.1

/* `may_glow` lets emissive materials count too. */
static bool is_unlit(const scene *s, const scene_mesh *mesh, bool may_glow)
{
    for (const scene_primitive *p = mesh->primitives; p < mesh->primitives + mesh->primitive_count; p++)
        if (!material_of(s, p)->unlit && !(may_glow && material_is_emissive(material_of(s, p)))) return false;
    return true;
}

typedef struct {
    scene_box bounds;
    bool is_shell; /* not small, and unlit or emissive */
    double share;
} shell_facts;

/* How much of the view from a point it fills, by the triangles whose planes are further than `near`. One
 * that is nearer is a floor, and a shell with a floor is a hall unless it `may_have_floor`. */
static double share_around(const scene *s, size_t instance, dvec3 eye, double near, bool may_have_floor)
{
    double far_angle = 0, near_angle = 0;
    for (uint32_t t = 0; t < scene_mesh_of(s, instance)->triangle_count; t++) {
        dvec3 c[3];
        scene_triangle_corners(s, instance, t, c);
        for (int k = 0; k < 3; k++) c[k] = sub(c[k], eye);
        bool is_near = fabs(dot(unit(area_normal(c[0], c[1], c[2])), c[0])) <= near;
        *(is_near ? &near_angle : &far_angle) += solid_angle(c[0], c[1], c[2]);
    }
    return may_have_floor || fabs(near_angle) < FLOOR * 4 * PI ? fabs(far_angle) / (4 * PI) : 0;
}

/* Of what is under `size` across. Large shells are no part of it. */
static scene_box bounds_of_rest(const scene *s, const shell_facts *all, double widest, double size)
{
    scene_box rest = SCENE_BOX_EMPTY;
    for (size_t i = 0; i < s->instances.count; i++) {
        double own = scene_box_longest(&all[i].bounds);
        if (s->instances.items[i].role.kind != ROLE_HIDDEN && own < size &&
            !(all[i].is_shell && FAR_LARGER * own > widest))
            rest = scene_box_union(rest, all[i].bounds);
    }
    return rest;
}

static void judge_shells(scene *s, shell_facts *all, double widest)
{
    scene_box rest = bounds_of_rest(s, all, widest, widest >= LARGE ? widest / FAR_LARGER : INFINITY);
    if (!(rest.low.x <= rest.high.x)) rest = bounds_of_rest(s, all, widest, INFINITY);
    if (!(rest.low.x <= rest.high.x) || (widest < LARGE && FAR_LARGER * scene_box_longest(&rest) > widest))
        return;

    double together = 0;
    for (size_t i = 0; i < s->instances.count; i++) {
        if (!all[i].is_shell || FAR_LARGER * scene_box_longest(&all[i].bounds) <= widest) continue;
        all[i].share = share_around(s, i, scene_box_centre(&rest), widest / FAR_LARGER,
                                    widest >= LARGE && is_unlit(s, scene_mesh_of(s, i), false));
        if (all[i].share > LEAST_EACH) together += all[i].share;
    }
    for (size_t i = 0; together > LEAST_TOGETHER && i < s->instances.count; i++) {
        object_role role = s->instances.items[i].role;
        if (all[i].share <= LEAST_EACH || (role.reason && role.kind != ROLE_MOVING)) continue;
        role.kind = ROLE_BACKDROP,
        role.reason = "it is unlit or emissive, and surrounds the scene from far off";
        instance_set_role(&s->instances.items[i], role);
    }
}

bool backdrops_infer(scene *s)
{
    shell_facts *all = allocate(shell_facts, s->instances.count);
    if (!all) return false;
    double widest = 0;
    for (size_t i = 0; i < s->instances.count; i++) {
        if (s->instances.items[i].copy || !is_unlit(s, scene_mesh_of(s, i), true)) continue;
        scene_box bounds = scene_instance_bounds(s, i);
        all[i].is_shell = scene_box_longest(&bounds) >= SMALLEST;
        if (all[i].is_shell) widest = maxd(widest, scene_box_longest(&bounds));
    }
    for (size_t i = 0; widest > 0 && i < s->instances.count; i++) all[i].bounds = scene_instance_bounds(s, i);
    if (widest > 0) judge_shells(s, all, widest);
    free(all);
    return true;
}

/* Shining ------------------------------------------------------------------------------------------------ */

#define LEAST_WIDTH 256 /* of the sky's map */
#define TAPS 2          /* along each side of one of its pixels */

typedef struct {
    const scene *backdrops;
    const ray_tree *rays;
    const sky *behind;
    dvec3 eye;
    page *map;
} sky_painter;

static dvec3 emission_along(const sky_painter *p, dvec3 direction)
{
    const scene *s = p->backdrops;
    dvec3 sum = {0, 0, 0}, share = {1, 1, 1};
    ray r = {p->eye, direction, 0, INFINITY};
    for (ray_hit hit; brightness(share) > 0 && ray_cast(p->rays, &r, 0, &hit);
         r.near = ray_beyond(p->rays, &hit)) {
        const scene_primitive *met = scene_primitive_of(scene_mesh_of(s, hit.instance), hit.triangle);
        if (!hit.front && !material_of(s, met)->double_sided) continue;
        sum = add(sum, product(share, material_emission(s, hit.instance, hit.triangle, hit.at)));
        share = product(share, material_transmittance(s, hit.instance, hit.triangle, hit.at));
    }
    return sum;
}

static status paint_row(void *context, size_t y, int worker, error *err)
{
    (void)worker, (void)err;
    const sky_painter *p = context;
    for (int x = 0; x < p->map->width; x++) {
        dvec3 sum = {0, 0, 0};
        for (int tap = 0; tap < TAPS * TAPS; tap++) {
            int row = tap / TAPS;
            double around = 2 * PI * (x + (tap % TAPS + 0.5) / TAPS) / p->map->width - PI,
                   down = PI * ((double)y + (row + 0.5) / TAPS) / p->map->height;
            dvec3 direction = {sine(down) * cosine(around), cosine(down), sine(down) * sine(around)};
            sum = add(sum, add(emission_along(p, direction), sky_radiance(p->behind, direction)));
        }
        p->map->texels[y * (size_t)p->map->width + (size_t)x] = narrow(scale(sum, 1.0 / (TAPS * TAPS)));
    }
    return STATUS_OK;
}

/* One that the user has made cast or receive stays in the scene, and shines from there. */
static bool shines_as_sky(const scene *s, size_t instance)
{
    const scene_instance *placed = &s->instances.items[instance];
    return placed->role.kind == ROLE_BACKDROP && placed->casts_no_shadow && placed->receives_no_light &&
           mesh_is_emissive(s, scene_mesh_of(s, instance));
}

static dvec3 middle_of_rest(const scene *s)
{
    scene_box rest = SCENE_BOX_EMPTY;
    for (size_t i = 0; i < s->instances.count; i++)
        if (!s->instances.items[i].receives_no_light)
            rest = scene_box_union(rest, scene_instance_bounds(s, i));
    return rest.low.x <= rest.high.x ? scene_box_centre(&rest) : (dvec3){0, 0, 0};
}

status backdrops_shine(const scene *s, const sky *behind, isa_path isa, pool *threads, sky *out, error *err)
{
    *out = (sky){.suns = {behind->suns.items, behind->suns.count, 0}};
    bool *keep = allocate(bool, s->instances.count), any = false;
    if (!keep) return FAIL_MEMORY(err);
    for (size_t i = 0; i < s->instances.count; i++) any |= keep[i] = shines_as_sky(s, i);

    scene backdrops = {0};
    ray_tree *rays = NULL;
    status st = STATUS_OK;
    if (any) {
        int width = maxi(behind->map.width, LEAST_WIDTH);
        out->map = (page){width, width / 2, allocate(vec3, (size_t)width * (size_t)(width / 2))};
        st = out->map.texels && scene_derive(s, &backdrops) && scene_keep(&backdrops, keep)
                 ? ray_tree_build(&backdrops, isa, threads, &rays, err)
                 : FAIL_MEMORY(err);
    }
    if (rays)
        st = pool_for(threads, (size_t)out->map.height, paint_row,
                      &(sky_painter){&backdrops, rays, behind, middle_of_rest(s), &out->map}, err);
    ray_tree_free(rays);
    scene_derived_free(&backdrops);
    free(keep);
    return st;
}
