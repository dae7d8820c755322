/* A layout in the making: its charts, and what it brings to the pages.
 *
 * A layout with one instance brings its charts, to be packed freely, and ends with a block for each page that
 * they reach. A shared one packs its charts into blocks first, and brings those once for each instance. So
 * does one that keeps its mesh's coordinates: it is a single chart, which must not be turned. */
#pragma once
#include "core/atlas/pack.h"
#include "core/atlas/sharing.h"

/* Starts zeroed, but for its plan. */
typedef struct {
    const layout_plan *plan;
    chart_set set;
    footprint *shapes; /* two for each chart: upright and transposed */
    pack_item *items;  /* one for each chart: its place in a block, or in a page */
    page_list blocks;
    footprint *block_shapes; /* if it packs its own blocks */
    atlas_given given;
    uint32_t *island_of; /* for each triangle, if the given coordinates are kept */
} draft;

static inline bool draft_has_blocks(const draft *d) { return d->plan->instance_count > 1 || d->given.kept; }

/* In the order in which they are called. Those that return false have run out of memory. */

bool draft_unfold(draft *d, const scene *s, const atlas_options *options, pool *threads, int worker);

/* Roughly, and if anything too few: the texels that all its instances will take, padding included. */
double draft_texels(const draft *d, int padding);

bool draft_begin_tracing(draft *d);             /* once it is cut */
bool draft_trace(draft *d, size_t chart_index); /* Safe to call concurrently for different charts. */
/* Only if draft_has_blocks. */
status draft_pack_blocks(draft *d, const atlas_options *options, int worker, error *err);

/* Once each item's `page` is the number of its block. Leaves the layout's blocks alone. */
bool draft_finish(const draft *d, uint32_t triangle_count, atlas_layout *out);

void draft_free(draft *d);
