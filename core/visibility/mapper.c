#include "core/visibility/mapper.h"

#include "core/visibility/maps/glazing.h"
#include "core/visibility/maps/preview.h"
#include "core/visibility/maps/shadow_map_kernel.h"

#define CLOSE_UP_COST 20000 /* pixels that take as long to fill as one more close-up takes to set up */
#define RUN 64              /* packs of shading points that are lit at once */

/* A cluster that is waiting for a close-up. */
typedef struct {
    placed_cluster cluster;
    projected_bounds seen;
    double pixel;
} subject;

struct mapper {
    isa_path isa;
    outliner outliner;
    previewer previewer;
    ARRAY(subject) subjects;
    shadow_map close_up;
    glass glass;
    placed_clusters behind_cutouts;
};

mapper *mapper_create(isa_path isa)
{
    mapper *k = allocate(mapper, 1);
    if (k) k->isa = isa;
    return k;
}

void mapper_free(mapper *k)
{
    if (!k) return;
    outliner_free(&k->outliner);
    previewer_free(&k->previewer);
    array_free(&k->subjects);
    glass_free(&k->glass);
    array_free(&k->behind_cutouts);
    depth_map_free(&k->close_up.map);
    free(k);
}

/* `places` are the instance's. There must be room for a bin and a splat. */
static inline void add_splat(const film_tiles *c, const atlas_place *places, shading_point_home home,
                             vec3 amount, binned_beam *out)
{
    atlas_place at = places[home.block];
    unsigned x = (unsigned)at.x + home.x, y = (unsigned)at.y + home.y;
    const tile_grid *grid = &c->pages[at.page];
    uint32_t number = grid->first_tile + y / TILE_SIZE * (unsigned)grid->columns + x / TILE_SIZE;
    bin *end = out->bins.items + out->bins.count;
    if (out->splats.count == 0 || end[-1].tile != number) {
        *end++ = (bin){.tile = number, .patch = BIN_OF_SPLATS, .first_polygon = (uint32_t)out->splats.count};
        out->bins.count++;
    }
    end[-1].polygon_count++;
    out->splats.items[out->splats.count++] = (splat){x % TILE_SIZE, y % TILE_SIZE, amount};
}

static shading_point_view view_shading_points(const detail_set *d, const shadow_map *m, placed_cluster p,
                                              const projected_bounds *seen)
{
    const beam_scene *w = d->patches->geometry;
    const start_beam *beam = &m->map.beam;
    const affine *place = &w->scene->instances.items[p.instance].world;
    affine to_beam = beam_placement(beam, place), normals = affine_for_normals(&to_beam);
    to_beam.origin = affine_point(&to_beam, box_low(&cluster_of(w, p)->bounds));
    double shrink = 1 / affine_stretch(&normals); /* so that floats can square them at any scale */
    normals =
        (affine){scale(normals.x, shrink), scale(normals.y, shrink), scale(normals.z, shrink), {0, 0, 0}};
    double leeway = shadow_map_leeway(m, &w->scene->instances.items[p.instance], seen);
    double off = caster_level_within(detail_caster(d, p), leeway)->error * affine_stretch(place);
    return (shading_point_view){m, &w->scene->lights.items[beam->light], to_beam, normals, (float)off};
}

static void splat_pack(const mapper *k, const film_tiles *c, const atlas_place *places,
                       const shading_point_view *v, const shading_point_pack *pack, const vf *amounts,
                       binned_beam *out)
{
    bool glazed = k->glass.chosen.count && vi_bits(*amounts > 0);
    vec3 shares[LANES];
    if (glazed) {
        vec3 x = narrow(v->to_beam.x), y = narrow(v->to_beam.y), z = narrow(v->to_beam.z),
             o = narrow(v->to_beam.origin);
        const vf *p = pack->position;
        const vf point[3] = {p[0] * x.x + p[1] * y.x + p[2] * z.x + o.x,
                             p[0] * x.y + p[1] * y.y + p[2] * z.y + o.y,
                             p[0] * x.z + p[1] * y.z + p[2] * z.z + o.z};
        ISA_CHOOSE(k->isa, glass_shares)(&k->glass, point, shares);
    }
    for (int lane = 0; lane < LANES; lane++) {
        float amount = (*amounts)[lane];
        if (!(amount > 0)) continue;
        vec3 share = glazed ? shares[lane] : (vec3){1, 1, 1};
        add_splat(c, places, pack->home[lane], (vec3){amount * share.x, amount * share.y, amount * share.z},
                  out);
    }
}

