#include "core/visibility/lighting.h"

/* In a penumbra of more texels than this, four proxies' shadows are too far apart for the blur to join. */
#define FEW_TEXELS 24
#define DEVIATIONS 2.5 /* of the blur, that fit in its apron */

/* With more, a preview traces its lamps. Most of what each of so many lights is far from it, where a map's
 * pixels are coarse and rays must decide, and that takes several times as long as beams do. */
#define MOST_MAPPED_LIGHTS 32

static proxy_pattern pattern_for(const light_source *l, shadow_quality quality, double texel_size)
{
    if (quality == QUALITY_EXACT) return PROXIES_AROUND;
    bool is_wide = light_wide_penumbra(l) / texel_size > FEW_TEXELS;
    return quality == QUALITY_STANDARD && is_wide ? PROXIES_MANY : PROXIES_FEW;
}

static int apron_for(const light_source *l, shadow_quality quality, double texel_size)
{
    if (quality == QUALITY_EXACT || l->radius == 0) return 0;
    double deviation = proxy_blur(pattern_for(l, quality, texel_size)) * light_wide_penumbra(l) / texel_size;
    return (int)clampd(ceil(DEVIATIONS * deviation), 2, MAX_APRON);
}

int lighting_apron(const light_set *lights, shadow_quality quality, double texel_size)
{
    int apron = 0;
    for (size_t i = 0; i < lights->count; i++)
        apron = maxi(apron, apron_for(&lights->items[i], quality, texel_size));
    return apron;
}

bool lighting_aim(const lighting *l, uint32_t light, start_beams *beams, traced_light *out)
{
    const light_source *source = &l->lights->items[light];
    double texel_size = l->patches->atlas->texel_size;
    *out = (traced_light){source, .first_beam = beams->count,
                          .apron = apron_for(source, l->quality, texel_size)};
    light_choose_proxies(source, l->rays, pattern_for(source, l->quality, texel_size), &out->proxies);
    if (!light_start_proxy_beams(source, &out->proxies, &l->patches->geometry->top.bounds, beams))
        return false;
    if (source->casts_no_shadow && beams->count > out->first_beam)
        beams->count = out->first_beam + 1; /* which lights all */
    out->beam_count = beams->count - out->first_beam;
    for (size_t i = out->first_beam; i < beams->count; i++) beams->items[i].light = light;
    return true;
}

bool lighting_draws_whole_map(const lighting *l, const start_beam *beam)
{
    return l->quality == QUALITY_PREVIEW && (beam->parallel || l->lights->count <= MOST_MAPPED_LIGHTS);
}

bool lighting_beams_reach(const lighting *l, const traced_light *light, dvec3 origin, dvec3 normal)
{
    light_bounds b = light_bound(light->source);
    if (l->quality == QUALITY_EXACT && b.radius > 0) return dot(normal, light_way(&b, origin)) > -b.radius;
    return proxies_facing(&light->proxies, origin, normal) > 0;
}
