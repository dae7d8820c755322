#include "core/stages/layers.h"

static status share_out_channels(const scene *s, light_set *lights, warnings *w, layer_plan *p, error *err)
{
    bool any = false;
    for (size_t i = 0; i < lights->count; i++) any |= lights->items[i].mode == MODE_SHADOWMASK;
    scene_box bounds = any ? scene_bounds(s) : SCENE_BOX_EMPTY;
    if (!shadowmask_assign(lights, &bounds, p->mask_channels)) return FAIL_MEMORY(err);
    for (size_t i = 0; i < lights->count; i++) {
        light_source *l = &lights->items[i];
        p->mask_count = (uint32_t)maxi((int)p->mask_count, p->mask_channels[i] + 1);
        if (l->mode != MODE_SHADOWMASK || p->mask_channels[i] != NO_CHANNEL) continue;
        l->mode = MODE_BAKED;
        TRY(warnings_raise(
            w, WARNING_SHADOWMASK_FULL, l->node, light_bound(l).w ? &l->position : NULL, err,
            "Its light is baked, since lights that it overlaps have all %d channels of the shadowmask. "
            "Give them ranges that overlap less, or another bake_mode.",
            MASK_CHANNELS));
    }
    return STATUS_OK;
}

status layers_plan(const scene *s, const settings *chosen, light_set *lights, warnings *w, layer_plan *out,
                   error *err)
{
    *out = (layer_plan){group_count(&s->groups),
                        s->sky_group,
                        0,
                        chosen->layers & WANTS_DIRECTION,
                        chosen->layers & WANTS_AO,
                        allocate(int, lights->count)};
    return out->mask_channels ? share_out_channels(s, lights, w, out, err) : FAIL_MEMORY(err);
}

void layer_plan_free(layer_plan *p)
{
    free(p->mask_channels);
    *p = (layer_plan){0};
}

static bool add_to_pass(light_passes *passes, light_pass wanted, const light_source *l)
{
    size_t i = 0;
    while (i < passes->count &&
           (passes->items[i].film != wanted.film || passes->items[i].channel != wanted.channel))
        i++;
    return (i < passes->count || array_push(passes, wanted)) && array_push(&passes->items[i].lights, *l);
}

bool light_passes_build(const layer_plan *p, const light_set *lights, const bool *shine, bool bounces,
                        light_passes *out)
{
    shading_kind baked = p->has_direction ? SHADE_LUX_AND_DIRECTION : SHADE_LUX;
    bool ok = true;
    for (size_t i = 0; ok && i < lights->count; i++) {
        const light_source *l = &lights->items[i];
        if (!shine[i]) continue;
        if (l->mode == MODE_BAKED)
            ok = add_to_pass(out, (light_pass){.film = l->group, CHANNEL_BAKED, baked}, l);
        else if (bounces)
            ok = add_to_pass(out, (light_pass){.film = l->group, CHANNEL_LIVE, SHADE_LUX}, l);
        if (ok && l->mode == MODE_SHADOWMASK)
            ok = add_to_pass(out,
                             (light_pass){.film = mask_film(p, (uint32_t)p->mask_channels[i]),
                                          CHANNEL_BAKED,
                                          SHADE_VISIBILITY},
                             l);
    }
    return ok;
}

void light_passes_free(light_passes *passes)
{
    for (size_t i = 0; i < passes->count; i++) array_free(&passes->items[i].lights);
    array_free(passes);
}
