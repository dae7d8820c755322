#include "core/shade/masker.h"

#include "core/mask/glazing.h"
#include "core/mask/mask_kernel.h"
#include "core/mask/preview.h"

#define CLOSE_UP_COST 20000 /* pixels that take as long to fill as one more close-up takes to set up */
#define RUN 64              /* packs of specks that are lit at once */

/* A piece that is waiting for a close-up. */
typedef struct {
    placed_piece piece;
    glimpse seen;
    double pixel;
} subject;

struct masker {
    isa_path isa;
    outliner outliner;
    previewer previewer;
    ARRAY(subject) subjects;
    mask close_up;
    glazing glazing;
    piece_list veiled;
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
    array_free(&k->subjects);
    glazing_free(&k->glazing);
    array_free(&k->veiled);
    depth_map_free(&k->close_up.map);
    free(k);
}

/* `places` are the instance's. There must be room for a stroke and a dab. */
static inline void add_dab(const canvas *c, const atlas_place *places, speck_home home, vec3 amount,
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

static void dab_pack(const masker *k, const canvas *c, const atlas_place *places, const speck_view *v,
                     const speck_pack *pack, const vf *amounts, stroke_set *out)
{
    bool glazed = k->glazing.chosen.count && vi_bits(*amounts > 0);
    vec3 shares[LANES];
    if (glazed) {
        vec3 x = narrow(v->to_beam.x), y = narrow(v->to_beam.y), z = narrow(v->to_beam.z),
             o = narrow(v->to_beam.origin);
        const vf *p = pack->position;
        const vf point[3] = {p[0] * x.x + p[1] * y.x + p[2] * z.x + o.x,
                             p[0] * x.y + p[1] * y.y + p[2] * z.y + o.y,
                             p[0] * x.z + p[1] * y.z + p[2] * z.z + o.z};
        ISA_CHOOSE(k->isa, glazing_shares)(&k->glazing, point, shares);
    }
    for (int lane = 0; lane < LANES; lane++) {
        float amount = (*amounts)[lane];
        if (!(amount > 0)) continue;
        vec3 share = glazed ? shares[lane] : (vec3){1, 1, 1};
        add_dab(c, places, pack->home[lane], (vec3){amount * share.x, amount * share.y, amount * share.z},
                out);
    }
}

static bool dab_piece(masker *k, const detail_set *d, const canvas *c, const mask *m, const subject *s,
                      stroke_set *out)
{
    placed_piece p = s->piece;
    const speck_set *specks = detail_specks(d, p);
    const atlas_place *places = c->atlas->places.items + c->atlas->instances[p.instance].first_place;
    speck_view v = view_specks(d, m, p, &s->seen);
    glazing_choose(&k->glazing, &s->seen);
    for (size_t first = 0; first < specks->count; first += RUN) {
        size_t count = specks->count - first < RUN ? specks->count - first : RUN;
        if (out->dabs.count > UINT32_MAX - RUN * LANES || !array_reserve(&out->dabs, count * LANES) ||
            !array_reserve(&out->strokes, count * LANES))
            return false;
        vf amounts[RUN];
        ISA_CHOOSE(k->isa, specks_light)(&v, specks->packs + first, count, amounts);
        for (size_t i = 0; i < count; i++)
            dab_pack(k, c, places, &v, &specks->packs[first + i], &amounts[i], out);
    }
    return true;
}

/* Takes the last subject, and those that can share its picture at little cost, off the list. They are left
 * just past its end. Returns what they need together. */
static subject take_group(masker *k)
{
    subject *list = k->subjects.items, group = list[--k->subjects.count];
    double apart = box2_area(group.seen.rect) / (group.pixel * group.pixel) + CLOSE_UP_COST;
    for (size_t i = k->subjects.count; i-- > 0;) {
        subject s = list[i];
        box2 both = box2_union(group.seen.rect, s.seen.rect);
        double pixel = mind(group.pixel, s.pixel),
               alone = box2_area(s.seen.rect) / (s.pixel * s.pixel) + CLOSE_UP_COST;
        if (box2_area(both) > (apart + alone) * pixel * pixel) continue;
        group.seen.rect = both, group.pixel = pixel, apart += alone;
        list[i] = list[--k->subjects.count], list[k->subjects.count] = s;
    }
    return group;
}

static bool add_strokes(masker *k, const detail_set *d, const canvas *c, const lit_set *lit, stroke_set *out)
{
    bool ok = strokes_from_light(d->receivers, c, lit, out);
    const mask *m = out->mask;
    k->subjects.count = 0;
    for (size_t i = 0; ok && m && i < lit->piece_count; i++) {
        subject s = {.piece = lit->pieces[i]};
        if (!glimpse_piece(&m->map.beam, d->receivers->world, s.piece, &s.seen)) continue;
        s.pixel = mask_closer_pixel(m, d, s.piece, &s.seen);
        ok = s.pixel > 0 ? array_push(&k->subjects, s) : dab_piece(k, d, c, m, &s, out);
    }
    while (ok && k->subjects.count) {
        size_t end = k->subjects.count;
        subject group = take_group(k);
        ok = mask_close_up(d, &m->map.beam, lit, group.seen.rect, group.pixel, &k->outliner, k->isa,
                           &k->close_up);
        for (size_t i = k->subjects.count; ok && i < end; i++)
            ok = dab_piece(k, d, c, &k->close_up, &k->subjects.items[i], out);
    }
    return ok;
}

/* Veils ------------------------------------------------------------------------------------------------ */

/* Specks are too coarse for cut-outs, so the pieces that may be behind any are listed, to be taken face by
 * face. */
static bool find_veiled(masker *k, const world *w, const start_beam *beam, const lit_set *lit)
{
    if (!glazing_gather(&k->glazing, w, beam, lit)) return false;
    for (size_t i = 0; k->glazing.panes.count && i < lit->piece_count; i++) {
        glimpse g;
        if (glimpse_piece(beam, w, lit->pieces[i], &g) && glazing_may_veil(&k->glazing, &g) &&
            !array_push(&k->veiled, lit->pieces[i]))
            return false;
    }
    if (k->veiled.count) qsort(k->veiled.items, k->veiled.count, sizeof(placed_piece), placed_piece_compare);
    return true;
}

bool masker_trace(masker *k, tracer *t, const detail_set *d, const canvas *c, const start_beam *beam,
                  horizon *seen, stroke_set *out)
{
    const world *w = d->receivers->world;
    k->veiled.count = 0;
    const lit_set *lit = tracer_trace_past_detail(t, w, beam, &k->veiled);
    if (!lit || !find_veiled(k, w, beam, lit)) return false;
    if (seen) horizon_add_trace(seen, beam, lit); /* a second trace only has more in its way */
    if (k->veiled.count) lit = tracer_trace_past_detail(t, w, beam, &k->veiled);
    return lit && mask_from_trace(d, beam, lit, &k->outliner, k->isa, &out->mask) &&
           add_strokes(k, d, c, lit, out);
}

bool masker_preview(masker *k, const detail_set *d, const canvas *c, const start_beam *beam, horizon *seen,
                    stroke_set *out)
{
    previewer *p = &k->previewer;
    k->veiled.count = 0;
    bool ok = preview_draw(p, d, beam, &k->veiled, &k->outliner, k->isa, &out->mask) &&
              find_veiled(k, d->receivers->world, beam, &p->lit);
    if (ok && k->veiled.count) {
        if (seen) horizon_add_preview(seen, out->mask);
        mask_free(out->mask);
        ok = preview_draw(p, d, beam, &k->veiled, &k->outliner, k->isa, &out->mask);
    }
    if (ok && seen) horizon_add_preview(seen, out->mask);
    return ok && add_strokes(k, d, c, &p->lit, out);
}
