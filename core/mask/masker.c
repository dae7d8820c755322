#include "core/mask/masker.h"

#include "core/mask/mask_kernel.h"
#include "core/mask/preview.h"

#define RUN 64 /* packs of specks that are lit at once */

struct masker {
    isa_path isa;
    outliner outliner;
    previewer previewer;
};

masker *masker_create(isa_path isa)
{
    masker *k = allocate(masker, 1);
    if (k) k->isa = isa;
    return k;
}

void masker_free(masker *k)
{
    if (!k) return;
    outliner_free(&k->outliner);
    previewer_free(&k->previewer);
    free(k);
}

/* `places` are the instance's. There must be room for a stroke and a dab. */
static inline void add_dab(const canvas *c, const atlas_place *places, speck_home home, float amount,
                           stroke_set *out)
{
    atlas_place at = places[home.block];
    unsigned x = (unsigned)at.x + home.x, y = (unsigned)at.y + home.y;
    const canvas_page *grid = &c->pages[at.page];
    uint32_t number = grid->first_tile + y / TILE_SIZE * (unsigned)grid->columns + x / TILE_SIZE;
    stroke *end = out->strokes.items + out->strokes.count;
    if (out->dabs.count == 0 || end[-1].tile != number) {
        *end++ = (stroke){.tile = number, .patch = STROKE_DABS, .first_polygon = (uint32_t)out->dabs.count};
        out->strokes.count++;
    }
    end[-1].polygon_count++;
    out->dabs.items[out->dabs.count++] = (dab){x % TILE_SIZE, y % TILE_SIZE, amount};
}

static speck_view view_specks(const detail_set *d, const mask *m, placed_piece p, const glimpse *seen)
{
    const world *w = d->receivers->world;
    const start_beam *beam = &m->map.beam;
    const affine *place = &w->scene->instances.items[p.instance].world;
    affine to_beam = beam_placement(beam, place), normals = affine_for_normals(&to_beam);
    to_beam.origin = affine_point(&to_beam, box_low(&world_piece(w, p)->bounds));
    double shrink = 1 / affine_stretch(&normals); /* so that floats can square them at any scale */
    normals =
        (affine){scale(normals.x, shrink), scale(normals.y, shrink), scale(normals.z, shrink), {0, 0, 0}};
    double leeway = mask_leeway(m, &w->scene->instances.items[p.instance], seen);
    double off = caster_level_within(detail_caster(d, p), leeway)->error * affine_stretch(place);
    return (speck_view){m, &w->scene->lights.items[beam->light], to_beam, normals, (float)off};
}

static bool dab_piece(const masker *k, const detail_set *d, const canvas *c, placed_piece p, stroke_set *out)
{
    const speck_set *specks = detail_specks(d, p);
    const atlas_place *places = c->atlas->places.items + c->atlas->instances[p.instance].first_place;
    glimpse seen;
    if (!glimpse_piece(&out->mask->map.beam, d->receivers->world, p, &seen)) return true;
    speck_view v = view_specks(d, out->mask, p, &seen);
    for (size_t first = 0; first < specks->count; first += RUN) {
        size_t count = specks->count - first < RUN ? specks->count - first : RUN;
        if (out->dabs.count > UINT32_MAX - RUN * LANES || !array_reserve(&out->dabs, count * LANES) ||
            !array_reserve(&out->strokes, count * LANES))
            return false;
        vf amounts[RUN];
        ISA_CHOOSE(k->isa, specks_light)(&v, specks->packs + first, count, amounts);
        for (size_t i = 0; i < count; i++)
            for (int lane = 0; lane < LANES; lane++)
                if (amounts[i][lane] > 0)
                    add_dab(c, places, specks->packs[first + i].home[lane], amounts[i][lane], out);
    }
    return true;
}

static bool add_strokes(const masker *k, const detail_set *d, const canvas *c, const lit_set *lit,
                        stroke_set *out)
{
    bool ok = strokes_from_light(d->receivers, c, lit, out);
    for (size_t i = 0; ok && out->mask && i < lit->piece_count; i++)
        ok = dab_piece(k, d, c, lit->pieces[i], out);
    return ok;
}

const lit_set *masker_trace(masker *k, tracer *t, const detail_set *d, const canvas *c,
                            const start_beam *beam, stroke_set *out)
{
    const lit_set *lit = tracer_trace_past_detail(t, d->receivers->world, beam);
    bool ok = lit && mask_from_trace(d, beam, lit, &k->outliner, k->isa, &out->mask) &&
              add_strokes(k, d, c, lit, out);
    return ok ? lit : NULL;
}

const lit_set *masker_preview(masker *k, const detail_set *d, const canvas *c, const start_beam *beam,
                              stroke_set *out)
{
    const lit_set *lit = &k->previewer.lit;
    bool ok = preview_draw(&k->previewer, d, beam, &k->outliner, k->isa, &out->mask) &&
              add_strokes(k, d, c, lit, out);
    return ok ? lit : NULL;
}
