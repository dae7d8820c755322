/* The pages while they are packed: which texels are taken, and where an item would fit. */
#pragma once
#include "core/atlas/pack.h"

typedef struct {
    uint64_t *taken;  /* a bit for each texel that an item has, or that is within the padding of one */
    int *longest_gap; /* for each row: no run of free texels is longer. Negative if it may be shorter */
    bool has_changed; /* since those were measured */
    atlas_size used;
} packed_page;

/* Starts zeroed, but for the first two. */
typedef struct {
    atlas_size size; /* of every page */
    int padding;
    ARRAY(packed_page) pages;
    double used_texels;
} occupancy;

/* A row of a page. */
typedef struct {
    uint32_t page;
    int y;
} page_row;

static inline bool page_row_is_before(page_row a, page_row b)
{
    return a.page < b.page || (a.page == b.page && a.y < b.y);
}

bool occupancy_add_page(occupancy *o); /* False if memory runs out. */
void occupancy_free(occupancy *o);

/* Copies the texels from x = left to right - 1 of every page, and counts those that are taken. False if
 * memory runs out. Either way the caller frees *out. */
bool occupancy_copy_column(const occupancy *o, int left, int right, occupancy *out, double *taken);

/* Adds what is taken in such a copy to the pages, and more pages if it has more. False if memory runs out. */
bool occupancy_paste_column(occupancy *o, int left, const occupancy *column);

/* Gives the item the first place where it fits, in whichever of its orientations ends lowest. False if there
 * is none. The search starts at from[0] for the upright footprint and at from[1] for the transposed one, and
 * moves each past the rows where that did not fit. A tall item skips up to `max_stride` rows at a time, and
 * backs up from where it fits. */
bool occupancy_find(const occupancy *o, pack_item *item, page_row from[2], int max_stride);

/* Marks the texels at the item's place. */
void occupancy_take(occupancy *o, const pack_item *item);

/* Brings `longest_gap` up to date. That changes no result, but lets searches skip more rows. */
void occupancy_measure_gaps(occupancy *o);

/* The texels of a page's items, and the gaps between them that are too narrow for another. False if memory
 * runs out. Either way the caller frees *out. */
bool occupancy_footprint(const occupancy *o, uint32_t page, footprint *out);
