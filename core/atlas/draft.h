/* A layout in the making: its charts, and their footprints. */
#pragma once
#include "core/atlas/pack.h"
#include "core/atlas/sharing.h"

/* Starts zeroed, but for its plan. */
typedef struct {
    const layout_plan *plan;
    chart_set set;
    footprint *shapes; /* two for each chart: upright and transposed */
    atlas_given given;
    uint32_t *island_of; /* for each triangle, if the given coordinates are kept */
} draft;

/* In the order in which they are called. Those that return false have run out of memory. */

bool draft_unfold(draft *d, const scene *s, const atlas_options *options, pool *threads, int worker);

/* Roughly, and if anything too few: the texels that all its instances will take, padding included. */
double draft_texels(const draft *d, int padding);

bool draft_begin_tracing(draft *d); /* once it is cut */
/* Safe to call concurrently for different charts. */
bool draft_trace(draft *d, size_t chart_index, int coarsest_mip);
pack_item draft_item(const draft *d, size_t chart_index);

/* There is an item for each chart, whose `page` is the number of its block. Leaves the layout's blocks alone.
 */
bool draft_finish(const draft *d, const pack_item *items, uint32_t triangle_count, atlas_layout *out);

void draft_free(draft *d);
