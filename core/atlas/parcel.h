/* Packs the drafts into pages, and makes the atlas of them.
 *
 * A parcel is the drafts that are packed together: one, or with `is_per_node` those of all a node's parts and
 * backs. A parcel that is used once brings its charts to the pages, and ends with a block for each page that
 * they reach. A shared one packs its charts into blocks first, and brings those once for each use. So does
 * one that only keeps its mesh's coordinates: it is a single chart, which must not be turned. */
#pragma once
#include "core/atlas/cut_drafts.h"

typedef struct {
    const scene *scene;
    const draft_set *set; /* traced */
    const atlas_options *options;

    /* NULL, or else every parcel is to be a single block. Then this has a number for each node, which is
     * raised to the texels that the node's blocks take if there are several. No atlas is made if any are. */
    double *overflow;
} parcel_job;

/* Fills in the atlas's pages, places and instances, and the layouts of all that receives light. Whether or
 * not it fails, the caller frees *out. */
status parcels_pack(const parcel_job *job, pool *threads, atlas *out, error *err);
