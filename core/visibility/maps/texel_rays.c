#include "core/visibility/maps/texel_rays.h"

#include "core/visibility/maps/shadow_map.h"

/* A bit for each of up to RAY_BUNDLE points in the block's frame. */
static uint32_t points_see_light(const map_reader *r, const vec2 *at, int count)
{
    const start_beam *beam = &r->map->map.beam;
    double clearance = ray_clearance(r->lighting->rays);
    affine frame = surface_frame(&r->block->surface);
    ray shadows[RAY_BUNDLE];
    for (int i = 0; i < count; i++) {
        dvec3 from = affine_point(&frame, (dvec3){at[i].x, at[i].y, clearance});
        shadows[i] = light_shadow_ray(
            r->light, from, beam->parallel ? scale(beam->axis[2], -1) : sub(beam->origin, from), clearance);
    }
    return ~ray_bundle_blocked(r->lighting->rays, shadows, count, RAY_NOT_SOLID);
}

bool texel_sees_light(const map_reader *r, const sample *at, int lane)
{
    vec2 point = lane_position(at, lane);
    return points_see_light(r, &point, 1) & 1;
}

/* Those of a partly covered texel keep to its part. */
static void cast_subsamples(texel_rays *t)
{
    const field *position = &t->reader->block->surface.position;
    const int *texels = t->doubtful.texels;
    vec2 points[RAY_BUNDLE];
    for (int i = 0; i < 4 * t->doubtful.count; i++) {
        const sample *at = &t->at[texels[i / 4] / LANES];
        int lane = texels[i / 4] % LANES;
        float area = minf(at->area[lane], 1);
        dvec3 step = field_at(position, scale2(widen2(subsamples[i % 4]), area * area));
        points[i] = (vec2){at->x[lane] + (float)step.x, at->y[lane] + (float)step.y};
    }
    uint32_t seen = points_see_light(t->reader, points, 4 * t->doubtful.count);
    for (int i = 0; i < t->doubtful.count; i++)
        t->shares[texels[i] / LANES][texels[i] % LANES] *= (float)__builtin_popcount(seen >> 4 * i & 15) / 4;
    t->doubtful.count = 0;
}

static void queue_doubtful(texel_rays *t, int texel)
{
    t->doubtful.texels[t->doubtful.count++] = texel;
    if (4 * t->doubtful.count == RAY_BUNDLE) cast_subsamples(t);
}

static void cast_centres(texel_rays *t)
{
    const int *texels = t->seem_lit.texels;
    vec2 points[RAY_BUNDLE];
    for (int i = 0; i < t->seem_lit.count; i++)
        points[i] = lane_position(&t->at[texels[i] / LANES], texels[i] % LANES);
    uint32_t seen = points_see_light(t->reader, points, t->seem_lit.count);
    for (int i = 0; i < t->seem_lit.count; i++)
        if (!(seen >> i & 1)) queue_doubtful(t, texels[i]);
    t->seem_lit.count = 0;
}

void texel_rays_begin(texel_rays *t, const map_reader *r, const sample *at, vf *shares)
{
    t->reader = r, t->at = at, t->shares = shares;
    t->seem_lit.count = t->doubtful.count = 0;
}

void texel_rays_add(texel_rays *t, int pack, int lane, bool seems_lit)
{
    if (!seems_lit) {
        queue_doubtful(t, pack * LANES + lane);
        return;
    }
    t->seem_lit.texels[t->seem_lit.count++] = pack * LANES + lane;
    if (t->seem_lit.count == RAY_BUNDLE) cast_centres(t);
}

void texel_rays_finish(texel_rays *t)
{
    if (t->seem_lit.count) cast_centres(t);
    if (t->doubtful.count) cast_subsamples(t);
}
