/* Marks: the cells of each tile that each source of a pass draws on. They are kept in the cache, so that
 * while the objects stay as they are, a beam that has not changed need not be read to know where it goes. */
#pragma once
#include "core/exec/beam_cache.h"

typedef struct {
    uint64_t source;
    cell_set cells;
} cell_mark;

typedef ARRAY(cell_mark) tile_marks; /* in the order of their sources */

typedef struct {
    const beam_cache *beams;
    cache_key pass_key; /* names the atlas and the pass */
    cache_key scene;    /* all else that decides the marks of a source with a given name */
    uint64_t *names;    /* for each source, as is the next */
    uint64_t
        *hashes; /* of what it adds to the film. A beam's is the caller's to set, unless it is recalled */
    tile_marks *tiles;
} mark_table;

/* For the pass that has this number in its bake. It borrows the beams. False if memory runs out; either way
 * the caller frees *out. */
bool marks_create(const beam_cache *beams, uint32_t number, mark_table *out);
void marks_free(mark_table *m); /* Accepts a zeroed one. */

/* Takes what the cache has. Sets a flag for each source that is yet to be marked, and returns how many. */
size_t marks_recall(mark_table *m, bool *is_unknown);

/* Takes some of a tile's bins. Threads may do so at once for different tiles. False if memory runs out. */
bool marks_add(mark_table *m, bin_run bins);
void marks_keep(mark_table *m);

/* The cells that a run of bins may change. */
cell_set cells_of_run(const direct_pass *d, bin_run run);
