#include "core/visibility/maps/detail.h"

#include "core/base/owner.h"

#define LEAST_ERROR 0.02 /* texels: what the finest simplified level may be off by */

typedef struct {
    detail_set *out;
    detail_options options;
} detail_builder;

static status build_caster(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const detail_builder *b = context;
    const beam_scene *w = b->out->patches->geometry;
    uint32_t number = owner_of(b->out->first_caster, w->scene->meshes.count, index);
    const beam_mesh *mesh = &w->meshes[number];
    caster_options options = {b->options.no_levels ? 0 : LEAST_ERROR * mesh->clusters.texel,
                              !b->options.no_outlines};
    uint32_t cluster = (uint32_t)(index - b->out->first_caster[number]);
    if (mesh->clusters.clusters.items[cluster].see_through) return STATUS_OK;
    return caster_build(w, number, cluster, options, &b->out->casters[index]) ? STATUS_OK : FAIL_MEMORY(err);
}

static status build_shading_points(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    detail_set *d = context;
    uint32_t layout = owner_of(d->first_shading_points, d->patches->atlas->layouts.count, index);
    uint32_t cluster = (uint32_t)(index - d->first_shading_points[layout]);
    return shading_point_set_build(d->patches, layout, cluster, &d->shading_points[index]) ? STATUS_OK
                                                                                           : FAIL_MEMORY(err);
}

status detail_set_build(const scene_patches *r, detail_options options, pool *threads, detail_set *out,
                        error *err)
{
    const beam_mesh *meshes = r->geometry->meshes;
    size_t mesh_count = r->geometry->scene->meshes.count, layout_count = r->atlas->layouts.count;
    *out = (detail_set){.patches = r,
                        .first_caster = allocate(size_t, mesh_count + 1),
                        .first_shading_points = allocate(size_t, layout_count + 1)};
    if (!out->first_caster || !out->first_shading_points) return FAIL_MEMORY(err);
    for (size_t i = 0; i < mesh_count; i++)
        out->first_caster[i + 1] = out->first_caster[i] + meshes[i].clusters.clusters.count;
    for (size_t i = 0; i < layout_count; i++)
        out->first_shading_points[i + 1] =
            out->first_shading_points[i] + meshes[r->atlas->layouts.items[i].mesh].clusters.clusters.count;

    out->casters = allocate(caster, out->first_caster[mesh_count]);
    out->shading_points = allocate(shading_point_set, out->first_shading_points[layout_count]);
    if (!out->casters || !out->shading_points) return FAIL_MEMORY(err);
    TRY(pool_for(threads, out->first_caster[mesh_count], build_caster, &(detail_builder){out, options}, err));
    return pool_for(threads, out->first_shading_points[layout_count], build_shading_points, out, err);
}

void detail_set_free(detail_set *d)
{
    for (size_t i = 0; d->casters && i < d->first_caster[d->patches->geometry->scene->meshes.count]; i++)
        caster_free(&d->casters[i]);
    for (size_t i = 0; d->shading_points && i < d->first_shading_points[d->patches->atlas->layouts.count];
         i++)
        array_free(&d->shading_points[i]);
    free(d->casters);
    free(d->shading_points);
    free(d->first_caster);
    free(d->first_shading_points);
    *d = (detail_set){0};
}
