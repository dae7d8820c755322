/* Grid cells: the surfels in one cube of space, which are one task's work and share a guide. The cubes follow
 * from places in the world, and so does every seed. So the same texels get the same rays wherever they are
 * packed. Texels of each octave of size have a grid of their own. */
#pragma once
#include "core/integrate/indirect/surfels.h"

#define CELL_TEXELS 32 /* across */

typedef struct {
    dvec3 low; /* as a surfel's position */
    double side;
    uint64_t seed;
    uint32_t first, count; /* its surfels, among the members */
} grid_cell;

typedef struct {
    const surfel_set *surfels;
    ARRAY(grid_cell) cells;
    struct grid_slot *slots; /* a hash table of them, by place */
    size_t slot_count;
} cell_grid;

/* Fills `members` with every surfel's number, once. Borrows the surfels. False if memory runs out. Either way
 * the caller frees *out. */
bool cell_grid_build(const surfel_set *surfels, uint32_t *members, cell_grid *out);
void cell_grid_free(cell_grid *grid);

/* The one about a place in the world that has the finest texels, or NULL. */
const grid_cell *cell_grid_find(const cell_grid *grid, dvec3 place);

static inline vec3 cell_centre(const grid_cell *cell)
{
    return narrow(add(cell->low, (dvec3){cell->side / 2, cell->side / 2, cell->side / 2}));
}
