#include "core/shade/cast.h"

status casting_prepare(const receivers *r, const canvas *c, shadow_quality quality, isa_path isa,
                       pool *threads, casting *out, error *err)
{
    *out = (casting){r, c, quality, .benches = allocate(casting_bench, threads->threads)};
    if (!out->benches) return FAIL_MEMORY(err);
    while (out->workers < threads->threads) {
        casting_bench *bench = &out->benches[out->workers++];
        *bench = (casting_bench){tracer_create(isa), masker_create(isa)};
        if (!bench->tracer || !bench->masker) return FAIL_MEMORY(err);
    }
    return detail_set_build(r, (detail_options){0}, threads, &out->detail, err);
}

void casting_free(casting *k)
{
    for (int i = 0; i < k->workers; i++) {
        tracer_free(k->benches[i].tracer);
        masker_free(k->benches[i].masker);
    }
    free(k->benches);
    detail_set_free(&k->detail);
    *k = (casting){0};
}

bool casting_survey(const casting *k, const start_beam *start, int worker, horizon *seen, stroke_set *out)
{
    const casting_bench *bench = &k->benches[worker];
    out->light = start->light;
    if (k->quality == QUALITY_PREVIEW)
        return masker_preview(bench->masker, &k->detail, k->canvas, start, seen, out);
    if (seen || detail_set_has_pieces(&k->detail))
        return masker_trace(bench->masker, bench->tracer, &k->detail, k->canvas, start, seen, out);
    const lit_set *lit = tracer_trace(bench->tracer, k->receivers->world, start);
    return lit && strokes_from_light(k->receivers, k->canvas, lit, out);
}

bool casting_strokes(void *context, const start_beam *start, int worker, stroke_set *out)
{
    return casting_survey(context, start, worker, NULL, out);
}
