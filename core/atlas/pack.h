/* Packs footprints into pages by their shapes. Sizes are in texels. */
#pragma once
#include "core/atlas/footprint.h"

typedef struct {
    const footprint *upright;    /* no side longer than atlas_chart_limit, and not empty */
    const footprint *transposed; /* or NULL, if the item must stay as it is */

    /* What packing decides. */
    atlas_place place;
    bool is_transposed, is_half_turned;
} pack_item;

typedef ARRAY(atlas_size) page_list;

/* The padding all round a page, without which a seam at its border cannot be matched. */
static inline int atlas_margin(const atlas_options *options) { return options->padding > 0; }

/* The longest side of a chart or a block. */
static inline int atlas_chart_limit(const atlas_options *options)
{
    return options->page_size - 2 * atlas_margin(options);
}

/* Places every item, in as many pages as that takes, and appends their sizes, cropped to what they hold and
 * their margins. Once they come to more than the options' max_texels it gives up with STATUS_LIMIT. The
 * result is the same on any number of threads. */
status pack_pages(pack_item *items, size_t count, const atlas_options *options, pool *threads,
                  page_list *pages, error *err);

/* The same for one of a pool's workers, into an empty list of blocks, which have no margins. *shapes gets a
 * footprint for each block. Whether or not it fails, the caller frees those and the array. */
status pack_blocks(pack_item *items, size_t count, const atlas_options *options, int worker,
                   page_list *blocks, footprint **shapes, error *err);

/* How far packing these items advances the options' progress. */
size_t pack_steps(const pack_item *items, size_t count);

static inline const footprint *pack_shape(const pack_item *item)
{
    return item->is_transposed ? item->transposed : item->upright;
}

/* Where a point of the upright footprint has gone in the item's page. */
dvec2 pack_position(const pack_item *item, dvec2 p);
