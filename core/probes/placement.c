/* First each cell gets a probe near its centre, unless that is inside a solid. Then a cell that has surfaces
 * in it gets one more wherever it has air that no probe sees, as on the far side of a wall. */
#include "core/probes/placement.h"

#include "core/base/sampling.h"
#include "core/lights/light_tree.h"
#include "core/scene/material.h"

#include <string.h>

#define LOOK_RAYS 24
#define CLEARANCE 0.25 /* sides of its cell: how far a probe keeps from surfaces, if it can */
/* Metres between the points that are tried, so that no ball of 60 cm slips between them. */
#define LEAST_AIR 0.35
#define MOST_ACROSS 4 /* such points, along a cell */
#define COVERED 0.05  /* the weight of the probes at a point, below which it gets its own */

#define MOSTLY_BACKS 0.6 /* of what a point sees, */
#define MANY_BACKS 0.15  /* and of all its view: then it is inside a solid */

/* But a closed, double-sided shell is a room if so many rays go so many metres, and so is any such shell that
 * has one of the nearest lamps in it. */
#define NEAREST_LAMPS 4
#define ROOMY_RAYS 3
#define ROOMY_DISTANCE 1.0

typedef struct {
    probe_list probes;
    double room; /* about its centre */
} placed_cell;

typedef struct {
    const probe_request *asked;
    probe_set *set;
    light_tree lamps;
    probe_cells cells;
    placed_cell *placed; /* one for each */
    dvec3 look_directions[LOOK_RAYS], wall_directions[WALL_RAYS];
} probe_placer;

typedef struct {
    bool is_inside;
    double room; /* to the nearest surface, in metres */
    dvec3 step;  /* that takes it clear of that */
} look_around;

static bool sees_a_lamp(const probe_placer *p, dvec3 point)
{
    const probe_scene *world = &p->asked->world;
    shortlist nearby = {0};
    shortlist_move(&nearby, &p->lamps, point, 0);
    for (int i = 0, tried = 0; i < nearby.count && tried < NEAREST_LAMPS; i++) {
        const light_source *l = &world->lights->items[nearby.lights[i]];
        light_bounds b = light_bound(l);
        if (b.w == 0 || l->casts_no_shadow) continue;
        ray r = light_shadow_ray(l, point, light_way(&b, point), ray_clearance(world->rays));
        if (!ray_blocked(world->rays, &r, RAY_NOT_SOLID)) return true;
        tried++;
    }
    return false;
}

/* One that stands on a floor shows that floor's front, but nothing else. */
static bool is_inside_solid(const probe_placer *p, const ray *rays, const ray_hit *hits, const bool *found)
{
    const scene *s = p->asked->world.patches->geometry->scene;
    int met = 0, backs = 0, double_sided = 0, roomy = 0;
    bool is_roofed = true;
    for (int i = 0; i < LOOK_RAYS; i++) {
        bool is_back = found[i] && !hits[i].front;
        met += found[i], backs += is_back, is_roofed &= is_back || rays[i].direction.y < 0;
        roomy += !found[i] || hits[i].distance >= ROOMY_DISTANCE;
        if (!is_back) continue;
        double_sided +=
            material_of(s, scene_primitive_of(scene_mesh_of(s, hits[i].instance), hits[i].triangle))
                ->double_sided;
    }
    if (!is_roofed && !(backs > MOSTLY_BACKS * met && backs > MANY_BACKS * LOOK_RAYS)) return false;
    bool is_shell = double_sided == backs && met == LOOK_RAYS;
    return roomy < ROOMY_RAYS || !(is_shell || sees_a_lamp(p, rays->origin));
}

/* The second half of the rays run opposite to the first. */
static look_around look_from(const probe_placer *p, dvec3 point, double side)
{
    ray rays[LOOK_RAYS];
    ray_hit hits[LOOK_RAYS];
    bool found[LOOK_RAYS];
    for (int i = 0; i < LOOK_RAYS; i++) rays[i] = (ray){point, p->look_directions[i], 0, INFINITY};
    ray_stream_cast(p->asked->world.rays, rays, LOOK_RAYS, RAY_NOT_SOLID, hits, found);

    int nearest = 0;
    for (int i = 0; i < LOOK_RAYS; i++) {
        if (!found[i]) hits[i].distance = INFINITY;
        if (hits[i].distance < hits[nearest].distance) nearest = i;
    }
    int opposite = (nearest + LOOK_RAYS / 2) % LOOK_RAYS;
    double room = hits[nearest].distance,
           step = room < CLEARANCE * side
                      ? mind(CLEARANCE * side - room, (hits[opposite].distance - room) / 2)
                      : 0;
    return (look_around){is_inside_solid(p, rays, hits, found), room, scale(rays[opposite].direction, step)};
}

static void map_walls(const probe_placer *p, dvec3 point, double side, wall_map *out)
{
    ray rays[WALL_RAYS];
    ray_hit hits[WALL_RAYS];
    bool found[WALL_RAYS];
    for (int i = 0; i < WALL_RAYS; i++) rays[i] = (ray){point, p->wall_directions[i], 0, WALL_REACH * side};
    ray_stream_cast(p->asked->world.rays, rays, WALL_RAYS, RAY_NOT_SOLID, hits, found);

    wall_hit met[WALL_RAYS] = {0};
    for (int i = 0; i < WALL_RAYS; i++) {
        if (!found[i]) continue;
        dvec3 corner[3];
        scene_triangle_corners(p->asked->world.patches->geometry->scene, hits[i].instance, hits[i].triangle,
                               corner);
        dvec3 normal = unit(area_normal(corner[0], corner[1], corner[2]));
        met[i] = (wall_hit){narrow(scale(rays[i].direction, hits[i].distance / side)),
                            narrow(scale(normal, dot(normal, rays[i].direction) < 0 ? 1 : -1))};
    }
    wall_map_fit(met, out);
}

