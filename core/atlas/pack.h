/* Packs footprints into pages by their shapes. Footprints are of the options' coarsest mip, so no two share a
 * texel at any level. Places and sizes come out in the texels of the page itself. */
#pragma once
#include "core/atlas/footprint.h"

typedef struct {
    const footprint *upright;    /* of a chart within atlas_chart_limit, or of a block; not empty */
    const footprint *transposed; /* or NULL, if the item must stay as it is */

    /* What packing decides. */
    atlas_place place;
    bool is_transposed, is_half_turned;
} pack_item;

typedef ARRAY(atlas_size) page_list;

/* The padding all round a page, without which a seam at its border cannot be matched. The footprints of a
 * coarser mip include their own. */
static inline int atlas_margin(const atlas_options *options)
{
    return options->padding > 0 && options->coarsest_mip == 0;
}

/* The sides of a page are multiples of this. Compressed textures need four. */
static inline int atlas_page_step(const atlas_options *options)
{
    return maxi(4, mip_side(options->coarsest_mip));
}

/* The longest side of a block. */
static inline int atlas_block_limit(const atlas_options *options)
{
    return options->page_size - options->page_size % atlas_page_step(options) - 2 * atlas_margin(options);
}

/* The longest side of a chart. */
static inline int atlas_chart_limit(const atlas_options *options)
{
    return atlas_block_limit(options) - (options->coarsest_mip ? mip_side(options->coarsest_mip) : 0);
}

/* The texels that must lie between two islands of one chart, wherever they fall among a mip's squares. */
static inline int atlas_island_gap(const atlas_options *options)
{
    return maxi(options->padding, options->coarsest_mip ? 2 * mip_side(options->coarsest_mip) - 1 : 0);
}

/* Places every item, in as many pages as that takes, and appends their sizes, cropped to what they hold and
 * their margins, in whole steps. Once they come to more than the options' max_texels it gives up with
 * STATUS_LIMIT. The result is the same on any number of threads. */
status pack_pages(pack_item *items, size_t count, const atlas_options *options, pool *threads,
                  page_list *pages, error *err);

/* The same for one of a pool's workers, into an empty list of blocks, which have no margins. *shapes gets a
 * footprint for each block. Whether or not it fails, the caller frees those and the array. If it `wants_one`,
 * it tries harder to make no second block. */
status pack_blocks(pack_item *items, size_t count, const atlas_options *options, bool wants_one, int worker,
                   page_list *blocks, footprint **shapes, error *err);

/* How far packing these items advances the options' progress. */
size_t pack_steps(const pack_item *items, size_t count);

static inline const footprint *pack_shape(const pack_item *item)
{
    return item->is_transposed ? item->transposed : item->upright;
}

/* Where a point of the upright footprint has gone in the item's page. */
dvec2 pack_position(const pack_item *item, dvec2 p);
