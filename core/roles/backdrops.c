#include "core/roles/backdrops.h"

#include "core/base/sampling.h"
#include "core/base/trig.h"
#include "core/roles/components.h"
#include "core/scene/material.h"
#include "core/scene/parts.h"

/* Inferring ---------------------------------------------------------------------------------------------- */

/* In metres across. A room may have unlit or glowing walls too, so a shell under the second size must be far
 * larger than all that is in it. A larger one may have a ground that runs up to it. */
#define SMALLEST 8
#define LARGE 30
#define FAR_LARGER 3
#define SMALL_THING 6 /* times smaller than a shell */

#define FAR 0.26 /* of its size: a sky is about half that away all round, and a hall's ceiling is nearer */
#define FLAT 0.1 /* of its width: the height of a ground */
#define MOST_SHELLS 16 /* the largest */

/* Shares of all directions. A sky box may be six meshes. */
#define LEAST_EACH 0.08
#define LEAST_TOGETHER 0.35
#define LITTLE 0.05

static bool may_be_sky(const scene_material *m) { return m->unlit || material_is_emissive(m); }

/* Group 1 is the large primitives that may be sky. */
static bool group_shells(const scene *s, triangle_groups *groups, bool *any)
{
    for (const scene_instance *i = s->instances.items; i < s->instances.items + s->instances.count; i++) {
        const scene_mesh *mesh = &s->meshes.items[i->mesh];
        for (const scene_primitive *p = mesh->primitives;
             !i->copy && p < mesh->primitives + mesh->primitive_count; p++) {
            scene_box around = SCENE_BOX_EMPTY;
            if (!may_be_sky(material_of(s, p))) continue;
            for (uint32_t v = p->first_vertex; v < p->first_vertex + p->vertex_count; v++)
                around = scene_box_with(around, affine_point(&i->world, widen(mesh->positions[v])));
            if (scene_box_longest(&around) < SMALLEST) continue;
            uint32_t **own = &groups->items[i->mesh];
            if (!*own && !(*own = allocate(uint32_t, mesh->triangle_count))) return false;
            for (uint32_t t = 0; t < p->triangle_count; t++) (*own)[p->first_triangle + t] = *any = true;
        }
    }
    return true;
}

typedef struct {
    scene *scene;
    scene_box *bounds; /* of each instance */
    int count;
    uint32_t shells[MOST_SHELLS]; /* the largest first */
} shell_search;

static double size_of(const shell_search *h, size_t instance)
{
    return scene_box_longest(&h->bounds[instance]);
}

static void offer_shell(shell_search *h, uint32_t instance)
{
    if (h->count == MOST_SHELLS && size_of(h, instance) <= size_of(h, h->shells[MOST_SHELLS - 1])) return;
    int at = mini(h->count, MOST_SHELLS - 1);
    h->count = at + 1;
    for (; at > 0 && size_of(h, h->shells[at - 1]) < size_of(h, instance); at--)
        h->shells[at] = h->shells[at - 1];
    h->shells[at] = instance;
}

/* The place from which a shell is judged. */
typedef struct {
    dvec3 eye;
    bool has_ground;
} shell_view;

/* The middle of the small things about it, or if there are none, of the large ones. False if it holds
 * nothing, or too much for its size. */
static bool find_view(const shell_search *h, uint32_t shell, shell_view *out)
{
    double size = size_of(h, shell);
    scene_box small = SCENE_BOX_EMPTY, large = SCENE_BOX_EMPTY;
    out->has_ground = false;
    for (uint32_t i = 0; i < h->scene->instances.count; i++) {
        bool is_small = SMALL_THING * size_of(h, i) <= size, is_shell = false;
        for (int k = 0; !is_small && k < h->count; k++) is_shell |= h->shells[k] == i;
        dvec3 offset = sub(scene_box_centre(&h->bounds[i]), scene_box_centre(&h->bounds[shell]));
        if (is_shell || length(offset) > 0.7 * size || h->scene->instances.items[i].role.kind == ROLE_HIDDEN)
            continue;
        *(is_small ? &small : &large) = scene_box_union(is_small ? small : large, h->bounds[i]);
        out->has_ground |= scene_box_size(&h->bounds[i]).y < FLAT * size_of(h, i);
    }
    bool has_small = small.low.x <= small.high.x, has_large = large.low.x <= large.high.x;
    out->eye = scene_box_centre(has_small ? &small : &large);
    scene_box all = scene_box_union(small, large);
    return (has_small || has_large) && (size >= LARGE || FAR_LARGER * scene_box_longest(&all) <= size);
}

