/* The stage that places the probes and gives them their direct light. The rest comes with the texels'. */
#include "core/integrate/probe_direct.h"
#include "core/probes/placement.h"
#include "core/stages/stages.h"

probe_scene bake_probe_scene(const bake *k)
{
    return (probe_scene){k->lighting.patches, k->variant->rays, &k->shining, &k->baker->cast};
}

status bake_place_probes(bake *k, error *err)
{
    double spacing = k->request->settings.probes;
    if (spacing == 0 || k->variant != k->baker->variants) return STATUS_OK;
    const layer_plan *l = &k->layers;
    probe_request asked = {
        bake_probe_scene(k), maxd(spacing, 0), l->group_count, k->request->threads, {&k->progress, 0.7}};
    TRY(probes_place(&asked, &k->probes, err));

    for (size_t i = 0; i < k->passes.count; i++) {
        const light_pass *pass = &k->passes.items[i];
        if (pass->channel == CHANNEL_LIVE) continue;
        probe_shading job = {&pass->lights, k->variant->rays, &k->probes, pass->film,
                             pass->film < l->group_count ? NO_CHANNEL : (int)(pass->film - l->group_count)};
        TRY(probes_light_directly(&job, k->request->threads,
                                  (progress_part){&k->progress, 1 / (double)(k->passes.count - i)}, err));
    }
    return STATUS_OK;
}
