/* The world's pieces, made ready for masks: as casters, and as receivers. */
#pragma once
#include "core/mask/caster.h"
#include "core/mask/speck.h"

/* The savings that a benchmark can turn off. */
typedef struct {
    bool no_levels, no_outlines;
} detail_options;

typedef struct {
    const receivers *receivers;
    size_t *first_caster; /* for each mesh, and one more; its pieces' follow in order */
    size_t *first_specks; /* likewise for each of the atlas's layouts */
    caster *casters;
    speck_set *specks;
} detail_set;

/* Borrows the receivers. Whether or not it fails, the caller frees *out. */
status detail_set_build(const receivers *r, detail_options options, pool *threads, detail_set *out,
                        error *err);
void detail_set_free(detail_set *d); /* Accepts a zeroed one. */

static inline bool detail_set_has_pieces(const detail_set *d)
{
    return d->first_caster[d->receivers->world->scene->meshes.count] > 0;
}

static inline const caster *detail_caster(const detail_set *d, placed_piece p)
{
    return &d->casters[d->first_caster[d->receivers->world->scene->instances.items[p.instance].mesh] +
                       p.piece];
}

static inline const speck_set *detail_specks(const detail_set *d, placed_piece p)
{
    return &d->specks[d->first_specks[d->receivers->atlas->instances[p.instance].layout] + p.piece];
}
