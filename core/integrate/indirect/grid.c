#include "core/integrate/indirect/grid.h"

#include <string.h>

/* Walls stand at round numbers. The grid is shifted off those, or rounding would deal their surfels to both
 * sides. */
#define GRID_SHIFT 0.3183

/* Times an octave's texel size, where the next ones begin. A curved chart stretches its texels by less. */
#define COARSER 1.7
#define FINER 0.55
#define MOST_OCTAVES 16

typedef struct {
    int64_t x, y, z, octave;
} grid_address;

typedef struct grid_slot {
    grid_address at;
    uint32_t number; /* one more than its cell's, or 0 in an empty slot */
} grid_slot;

static uint64_t hash_of(const grid_address *at)
{
    const uint64_t prime = 1000003;
    return scramble((((uint64_t)at->octave * prime + (uint64_t)at->x) * prime + (uint64_t)at->y) * prime +
                    (uint64_t)at->z);
}

static grid_slot *slot_for(const cell_grid *grid, const grid_address *at)
{
    for (uint64_t hash = hash_of(at);; hash++) {
        grid_slot *slot = &grid->slots[hash & (grid->slot_count - 1)];
        if (slot->number == 0 || memcmp(&slot->at, at, sizeof *at) == 0) return slot;
    }
}

static bool grow(cell_grid *grid)
{
    cell_grid larger = {.slot_count = grid->slot_count ? 2 * grid->slot_count : 256};
    larger.slots = allocate(grid_slot, larger.slot_count);
    if (!larger.slots) return false;
    for (size_t i = 0; i < grid->slot_count; i++)
        if (grid->slots[i].number) *slot_for(&larger, &grid->slots[i].at) = grid->slots[i];
    free(grid->slots);
    grid->slots = larger.slots, grid->slot_count = larger.slot_count;
    return true;
}

static int octave_of(const surfel_set *set, const surfel *s)
{
    double size = s->size / set->atlas->texel_size;
    int octave = 0;
    for (; octave < MOST_OCTAVES && size > COARSER; octave++) size /= 2;
    for (; octave > -MOST_OCTAVES && size < FINER; octave--) size *= 2;
    return octave;
}

static int64_t cell_along(double coordinate, double side)
{
    const double limit = 0x1p60; /* fits an integer */
    return (int64_t)floor(clampd(coordinate / side + GRID_SHIFT, -limit, limit));
}

static double side_in(const cell_grid *grid, int octave)
{
    return ldexp(CELL_TEXELS * grid->surfels->atlas->texel_size, octave);
}

static grid_address address_of(const cell_grid *grid, dvec3 place, int octave)
{
    double side = side_in(grid, octave);
    return (grid_address){cell_along(place.x, side), cell_along(place.y, side), cell_along(place.z, side),
                          octave};
}

const grid_cell *cell_grid_find(const cell_grid *grid, dvec3 place)
{
    for (int octave = -MOST_OCTAVES; grid->slots && octave <= MOST_OCTAVES; octave++) {
        grid_address at = address_of(grid, place, octave);
        uint32_t number = slot_for(grid, &at)->number;
        if (number) return &grid->cells.items[number - 1];
    }
    return NULL;
}

/* The number of a surfel's cell, which is made if there is none yet. False if memory runs out. */
static bool place_surfel(cell_grid *grid, const surfel *s, uint32_t *out)
{
    const surfel_set *surfels = grid->surfels;
    if (2 * grid->cells.count >= grid->slot_count && !grow(grid)) return false;
    grid_address at = address_of(grid, surfel_place(surfels, s), octave_of(surfels, s));
    grid_slot *slot = slot_for(grid, &at);
    if (slot->number == 0) {
        double side = side_in(grid, (int)at.octave);
        dvec3 low = {(double)at.x - GRID_SHIFT, (double)at.y - GRID_SHIFT, (double)at.z - GRID_SHIFT};
        grid_cell fresh = {.low = sub(scale(low, side), surfels->centre), .side = side, .seed = hash_of(&at)};
        if (!array_push(&grid->cells, fresh)) return false;
        *slot = (grid_slot){at, (uint32_t)grid->cells.count};
    }
    *out = slot->number - 1;
    return true;
}

static bool holds(const grid_cell *cell, const surfel *s)
{
    dvec3 within = sub(widen(s->position), cell->low);
    return mind(mind(within.x, within.y), within.z) >= 0 &&
           maxd(maxd(within.x, within.y), within.z) < cell->side;
}

/* Most surfels are in the cell of the one before. */
static bool place_surfels(cell_grid *grid, uint32_t *cell_of)
{
    const surfel *all = grid->surfels->surfels.items;
    bool ok = true;
    for (size_t i = 0; ok && i < grid->surfels->surfels.count; i++) {
        if (i > 0 && all[i].size == all[i - 1].size && holds(&grid->cells.items[cell_of[i - 1]], &all[i]))
            cell_of[i] = cell_of[i - 1];
        else
            ok = place_surfel(grid, &all[i], &cell_of[i]);
        if (ok) grid->cells.items[cell_of[i]].count++;
    }
    return ok;
}

bool cell_grid_build(const surfel_set *surfels, uint32_t *members, cell_grid *out)
{
    size_t count = surfels->surfels.count;
    *out = (cell_grid){.surfels = surfels};
    uint32_t *cell_of = allocate(uint32_t, count), total = 0;
    bool ok = cell_of && place_surfels(out, cell_of);
    for (size_t i = 0; ok && i < out->cells.count; i++) {
        grid_cell *cell = &out->cells.items[i];
        cell->first = total, total += cell->count, cell->count = 0;
    }
    for (uint32_t i = 0; ok && i < count; i++) {
        grid_cell *cell = &out->cells.items[cell_of[i]];
        members[cell->first + cell->count++] = i;
    }
    free(cell_of);
    return ok;
}

void cell_grid_free(cell_grid *grid)
{
    array_free(&grid->cells);
    free(grid->slots);
    *grid = (cell_grid){0};
}
