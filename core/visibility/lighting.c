#include "core/visibility/lighting.h"

#include "core/visibility/penumbra/widest.h"

/* In a penumbra of more texels than this, four proxies' shadows are too far apart for the blur to join. */
#define FEW_TEXELS 24
#define MANY_TEXELS 32 /* and in one of more than this, the steps between those of twelve begin to show */

/* With more, a preview traces its lamps. Most of what each of so many lights is far from it, where a map's
 * pixels are coarse and rays must decide, and that takes several times as long as beams do. */
#define MOST_MAPPED_LIGHTS 32

/* `texels` is half the width of its penumbrae. */
static proxy_pattern pattern_for(const light_source *l, shadow_quality quality, double texels)
{
    if (quality == QUALITY_EXACT || light_is_panel(l)) return PROXIES_AROUND;
    if (quality == QUALITY_PREVIEW || texels <= FEW_TEXELS) return PROXIES_FEW;
    return PROXIES_MANY;
}

static int apron_for(proxy_pattern pattern, double texels)
{
    if (pattern == PROXIES_AROUND || texels == 0) return 0;
    return (int)clampd(ceil(APRON_DEVIATIONS * proxy_blur(pattern) * texels), 2, MAX_APRON);
}

int lighting_apron(const light_set *lights, shadow_quality quality, double texel_size)
{
    int apron = 0;
    for (const light_source *l = lights->items; l < lights->items + lights->count; l++) {
        double texels = light_wide_penumbra(l) / texel_size;
        apron = maxi(apron, apron_for(pattern_for(l, quality, texels), texels));
    }
    return apron;
}

/* At `standard`, a round light is filtered unless that would band, or shine from inside a wall. */
static void choose_method(const lighting *l, traced_light *light)
{
    const light_source *source = light->source;
    double texel_size = l->patches->atlas->texel_size, texels = light_wide_penumbra(source) / texel_size;
    proxy_pattern pattern = pattern_for(source, l->quality, texels);
    if (l->quality == QUALITY_STANDARD && source->radius > 0 && pattern != PROXIES_AROUND) {
        double widest = light_is_sunk(source, l->rays) ? INFINITY : penumbra_widest(l, source) / texel_size;
        texels = maxd(texels, widest);
        pattern = widest > MANY_TEXELS ? PROXIES_AROUND : pattern_for(source, l->quality, texels);
    }
    light->is_measured = source->radius > 0 && pattern == PROXIES_AROUND;
    light->apron = apron_for(pattern, texels);
    light_choose_proxies(source, l->rays, pattern, &light->proxies);
}

bool lighting_aim(const lighting *l, uint32_t light, start_beams *beams, traced_light *out)
{
    const light_source *source = &l->lights->items[light];
    *out = (traced_light){source, .first_beam = beams->count};
    choose_method(l, out);
    if (!light_start_proxy_beams(source, &out->proxies, &l->patches->geometry->top.bounds, beams))
        return false;
    if (source->casts_no_shadow && beams->count > out->first_beam)
        beams->count = out->first_beam + 1; /* which lights all */
    out->beam_count = beams->count - out->first_beam;
    for (size_t i = out->first_beam; i < beams->count; i++)
        beams->items[i].light = light, beams->items[i].is_scout = out->is_measured;
    return true;
}

bool lighting_draws_whole_map(const lighting *l, const start_beam *beam)
{
    return l->quality == QUALITY_PREVIEW && !beam->is_scout &&
           (beam->parallel || l->lights->count <= MOST_MAPPED_LIGHTS);
}

bool lighting_beams_reach(const traced_light *light, dvec3 origin, dvec3 normal)
{
    light_bounds b = light_bound(light->source);
    if (light->is_measured) return dot(normal, light_way(&b, origin)) > -light_rise(light->source, normal);
    return proxies_facing(&light->proxies, origin, normal) > 0;
}
