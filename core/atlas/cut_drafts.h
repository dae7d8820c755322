/* From the drafts of whole meshes to those that are cut to their instances' surroundings. Instances go on
 * sharing a draft if they need the same cuts, or none. */
#pragma once
#include "core/atlas/draft.h"

/* Zeroed, it is empty. */
typedef struct {
    sharing sharing;
    draft *drafts;           /* one for each plan */
    walled_triangles walled; /* as in an atlas, once they are cut */
} draft_set;

void draft_set_free(draft_set *set);

/* No chart of *out is larger than a page, and those that are buried have one texel. It takes what it can from
 * `whole`, which is then fit only to be freed. Whether or not it fails, the caller frees *out. */
status drafts_cut(const scene *s, draft_set *whole, const atlas_options *options, pool *threads,
                  draft_set *out, error *err);
