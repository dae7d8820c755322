/* Averages each texel's samples. Only those count that opaque things let the light reach, so a window has no
 * bright rim where its pane meets its frame. */
#include "core/visibility/transmitters/raster.h"

#define NEARLY_ALL 0.999f /* of a light: the rest is rounding */

/* A sample in shadow counts for next to nothing: it matters only where a sliver of light misses them all. */
#define SHADOWED_WEIGHT 0x1p-20f

typedef struct {
    const transmitter_scratch *scratch;
    int band;
    const vf *areas;
    vf rows;
} band_view;

static void mark_in_polygon(const vec2 *corner, const vec2 *end, float winding, float x, vf y,
                            vi lit[TEXEL_SAMPLES])
{
    vi inside[TEXEL_SAMPLES];
    for (int i = 0; i < TEXEL_SAMPLES; i++) inside[i] = vi_splat(-1);
    for (const vec2 *from = end - 1; corner < end; from = corner++) {
        vec2 inward = {(from->y - corner->y) * winding, (corner->x - from->x) * winding};
        vf at_corner = inward.x * (x - from->x) + inward.y * (y - from->y);
        if (!vi_bits(at_corner + (maxf(inward.x, 0) + maxf(inward.y, 0)) >= 0)) return;
#pragma GCC unroll 16
        for (int i = 0; i < TEXEL_SAMPLES; i++)
            inside[i] &= at_corner + (inward.x * texel_sample(i).x + inward.y * texel_sample(i).y) >= 0;
    }
    for (int i = 0; i < TEXEL_SAMPLES; i++) lit[i] |= inside[i];
}

static void mark_by_polygons(const band_view *r, int x, vi lit[TEXEL_SAMPLES])
{
    const texel_block *b = r->scratch->block;
    bin_run bins = r->scratch->query->bins;
    const polygon_list *list = &bins.first->set->polygons;
    for (const bin_ref *ref = bins.first; ref < bins.end; ref++) {
        tile_extent e = ref->bin->extent;
        if (x < e.left || x > e.right || r->band < e.top / LANES || r->band > e.bottom / LANES) continue;
        for (uint32_t i = ref->bin->first; i < ref->bin->first + ref->bin->count; i++)
            mark_in_polygon(list->corners.items + polygon_list_start(list, i),
                            list->corners.items + list->ends.items[i], (float)patch_winding(b->patch),
                            (float)x - b->shift.x, r->rows - b->shift.y, lit);
    }
}

static void mark_by_rays(const band_view *r, int x, int lane, vi lit[TEXEL_SAMPLES])
{
    const transmitter_scratch *v = r->scratch;
    affine frame = surface_frame(&v->block->surface);
    double clearance = ray_clearance(v->lighting->rays);
    ray rays[TEXEL_SAMPLES];
    for (int i = 0; i < TEXEL_SAMPLES; i++) {
        vec2 at = texel_sample(i);
        dvec3 from = tile_to_metres(v->block, (dvec3){(float)x + at.x, r->rows[lane] + at.y, clearance}, 1),
              light = tile_to_metres(v->block, v->layers[i].light, v->light.w);
        rays[i] = light_shadow_ray(&v->query->local, from, sub(light, scale(from, v->light.w)), clearance);
        rays[i].origin = affine_point(&frame, rays[i].origin);
        rays[i].direction = affine_vector(&frame, rays[i].direction);
    }
    uint32_t blocked = ray_bundle_blocked(v->lighting->rays, rays, TEXEL_SAMPLES, RAY_NOT_SOLID);
    for (int i = 0; i < TEXEL_SAMPLES; i++) lit[i][lane] = blocked >> i & 1 ? 0 : -1;
}

/* Which samples opaque things let the light reach. It is asked only for the lanes where that matters. */
static void mark_lit(const band_view *r, int x, vi asked, vi lit[TEXEL_SAMPLES])
{
    for (int i = 0; i < TEXEL_SAMPLES; i++) lit[i] = ~asked;
    if (r->scratch->query->bins.first->bin->kind == BIN_POLYGONS)
        mark_by_polygons(r, x, lit);
    else
        for (unsigned lanes = vi_bits(asked); lanes; lanes &= lanes - 1)
            mark_by_rays(r, x, __builtin_ctz(lanes), lit);
}

INLINE vf3 resolve_pack(const band_view *r, int x, int samples, int channels)
{
    const transmitter_scratch *v = r->scratch;
    vf shares[TEXEL_SAMPLES][3], sums[3] = {0}, total = vf_splat(0);
    vi varies = vi_splat(0), lit[TEXEL_SAMPLES];
    for (int i = 0; i < TEXEL_SAMPLES; i++) {
        int layer = i / samples;
        const passage *p =
            &v->passages[r->band][x][v->bands[r->band].parted[layer] >> x & 1 ? i : layer * samples];
        for (int k = 0; k < channels; k++) {
            shares[i][k] = v->bands[r->band].drawn[layer] >> x & 1 ? passage_share(p, k) : vf_splat(1);
            varies |= shares[i][k] != shares[0][k];
        }
    }
    varies &= (r->areas[x] > 0) & (r->areas[x] < NEARLY_ALL * block_sample(v->block, r->band, x)->area);
    bool is_weighed = vi_bits(varies);
    if (is_weighed) mark_lit(r, x, varies, lit);
    for (int i = 0; i < TEXEL_SAMPLES; i++) {
        vf weight = vf_splat(v->layers[i / samples].weight);
        if (is_weighed) weight = vf_select(lit[i], weight, weight * SHADOWED_WEIGHT);
        total += weight;
        for (int k = 0; k < channels; k++) sums[k] += shares[i][k] * weight;
    }
    return (vf3){sums[0] / total, sums[1] / total, sums[2] / total};
}

/* The last two are constants. */
INLINE void resolve_band(const transmitter_scratch *v, int band, int samples, int channels)
{
    light_shares *shares = v->shares;
    band_view r = {v, band, shares->area[band], vf_lane_numbers() + (float)(band * LANES)};
    for (int x = shares->spans[band].from; channels > 1 && x < shares->spans[band].to; x++)
        shares->tint[band][x] = splat3((vec3){1, 1, 1});
    column_set drawn = 0;
    for (int i = 0; i < v->layer_count; i++) drawn |= v->bands[band].drawn[i];
    for (; drawn; drawn &= drawn - 1) {
        int x = __builtin_ctzll(drawn);
        vf3 share = resolve_pack(&r, x, samples, channels);
        if (channels > 1)
            shares->tint[band][x] = share;
        else
            shares->area[band][x] *= share.x;
    }
}

void LANES_NAME(transmitters_resolve)(const transmitter_scratch *v)
{
    v->shares->is_tinted = !v->is_grey;
    for (int band = 0; band < TILE_BANDS; band++) RASTER_SPECIALISE(v, resolve_band, v, band);
}
