/* A texel gains its area, times the share of the light that it sees, times what the whole light gives. */
#include "core/integrate/falloff.h"
#include "core/lights/sphere.h"
#include "core/visibility/penumbra/query.h"

INLINE vf irradiance(const visit *v, const lamp_floats *l, int band, int x, const offsets *to)
{
    float size = (float)v->lamp.size;
    vf toward = vf_splat(l->position.z);
    if (v->sheet->surface.smooth) {
        const sample_normal *n = visit_normal(v, band, x);
        toward = n->x * to->x + n->y * to->y + n->z * toward;
    }
    if (v->lamp.kind == LIGHT_SUN) return sphere_cosine(toward, vf_splat(size));

    vf per_distance = 1 / vf_sqrt(to->squared + 1e-30f),
       per_outside = vf_min(per_distance, vf_splat(1 / size));
    vf reach = to->squared * l->per_range_squared;
    vf amount = sphere_cosine(toward * per_distance, vf_saturate(size * per_distance)) * per_outside *
                per_outside * vf_max(1 - reach * reach, vf_splat(0));
    return v->lamp.kind == LIGHT_SPOT ? amount * spot_factor(l, to, per_distance) : amount;
}

void LANES_NAME(visit_shade)(const visit *v, const visibility *visible, vec3 color, tile *t)
{
    const sheet *h = v->sheet;
    lamp_floats l = lamp_floats_of(&v->lamp, h, color);
    bool is_sun = v->lamp.kind == LIGHT_SUN;
    for (int band = 0; band < TILE_BANDS; band++)
        for (int x = h->columns[band].from; x < h->columns[band].to; x++) {
            const sample *at = visit_sample(v, band, x);
            vf share = visible->share[band][x];
            vi lit = (at->area > 0) & (share > 0);
            if (!vi_bits(lit)) continue;
            offsets to = offsets_to(l.position, at);
            if (is_sun) to.x = vf_splat(l.position.x), to.y = vf_splat(l.position.y);
            vf amount = at->area * irradiance(v, &l, band, x, &to);

            for (unsigned near = is_sun ? 0 : vi_bits(lit & (to.squared < l.near_squared)); near;
                 near &= near - 1) {
                int lane = __builtin_ctz(near);
                polygon part;
                visit_texel(v, x, band * LANES + lane, &part);
                amount[lane] = (float)lamp_integrate(&v->lamp, &h->surface, &part);
            }
            tile_add(&t->light[band][x], vf_where(lit, amount * share), color);
        }
}