/* Near a point, unless that is inside a solid. False if memory runs out. */
static bool try_probe(const probe_placer *p, size_t number, dvec3 point, look_around *seen)
{
    const probe_grid *g = &p->set->grid;
    light_probe next = {.cell = p->cells.items[number]};
    double side = probe_cell_side(g, next.cell);
    *seen = look_from(p, point, side);
    if (seen->is_inside) return true;
    next.offset =
        narrow(scale(sub(add(point, seen->step), probe_grid_point(g, next.cell, next.offset)), 1 / side));
    map_walls(p, probe_grid_point(g, next.cell, next.offset), side, &next.walls);
    return array_push(&p->placed[number].probes, next) && array_trim(&p->placed[number].probes);
}

/* From 0 to 1 across the part of a cell that is within the bounds. */
static dvec3 point_in_cell(const probe_grid *g, probe_cell c, dvec3 at)
{
    dvec3 low = probe_grid_point(g, c, (vec3){-0.5f, -0.5f, -0.5f}),
          high = leastd(probe_grid_point(g, c, (vec3){0.5f, 0.5f, 0.5f}), g->bounds.high);
    return add(low, product(sub(high, low), at));
}

static status place_first(void *context, size_t number, int worker, error *err)
{
    (void)worker;
    const probe_placer *p = context;
    const probe_cell c = p->cells.items[number];
    look_around seen;
    if (!try_probe(p, number, point_in_cell(&p->set->grid, c, (dvec3){0.5, 0.5, 0.5}), &seen))
        return FAIL_MEMORY(err);
    p->placed[number].room = seen.room;
    return STATUS_OK;
}

static status place_more(void *context, size_t number, int worker, error *err)
{
    (void)worker;
    const probe_placer *p = context;
    const probe_grid *g = &p->set->grid;
    const probe_list *own = &p->placed[number].probes;
    const probe_cell c = p->cells.items[number];
    double side = probe_cell_side(g, c);
    int across = (int)clampd(ceil(side / LEAST_AIR), 2, MOST_ACROSS);
    for (int k = 0; k < across * across * across; k++) {
        int row = k / across % across, layer = k / across / across;
        dvec3 at = scale((dvec3){k % across + 0.5, row + 0.5, layer + 0.5}, 1.0 / across),
              point = point_in_cell(g, c, at);
        if (side * length(sub(at, (dvec3){0.5, 0.5, 0.5})) < p->placed[number].room / 2) continue;
        double weight = probes_weigh(p->set, point, NULL);
        for (size_t i = 0; i < own->count; i++) weight += probe_weight(g, &own->items[i], point);
        if (weight < ldexp(COVERED, -2 * c.level) && !try_probe(p, number, point, &(look_around){0}))
            return FAIL_MEMORY(err);
    }
    return STATUS_OK;
}

/* Moves the cells' probes into the set, among those that it has. False if memory runs out. */
static bool collect(const probe_placer *p)
{
    probe_list before = p->set->probes, *all = &p->set->probes;
    *all = (probe_list){0};
    bool ok = true;
    for (size_t i = 0, next = 0; ok && i < p->cells.count; i++) {
        for (; ok && next < before.count &&
               probe_cell_compare(&before.items[next].cell, &p->cells.items[i]) == 0;
             next++)
            ok = array_push(all, before.items[next]);
        for (size_t k = 0; ok && k < p->placed[i].probes.count; k++)
            ok = array_push(all, p->placed[i].probes.items[k]);
        array_free(&p->placed[i].probes);
    }
    array_free(&before);
    return ok;
}

static status place(probe_placer *p, error *err)
{
    const probe_request *asked = p->asked;
    TRY(octree_choose_cells(&asked->world, asked->spacing, &p->set->grid, &p->cells, err));
    if (!(p->placed = allocate(placed_cell, p->cells.count)) ||
        !light_tree_build(asked->world.lights, ray_centre(asked->world.rays), &p->lamps))
        return FAIL_MEMORY(err);
    TRY(progress_for(asked->progress, asked->threads, p->cells.count, place_first, p, err));
    if (!collect(p)) return FAIL_MEMORY(err);
    TRY(pool_for(asked->threads, p->cells.count, place_more, p, err));
    return collect(p) && (p->set->light = allocate(harmonics, asked->group_count * p->set->probes.count))
               ? STATUS_OK
               : FAIL_MEMORY(err);
}

status probes_place(const probe_request *asked, probe_set *out, error *err)
{
    *out = (probe_set){.group_count = asked->group_count};
    probe_placer p = {asked, .set = out};
    sequence numbers = sequence_from(0);
    for (int i = 0; i < LOOK_RAYS / 2; i++) {
        dvec3 u = sequence_next(&numbers);
        p.look_directions[i] = hemisphere_point((dvec2){u.x, u.y}),
        p.look_directions[i + LOOK_RAYS / 2] = scale(p.look_directions[i], -1);
    }
    for (int i = 0; i < WALL_RAYS; i++) p.wall_directions[i] = wall_ray_direction(i);

    status st = place(&p, err);
    for (size_t i = 0; p.placed && i < p.cells.count; i++) array_free(&p.placed[i].probes);
    free(p.placed);
    light_tree_free(&p.lamps);
    array_free(&p.cells);
    return st;
}
