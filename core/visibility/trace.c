#include "core/visibility/trace.h"

status casting_prepare(const scene_patches *r, const film_tiles *c, shadow_quality quality, isa_path isa,
                       pool *threads, casting *out, error *err)
{
    *out = (casting){r, c, quality, .scratches = allocate(casting_scratch, threads->threads)};
    if (!out->scratches) return FAIL_MEMORY(err);
    while (out->workers < threads->threads) {
        casting_scratch *scratch = &out->scratches[out->workers++];
        *scratch = (casting_scratch){tracer_create(isa), mapper_create(isa)};
        if (!scratch->tracer || !scratch->mapper) return FAIL_MEMORY(err);
    }
    return detail_set_build(r, (detail_options){0}, threads, &out->detail, err);
}

void casting_free(casting *k)
{
    for (int i = 0; i < k->workers; i++) {
        tracer_free(k->scratches[i].tracer);
        mapper_free(k->scratches[i].mapper);
    }
    free(k->scratches);
    detail_set_free(&k->detail);
    *k = (casting){0};
}

bool casting_light_footprint(const casting *k, const start_beam *start, int worker, depth_bounds *seen,
                             binned_beam *out)
{
    const casting_scratch *scratch = &k->scratches[worker];
    out->light = start->light;
    if (k->quality == QUALITY_PREVIEW)
        return mapper_preview(scratch->mapper, &k->detail, k->film_tiles, start, seen, out);
    if (seen || detail_set_has_clusters(&k->detail))
        return mapper_trace(scratch->mapper, scratch->tracer, &k->detail, k->film_tiles, start, seen, out);
    const lit_set *lit = tracer_trace(scratch->tracer, k->patches->geometry, start);
    return lit && bins_from_light(k->patches, k->film_tiles, lit, out);
}

bool casting_bins(void *context, const start_beam *start, int worker, binned_beam *out)
{
    return casting_light_footprint(context, start, worker, NULL, out);
}
