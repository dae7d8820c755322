/* Light probes: the light in the air, for things that move. They stand in the cells of an octree, most often
 * one to a cell. docs/probes.md gives their file and their lookup, which engines repeat. */
#pragma once
#include "core/lights/shadowmask.h"
#include "core/probes/harmonics.h"
#include "core/probes/wall_map.h"

#define PROBE_LEVELS 28

/* Its side is that of level 0, doubled for each level; and it is so many of those from the grid's origin. */
typedef struct {
    int32_t level, x, y, z;
} probe_cell;

int probe_cell_compare(const void *left, const void *right); /* member by member, for qsort */

typedef struct {
    probe_cell cell;
    vec3 offset; /* from the cell's centre, in its sides */
    wall_map walls;
    float mask[MASK_CHANNELS]; /* how much of the shadowmask's lights it sees */
} light_probe;

typedef struct {
    scene_box bounds; /* that the cells fill. Its low corner is their origin */
    double side;      /* at level 0 */
} probe_grid;

static inline double probe_cell_side(const probe_grid *g, probe_cell c) { return ldexp(g->side, c.level); }

/* At an offset from a cell's centre. */
static inline dvec3 probe_grid_point(const probe_grid *g, probe_cell c, vec3 offset)
{
    return add(g->bounds.low,
               scale(add((dvec3){c.x + 0.5, c.y + 0.5, c.z + 0.5}, widen(offset)), probe_cell_side(g, c)));
}

typedef ARRAY(light_probe) probe_list;

/* Zeroed, there are none. */
typedef struct {
    probe_grid grid;
    probe_list probes; /* in the order of their cells */
    uint32_t group_count;
    harmonics *light; /* in nits: for each group, one for each probe */
} probe_set;

void probe_set_free(probe_set *set);

static inline dvec3 probe_position(const probe_set *set, size_t number)
{
    return probe_grid_point(&set->grid, set->probes.items[number].cell, set->probes.items[number].offset);
}

static inline harmonics *probe_group_light(const probe_set *set, uint32_t group)
{
    return set->light + group * set->probes.count;
}

/* How much a probe counts at a point: 1 at the centre of a cell of level 0, if it is in plain sight. */
double probe_weight(const probe_grid *g, const light_probe *p, dvec3 point);

/* The sum of all their weights. It adds their light in all groups, times those, to *light unless that is
 * NULL. */
double probes_weigh(const probe_set *set, dvec3 point, harmonics *light);

/* In lux, for a unit normal. A point outside the bounds is taken to the nearest within. */
vec3 probes_irradiance(const probe_set *set, dvec3 point, vec3 normal);
