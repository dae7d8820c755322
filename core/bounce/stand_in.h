/* Objects with no texels still reflect. They get coarse texels for the while, on pages that follow the real
 * ones and are never written, so that gathering need not know the difference. */
#pragma once
#include "core/direct/direct.h"

typedef struct {
    atlas own;    /* of those objects alone */
    atlas joined; /* the real one, and then that; it borrows their layouts */
    receivers receivers;
    page *pages; /* one for each of the joined atlas's; the first ones borrow the real pages' texels */
} stand_ins;

bool stand_ins_are_needed(const scene *s);

/* Lays them out and gives them their direct light. Whether or not it fails, the caller frees *out. */
status stand_ins_build(const receivers *real, const page *pages, const settings *chosen, isa_path isa,
                       pool *threads, stand_ins *out, error *err);
void stand_ins_free(stand_ins *s);
