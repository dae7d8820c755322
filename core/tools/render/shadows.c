#include "core/tools/render/shadows.h"

#include "core/scene/material.h"

#define BATCH_PIXELS 0x1p25 /* 128 MiB */
#define LEAST_SIDE 192
#define FULL_SIZE_LIGHTS 16 /* with more than these, each shadow matters less and maps shrink */
#define SUN_SIDES 3         /* a sun's one map is this many times as wide as a lamp's */

static bool prepare_mesh(const scene *s, const scene_mesh *mesh, shadow_mesh *out)
{
    dvec3 low = widen(mesh->positions[0]), high = low;
    for (uint32_t i = 1; i < mesh->vertex_count; i++) {
        dvec3 p = widen(mesh->positions[i]);
        low = (dvec3){mind(low.x, p.x), mind(low.y, p.y), mind(low.z, p.z)};
        high = (dvec3){maxd(high.x, p.x), maxd(high.y, p.y), maxd(high.z, p.z)};
    }
    out->bounds = extent_between(low, high);
    for (const scene_primitive *p = mesh->primitives; p < mesh->primitives + mesh->primitive_count; p++) {
        bool is_glass = p->see_through && material_of(s, p)->alpha_mode != ALPHA_MASK;
        for (uint32_t t = 0; !is_glass && t < p->triangle_count; t++)
            if (!array_push(&out->triangles, mesh->triangles[p->first_triangle + t])) return false;
    }
    return true;
}

bool shadows_create(const scene *s, const light_set *lights, int height, isa_path isa, shadows *out)
{
    double crowding = sqrt(maxd((double)lights->count / FULL_SIZE_LIGHTS, 1));
    int side = (int)clampd(height / crowding, LEAST_SIDE, 2048);
    size_t capacity = (size_t)clampd(BATCH_PIXELS / (LAMP_BEAMS * side * side), 1, (double)lights->count);
    *out = (shadows){.scene = s,
                     .sources = lights,
                     .isa = isa,
                     .side = side,
                     .meshes = allocate(shadow_mesh, s->meshes.count),
                     .lights = allocate(shadow_light, capacity),
                     .capacity = capacity};
    bool ok = out->meshes && out->lights;
    for (size_t i = 0; ok && i < s->meshes.count; i++)
        ok = prepare_mesh(s, &s->meshes.items[i], &out->meshes[i]);
    return ok;
}

void shadows_free(shadows *s)
{
    for (size_t i = 0; s->meshes && i < s->scene->meshes.count; i++) array_free(&s->meshes[i].triangles);
    for (size_t i = 0; s->lights && i < s->capacity * LAMP_BEAMS; i++)
        depth_map_free(&s->lights[i / LAMP_BEAMS].beams[i % LAMP_BEAMS].map);
    free(s->meshes);
    free(s->lights);
}

void shadows_forget(shadows *s)
{
    for (size_t i = 0; i < s->capacity * LAMP_BEAMS; i++)
        s->lights[i / LAMP_BEAMS].beams[i % LAMP_BEAMS].drawn = false;
}

/* The most that dot(direction, p) comes to over a placed box. */
static double furthest(const affine *m, const extent *e, dvec3 direction)
{
    return dot(direction, affine_point(m, e->centre)) + fabs(dot(direction, m->x)) * e->half.x +
           fabs(dot(direction, m->y)) * e->half.y + fabs(dot(direction, m->z)) * e->half.z;
}

bool shadow_beam_meets(const shadow_beam *b, const affine *to_beam, const extent *e)
{
    if (e->half.x < 0 || -furthest(to_beam, e, (dvec3){0, 0, -1}) > b->beam.range) return false;
    dvec2 low = b->window.low, high = b->window.high;
    const dvec3 sides[] = {{1, 0, -low.x}, {-1, 0, high.x}, {0, 1, -low.y}, {0, -1, high.y}};
    for (const dvec3 *side = sides; side < sides + COUNT_OF(sides); side++)
        if (b->beam.parallel ? furthest(to_beam, e, (dvec3){side->x, side->y, 0}) + side->z < 0
                             : furthest(to_beam, e, *side) < 0)
            return false;
    return true;
}

static affine camera_to_world(const camera *c)
{
    return (affine){c->axis[0], c->axis[1], c->axis[2], c->eye};
}

static bool casts_shadow(const scene_instance *placed)
{
    return !placed->casts_no_shadow && !role_is_shadowless_level(&placed->role);
}