/* A material may glow in only a few spots of its texture, as a wall with lamps on it does. */
static bool shows_own_light(const scene *s, uint32_t instance, uint32_t triangle)
{
    const dvec2 middle = {1.0 / 3, 1.0 / 3};
    const scene_material *m = material_of(s, scene_primitive_of(scene_mesh_of(s, instance), triangle));
    return m->unlit || brightness(m->color) == 0 ||
           brightness(material_emission(s, instance, triangle, middle)) > 0;
}

/* How much of the view it fills from far off. That is 0 for a hall: one whose walls or ceiling are near, or
 * whose own floor is the ground. */
static double share_around(const shell_search *h, uint32_t shell, const shell_view *view)
{
    const scene *s = h->scene;
    double far = 0, near = 0, size = size_of(h, shell);
    for (uint32_t t = 0; t < scene_mesh_of(s, shell)->triangle_count; t++) {
        dvec3 c[3];
        scene_triangle_corners(s, shell, t, c);
        for (int k = 0; k < 3; k++) c[k] = sub(c[k], view->eye);
        double share = solid_angle(c[0], c[1], c[2]) / (4 * PI);
        bool is_floor = maxd(c[0].y, maxd(c[1].y, c[2].y)) <= SCENE_CONTACT;
        if (fabs(dot(unit(area_normal(c[0], c[1], c[2])), c[0])) > FAR * size)
            far += shows_own_light(s, shell, t) ? share : 0;
        else if (!is_floor || !view->has_ground)
            near += fabs(share);
    }
    return near < LITTLE && fabs(far) > LEAST_EACH ? fabs(far) : 0;
}

static bool is_backdrop(const shell_search *h, uint32_t shell)
{
    const object_role *role = &h->scene->instances.items[shell].role;
    shell_view view;
    if ((role->reason && role->kind != ROLE_MOVING) || !find_view(h, shell, &view) ||
        share_around(h, shell, &view) == 0)
        return false;
    double together = 0;
    for (const uint32_t *other = h->shells; other < h->shells + h->count; other++)
        if (size_of(h, *other) < 2 * size_of(h, shell) && size_of(h, shell) < 2 * size_of(h, *other))
            together += share_around(h, *other, &view);
    return together > LEAST_TOGETHER;
}

/* Of a scene that is divided by group_shells. */
static bool judge_shells(scene *s, const uint32_t *group_of, bool *any)
{
    shell_search h = {s, .bounds = allocate(scene_box, s->instances.count)};
    *any = false;
    if (!h.bounds) return false;
    for (uint32_t i = 0; i < s->instances.count; i++) {
        h.bounds[i] = scene_instance_bounds(s, i);
        const scene_instance *placed = &s->instances.items[i];
        if (group_of[placed->mesh] && !placed->copy && size_of(&h, i) >= SMALLEST) offer_shell(&h, i);
    }
    for (const uint32_t *shell = h.shells; shell < h.shells + h.count; shell++) {
        if (!is_backdrop(&h, *shell)) continue;
        object_role role = s->instances.items[*shell].role;
        role.kind = ROLE_BACKDROP,
        role.reason = "it is unlit or emissive, and surrounds the scene from far off";
        instance_set_role(&s->instances.items[*shell], role);
        *any = true;
    }
    free(h.bounds);
    return true;
}

static bool divide_and_judge(scene *s, const triangle_groups *groups, bool *any)
{
    uint32_t *group_of;
    bool ok = scene_divide(s, groups, &group_of) && judge_shells(s, group_of, any);
    free(group_of);
    return ok;
}

/* A trial comes first, so that a scene with no backdrop is not divided. */
bool backdrops_infer(scene *s)
{
    triangle_groups groups;
    scene trial = {0};
    bool any = false, ok = triangle_groups_create(s, &groups) && group_shells(s, &groups, &any);
    if (ok && any) ok = scene_derive(s, &trial) && divide_and_judge(&trial, &groups, &any);
    scene_derived_free(&trial);
    if (ok && any) ok = divide_and_judge(s, &groups, &any);
    triangle_groups_free(&groups);
    return ok;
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
            dvec2 within = stratum(tap, TAPS);
            double around = 2 * PI * (x + within.x) / p->map->width - PI,
                   down = PI * ((double)y + within.y) / p->map->height;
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
