#include "core/visibility/visibility.h"

#include "core/visibility/maps/shadow_map_kernel.h"
#include "core/visibility/penumbra/query.h"
#include "core/visibility/polygons.h"
#include "core/visibility/rays.h"
#include "core/visibility/terminator.h"
#include "core/visibility/transmitters/points.h"
#include "core/visibility/transmitters/texels.h"

struct visibility {
    differences sums; /* these two first, to be aligned */
    light_shares shares;
    const lighting *lighting;
    terminator_scratch terminator;
    penumbra_scratch *penumbra; /* NULL until it is needed, as is the next */
    transmitter_scratch *transmitters;
};

visibility *visibility_create(const lighting *l)
{
    visibility *v = allocate_aligned(sizeof *v);
    if (v) v->lighting = l;
    return v;
}

void visibility_free(visibility *v)
{
    if (!v) return;
    penumbra_scratch_free(v->penumbra);
    transmitter_scratch_free(v->transmitters);
    free(v);
}

static bool tint_texels(visibility *v, const light_query *q, const texel_block *b)
{
    if (v->lighting->patches->geometry->transmitters.nodes.count == 0) return true;
    if (!v->transmitters && !(v->transmitters = transmitter_scratch_create())) return false;
    transmitters_tint_texels(v->transmitters, v->lighting, q, b, &v->shares);
    return true;
}

/* Back ends -------------------------------------------------------------------------------------------- */

static bool find_by_polygons(visibility *v, const light_query *q, texel_block *b)
{
    const lighting *l = v->lighting;
    const binned_beam *set = q->bins.first->set;
    light_shares *shares = &v->shares;
    ISA_CHOOSE(l->isa, polygons_cover)(&v->sums, b, q->bins, shares);
    for (int band = 0; set->map && band < TILE_BANDS; band++) {
        column_span s = shares->spans[band];
        if (s.from >= s.to) continue;
        ISA_CHOOSE(l->isa, shadow_map_dim)
        (&(map_reader){l, q->light, set->map, b, &b->obstacles.parted[band][s.from]},
         block_sample(b, band, s.from), s.to - s.from, &shares->area[band][s.from]);
    }
    return !set->has_transmitters || tint_texels(v, q, b);
}

static bool find_penumbra(visibility *v, const light_query *q, texel_block *b)
{
    const lighting *l = v->lighting;
    const binned_beam *set = q->bins.first->set;
    penumbra_query p = {l, set->footprint, b, &q->local, light_bound(&q->local), .shares = &v->shares};
    double rise = light_rise(&q->local, (dvec3){0, 0, 1});
    if (b->left >= b->right || p.light.centre.z <= -rise) return true;
    if (!v->penumbra && !(v->penumbra = penumbra_scratch_create())) return false;
    p.is_round = l->rounds_terminators && p.light.centre.z < rise && patch_is_round(b->patch, &b->surface);
    shares_fill(b, &v->shares);
    if (q->light->casts_no_shadow) return true;

    /* The transmitters' rasteriser knows only round lights, and has too few points for a wide penumbra. */
    p.wants_tints = set->light->is_measured && (light_is_panel(q->light) || l->quality != QUALITY_EXACT);
    bool ok = set->light->is_measured ? ISA_CHOOSE(l->isa, penumbra_measure)(v->penumbra, &p)
                                      : ISA_CHOOSE(l->isa, penumbra_filter)(v->penumbra, &p);
    return ok && (p.wants_tints || tint_texels(v, q, b));
}

static void find_at_points(visibility *v, const light_query *q, const point_block *points)
{
    const lighting *l = v->lighting;
    light_shares *shares = &v->shares;
    shares->spans[0] = (column_span){0, points->count};
    for (int i = 0; i < points->count; i++) shares->area[0][i] = points->samples[i].area;
    if (q->bins.first == q->bins.end) {
        rays_to_light(l->rays, q->light, points, shares);
        return;
    }
    const binned_beam *set = q->bins.first->set;
    if (set->light->is_measured) {
        rays_to_measured_light(l, q->light, points, shares);
        return;
    }
    ISA_CHOOSE(l->isa, shadow_map_cull)(set->map, points, shares->area[0]);
    rays_to_proxy(l->rays, set, points, shares);
    if (set->has_transmitters) ISA_CHOOSE(l->isa, transmitters_tint_points)(l, q->bins.first, points, shares);
}

const light_shares *visibility_find(visibility *v, const light_query *q, receiver_set r)
{
    memset(v->shares.spans, 0, sizeof v->shares.spans);
    v->shares.is_tinted = false;
    bool ok = true;
    if (r.points)
        find_at_points(v, q, r.points);
    else if (q->bins.first == q->bins.end)
        terminator_shares(&v->terminator, v->lighting, q->light, r.texels, q->wanted, &v->shares);
    else
        ok = (q->bins.first->bin->kind == BIN_POLYGONS ? find_by_polygons : find_penumbra)(v, q, r.texels);
    return ok ? &v->shares : NULL;
}