/* One beam that takes in all that is in view, from behind all that could shadow it. */
static start_beam sun_beam(const shadows *s, dvec3 forward, const camera *c)
{
    dvec3 up = perpendicular(forward);
    start_beam b = {.parallel = true, .origin = c->eye, .axis = {cross(up, forward), up, forward}};
    affine view = camera_to_world(c), to_beam = beam_placement(&b, &view);
    double reach[5] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY, 0}, behind = 0;
    const dvec3 ways[5] = {{1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}, {0, 0, 1}};
    for (const extent *e = s->in_view; e < s->in_view + s->view_count; e++)
        for (int k = 0; e->half.x >= 0 && k < 5; k++)
            reach[k] = maxd(reach[k], furthest(&to_beam, e, ways[k]) + 1e-3);
    for (size_t i = 0; i < s->scene->instances.count; i++) {
        const scene_instance *placed = &s->scene->instances.items[i];
        if (!casts_shadow(placed)) continue;
        affine m = beam_placement(&b, &placed->world);
        behind = maxd(behind, furthest(&m, &s->meshes[placed->mesh].bounds, (dvec3){0, 0, -1}) + 1e-3);
    }
    b.origin = sub(b.origin, scale(forward, behind));
    b.range = 1.01 * (behind + reach[4]);
    b.corner_count = 2; /* opposite ones, which is all that a map needs */
    b.corner[0] = (dvec2){-reach[1], -reach[3]}, b.corner[1] = (dvec2){reach[0], reach[2]};
    return b;
}

static bool aim_light(shadows *s, uint32_t number, const camera *c, start_beams *beams, shadow_light *out)
{
    const light_source *light = &s->sources->items[number];
    light_bounds bounds = light_bound(light);
    bool is_same_lamp = out->light == light && bounds.w != 0;
    beams->count = 0;
    if (!(bounds.w == 0 ? array_push(beams, sun_beam(s, bounds.axis, c))
                        : light_start_beams(light, &(box){0}, beams)))
        return false;

    affine view = camera_to_world(c);
    out->light = light;
    out->beam_count = (int)beams->count;
    for (size_t i = 0; i < beams->count; i++) {
        shadow_beam *b = &out->beams[i];
        b->beam = beams->items[i];
        b->window = window_bounds(&b->beam);
        b->from_camera = beam_placement(&b->beam, &view);
        b->drawn &= is_same_lamp;
    }
    return true;
}

static status draw_beam(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const shadows *s = context;
    shadow_light *light = &s->lights[index / LAMP_BEAMS];
    shadow_beam *b = &light->beams[index % LAMP_BEAMS];
    if (b - light->beams >= light->beam_count || b->drawn) return STATUS_OK;
    for (size_t i = 0; !b->drawn && i < s->view_count; i++)
        b->drawn = shadow_beam_meets(b, &b->from_camera, &s->in_view[i]);
    if (!b->drawn) return STATUS_OK;

    dvec2 size = sub2(b->window.high, b->window.low);
    double pixel = maxd(size.x, size.y) / (b->beam.parallel ? SUN_SIDES * s->side : s->side);
    if (!depth_map_begin(&b->map, &b->beam, b->window, pixel, 0)) return FAIL_MEMORY(err);
    for (size_t i = 0; !light->light->casts_no_shadow && i < s->scene->instances.count; i++) {
        const scene_instance *placed = &s->scene->instances.items[i];
        const scene_mesh *mesh = &s->scene->meshes.items[placed->mesh];
        const shadow_mesh *caster = &s->meshes[placed->mesh];
        affine to_beam = beam_placement(&b->beam, &placed->world);
        if (!casts_shadow(placed) || !shadow_beam_meets(b, &to_beam, &caster->bounds)) continue;
        depth_mesh drawn = {mesh->positions, caster->triangles.items, mesh->vertex_count,
                            caster->triangles.count};
        if (drawn.triangle_count && !depth_map_draw(&b->map, s->isa, &drawn, &placed->world))
            return FAIL_MEMORY(err);
    }
    array_free(&b->map.projected); /* or memory would grow with maps times vertices */
    return STATUS_OK;
}

status shadows_draw(shadows *s, size_t first, const camera *c, const extent *in_view, size_t view_count,
                    pool *threads, error *err)
{
    size_t left = s->sources->count - first;
    s->count = left < s->capacity ? left : s->capacity;
    s->in_view = in_view, s->view_count = view_count;

    start_beams beams = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < s->count; i++)
        ok = aim_light(s, (uint32_t)(first + i), c, &beams, &s->lights[i]);
    array_free(&beams);
    return ok ? pool_for(threads, s->count * LAMP_BEAMS, draw_beam, s, err) : FAIL_MEMORY(err);
}
