/* The scene's detail clusters, made ready for shadow maps: as casters, and as receivers. */
#pragma once
#include "core/atlas/shading_points.h"
#include "core/visibility/maps/caster.h"

/* The savings that a benchmark can turn off. */
typedef struct {
    bool no_levels, no_outlines;
} detail_options;

typedef struct {
    const scene_patches *patches;
    size_t *first_caster;         /* for each mesh, and one more; its clusters' follow in order */
    size_t *first_shading_points; /* likewise for each of the atlas's layouts */
    caster *casters;
    shading_point_set *shading_points;
} detail_set;

/* Borrows the patches. Whether or not it fails, the caller frees *out. */
status detail_set_build(const scene_patches *r, detail_options options, pool *threads, detail_set *out,
                        error *err);
void detail_set_free(detail_set *d); /* Accepts a zeroed one. */

static inline bool detail_set_has_clusters(const detail_set *d)
{
    return d->first_caster[d->patches->geometry->scene->meshes.count] > 0;
}

static inline const caster *detail_caster(const detail_set *d, placed_cluster p)
{
    return &d->casters[d->first_caster[d->patches->geometry->scene->instances.items[p.instance].mesh] +
                       p.cluster];
}

static inline const shading_point_set *detail_shading_points(const detail_set *d, placed_cluster p)
{
    return &d->shading_points[d->first_shading_points[d->patches->atlas->instances[p.instance].layout] +
                              p.cluster];
}