static bool splat_cluster(mapper *k, const detail_set *d, const film_tiles *c, const shadow_map *m,
                          const subject *s, binned_beam *out)
{
    placed_cluster p = s->cluster;
    const shading_point_set *shading_points = detail_shading_points(d, p);
    const atlas_place *places = c->atlas->places.items + c->atlas->instances[p.instance].first_place;
    shading_point_view v = view_shading_points(d, m, p, &s->seen);
    glass_choose(&k->glass, &s->seen);
    for (size_t first = 0; first < shading_points->count; first += RUN) {
        size_t count = shading_points->count - first < RUN ? shading_points->count - first : RUN;
        if (out->splats.count > UINT32_MAX - RUN * LANES || !array_reserve(&out->splats, count * LANES) ||
            !array_reserve(&out->bins, count * LANES))
            return false;
        vf amounts[RUN];
        ISA_CHOOSE(k->isa, shading_points_light)(&v, shading_points->packs + first, count, amounts);
        for (size_t i = 0; i < count; i++)
            splat_pack(k, c, places, &v, &shading_points->packs[first + i], &amounts[i], out);
    }
    return true;
}

/* Takes the last subject, and those that can share its picture at little cost, off the list. They are left
 * just past its end. Returns what they need together. */
static subject take_group(mapper *k)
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

static bool add_bins(mapper *k, const detail_set *d, const film_tiles *c, const lit_set *lit,
                     binned_beam *out)
{
    bool ok = bins_from_light(d->patches, c, lit, out);
    const shadow_map *m = out->shadow_map;
    k->subjects.count = 0;
    for (size_t i = 0; ok && m && i < lit->cluster_count; i++) {
        subject s = {.cluster = lit->clusters[i]};
        if (!project_cluster(&m->map.beam, d->patches->geometry, s.cluster, &s.seen)) continue;
        s.pixel = shadow_map_closer_pixel(m, d, s.cluster, &s.seen);
        ok = s.pixel > 0 ? array_push(&k->subjects, s) : splat_cluster(k, d, c, m, &s, out);
    }
    while (ok && k->subjects.count) {
        size_t end = k->subjects.count;
        subject group = take_group(k);
        ok = shadow_map_close_up(d, &m->map.beam, lit, group.seen.rect, group.pixel, &k->outliner, k->isa,
                                 &k->close_up);
        for (size_t i = k->subjects.count; ok && i < end; i++)
            ok = splat_cluster(k, d, c, &k->close_up, &k->subjects.items[i], out);
    }
    return ok;
}

/* Transmitters
 * ------------------------------------------------------------------------------------------------ */

/* Shading points are too coarse for cut-outs, so the clusters that may be behind any are listed, to be taken
 * face by face. */
static bool find_behind_cutouts(mapper *k, const beam_scene *w, const start_beam *beam, const lit_set *lit)
{
    if (!glass_gather(&k->glass, w, beam, lit)) return false;
    for (size_t i = 0; k->glass.panes.count && i < lit->cluster_count; i++) {
        projected_bounds g;
        if (project_cluster(beam, w, lit->clusters[i], &g) && glass_may_cut_out(&k->glass, &g) &&
            !array_push(&k->behind_cutouts, lit->clusters[i]))
            return false;
    }
    if (k->behind_cutouts.count)
        qsort(k->behind_cutouts.items, k->behind_cutouts.count, sizeof(placed_cluster),
              placed_cluster_compare);
    return true;
}

bool mapper_trace(mapper *k, tracer *t, const detail_set *d, const film_tiles *c, const start_beam *beam,
                  depth_bounds *seen, binned_beam *out)
{
    const beam_scene *w = d->patches->geometry;
    k->behind_cutouts.count = 0;
    const lit_set *lit = tracer_trace_past_detail(t, w, beam, &k->behind_cutouts);
    if (!lit || !find_behind_cutouts(k, w, beam, lit)) return false;
    if (seen) depth_bounds_add_trace(seen, beam, lit); /* a second trace only has more in its way */
    if (k->behind_cutouts.count) lit = tracer_trace_past_detail(t, w, beam, &k->behind_cutouts);
    return lit && shadow_map_from_trace(d, beam, lit, &k->outliner, k->isa, &out->shadow_map) &&
           add_bins(k, d, c, lit, out);
}

bool mapper_preview(mapper *k, const detail_set *d, const film_tiles *c, const start_beam *beam,
                    depth_bounds *seen, binned_beam *out)
{
    previewer *p = &k->previewer;
    k->behind_cutouts.count = 0;
    bool ok = preview_draw(p, d, beam, &k->behind_cutouts, &k->outliner, k->isa, &out->shadow_map) &&
              find_behind_cutouts(k, d->patches->geometry, beam, &p->lit);
    if (ok && k->behind_cutouts.count) {
        if (seen) depth_bounds_add_preview(seen, out->shadow_map);
        shadow_map_free(out->shadow_map);
        ok = preview_draw(p, d, beam, &k->behind_cutouts, &k->outliner, k->isa, &out->shadow_map);
    }
    if (ok && seen) depth_bounds_add_preview(seen, out->shadow_map);
    return ok && add_bins(k, d, c, &p->lit, out);
}
