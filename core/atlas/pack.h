/* Packs footprints into pages by their shapes. Sizes are in texels. */
#pragma once
#include "core/atlas/footprint.h"

typedef struct {
    const footprint *upright;    /* no larger than a page, and not empty */
    const footprint *transposed; /* or NULL, if the item must stay as it is */

    /* What packing decides. */
    atlas_place place;
    bool is_transposed, is_half_turned;
} pack_item;

typedef ARRAY(atlas_size) page_list;

/* Places every item, in as many pages as that takes, and appends their sizes, cropped to what they hold.
 * Once they come to more than the options' max_texels it gives up with STATUS_LIMIT. */
status pack_items(pack_item *items, size_t count, const atlas_options *options, int worker, page_list *pages,
                  error *err);

/* How far packing these items advances the options' progress. */
size_t pack_steps(const pack_item *items, size_t count);

/* Where a point of the upright footprint has gone in the item's page. */
dvec2 pack_position(const pack_item *item, dvec2 p);

/* Adds the texels that the item took to a footprint of its page. False if memory runs out. */
bool pack_add_runs(const pack_item *item, footprint *whole);
