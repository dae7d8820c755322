#include "core/lights/samples.h"
#include "core/visibility/transmitters/raster.h"

transmitter_scratch *transmitter_scratch_create(void)
{
    return allocate_aligned(sizeof(transmitter_scratch));
}

void transmitter_scratch_free(transmitter_scratch *v) { free(v); }

/* Sets a bit for each pack that has any. */
static box2 bound_lit_texels(const light_shares *shares, column_set packs[TILE_BANDS])
{
    box2 lit = BOX2_EMPTY;
    for (int band = 0; band < TILE_BANDS; band++) {
        unsigned rows = 0;
        packs[band] = 0;
        for (int x = shares->spans[band].from; x < shares->spans[band].to; x++) {
            unsigned lanes = vi_bits(shares->area[band][x] > 0);
            rows |= lanes, packs[band] |= (column_set)(lanes != 0) << x;
        }
        if (!rows) continue;
        lit = box2_with(lit, (dvec2){__builtin_ctzll(packs[band]), band * LANES + __builtin_ctz(rows)});
        lit = box2_with(lit,
                        (dvec2){64 - __builtin_clzll(packs[band]), band * LANES + 32 - __builtin_clz(rows)});
    }
    return lit;
}

static transmitter_shaft shaft_over(const texel_block *b, const light_bounds *l, box2 lit)
{
    const surface *s = &b->surface;
    dvec3 corner[4] = {{lit.low.x, lit.low.y, 0},
                       {lit.high.x, lit.low.y, 0},
                       {lit.high.x, lit.high.y, 0},
                       {lit.low.x, lit.high.y, 0}};
    for (int k = 0; k < 4; k++) corner[k] = tile_to_metres(b, corner[k], 1);
    affine frame = surface_frame(s);
    double radius = light_disc_radius(l), rounding = 1e-6; /* of floats, as a share of a distance */
    transmitter_shaft shaft = {narrow(affine_point(&frame, corner[0])),
                               .margin_per_metre = (float)(rounding + (l->w == 0 ? radius : 0))};
    dvec3 origin = in_axes(s->axis, sub(widen(shaft.origin), s->origin));
    vf3_set_lane(&shaft.inward, 4, narrow(s->axis[2]));
    shaft.offset[4] = (float)(SCENE_CONTACT - origin.z);
    double winding = s->position.y.y > 0 ? 1 : -1;
    for (int k = 0; k < 4 && l->centre.z > radius; k++) {
        dvec3 inward =
            scale(unit(cross(light_way(l, corner[k]), sub(corner[(k + 1) % 4], corner[k]))), winding);
        vf3_set_lane(&shaft.inward, k, narrow(affine_vector(&frame, inward)));
        shaft.offset[k] = (float)(dot(inward, sub(corner[k], origin)) - radius * l->w);
    }
    return shaft;
}

/* Each sample has its own point of the disc that the middle of the lit texels sees, and counts by the cosine
 * towards it. One whose point has set counts only if all have. */
static void choose_layers(transmitter_scratch *v, box2 lit)
{
    const texel_block *b = v->block;
    bool has_size = v->light.radius > 0;
    v->layer_count =
        has_size || v->lighting->quality == QUALITY_EXACT ? TEXEL_SAMPLES : TEXEL_SAMPLES / QUADRANT_SAMPLES;
    dvec3 middle =
        tile_to_metres(b, (dvec3){(lit.low.x + lit.high.x) / 2, (lit.low.y + lit.high.y) / 2, 0}, 1);
    v->layers[0] = (sample_layer){metres_to_tile(b, v->light.centre, v->light.w), 1};
    light_view view = light_view_from(&v->query->local, middle);
    for (int i = 0; i < v->layer_count; i++) {
        v->layers[i] = v->layers[0];
        if (!has_size) continue;
        /* The stride spreads each quadrant's samples across the disc. */
        dvec3 way = light_view_sample(
                        &view, lattice_point((5 * i + 2) % TEXEL_SAMPLES, TEXEL_SAMPLES, LATTICE_CENTRED))
                        .way;
        v->layers[i] = (sample_layer){metres_to_tile(b, add(scale(middle, v->light.w), way), v->light.w),
                                      (float)maxd(unit(way).z, 0x1p-60)};
    }
}

void transmitters_tint_texels(transmitter_scratch *v, const lighting *l, const light_query *q,
                              const texel_block *b, light_shares *shares)
{
    column_set packs[TILE_BANDS];
    v->lit = bound_lit_texels(shares, packs);
    if (!(v->lit.low.x < v->lit.high.x)) return;
    v->lighting = l, v->query = q, v->block = b, v->shares = shares, v->light = light_bound(&q->local);
    v->shaft = shaft_over(b, &v->light, v->lit);
    choose_layers(v, v->lit);
    v->is_grey = true;
    for (int band = 0; band < TILE_BANDS; band++)
        for (int i = 0; i < v->layer_count; i++) {
            band_packs *p = &v->bands[band];
            p->open[i] = v->layers[i].light.z > 0 ? packs[band] : 0, p->drawn[i] = p->parted[i] = 0;
        }
    if (ISA_CHOOSE(l->isa, transmitters_draw)(v)) ISA_CHOOSE(l->isa, transmitters_resolve)(v);
}
