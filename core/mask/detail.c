#include "core/mask/detail.h"

#include "core/base/owner.h"

#define LEAST_ERROR 0.02 /* texels: what the finest simplified level may be off by */

typedef struct {
    detail_set *out;
    detail_options options;
} builder;

static status build_caster(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const builder *b = context;
    const world *w = b->out->receivers->world;
    uint32_t number = owner_of(b->out->first_caster, w->scene->meshes.count, index);
    const world_mesh *mesh = &w->meshes[number];
    caster_options options = {b->options.no_levels ? 0 : LEAST_ERROR * mesh->pieces.texel,
                              !b->options.no_outlines};
    uint32_t piece = (uint32_t)(index - b->out->first_caster[number]);
    return caster_build(w, number, piece, options, &b->out->casters[index]) ? STATUS_OK : FAIL_MEMORY(err);
}

static status build_specks(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    detail_set *d = context;
    uint32_t layout = owner_of(d->first_specks, d->receivers->atlas->layouts.count, index);
    uint32_t piece = (uint32_t)(index - d->first_specks[layout]);
    return speck_set_build(d->receivers, layout, piece, &d->specks[index]) ? STATUS_OK : FAIL_MEMORY(err);
}

status detail_set_build(const receivers *r, detail_options options, pool *threads, detail_set *out,
                        error *err)
{
    const world_mesh *meshes = r->world->meshes;
    size_t mesh_count = r->world->scene->meshes.count, layout_count = r->atlas->layouts.count;
    *out = (detail_set){.receivers = r,
                        .first_caster = allocate(size_t, mesh_count + 1),
                        .first_specks = allocate(size_t, layout_count + 1)};
    if (!out->first_caster || !out->first_specks) return FAIL_MEMORY(err);
    for (size_t i = 0; i < mesh_count; i++)
        out->first_caster[i + 1] = out->first_caster[i] + meshes[i].pieces.pieces.count;
    for (size_t i = 0; i < layout_count; i++)
        out->first_specks[i + 1] =
            out->first_specks[i] + meshes[r->atlas->layouts.items[i].mesh].pieces.pieces.count;

    out->casters = allocate(caster, out->first_caster[mesh_count]);
    out->specks = allocate(speck_set, out->first_specks[layout_count]);
    if (!out->casters || !out->specks) return FAIL_MEMORY(err);
    TRY(pool_for(threads, out->first_caster[mesh_count], build_caster, &(builder){out, options}, err));
    return pool_for(threads, out->first_specks[layout_count], build_specks, out, err);
}

void detail_set_free(detail_set *d)
{
    for (size_t i = 0; d->casters && i < d->first_caster[d->receivers->world->scene->meshes.count]; i++)
        caster_free(&d->casters[i]);
    for (size_t i = 0; d->specks && i < d->first_specks[d->receivers->atlas->layouts.count]; i++)
        free(d->specks[i].packs);
    free(d->casters);
    free(d->specks);
    free(d->first_caster);
    free(d->first_specks);
    *d = (detail_set){0};
}
