#include "core/integrate/shade.h"

shader **shaders_create(const lighting *l, shading_kind kind, int count)
{
    shader **list = allocate(shader *, count);
    for (int i = 0; list && i < count; i++) {
        shader *s = list[i] = allocate_aligned(sizeof(shader));
        if (s) s->kind = kind, s->lighting = l, s->visibility = visibility_create(l);
        if (s && s->visibility) continue;
        shaders_free(list, count);
        return NULL;
    }
    return list;
}

void shaders_free(shader **list, int count)
{
    for (int i = 0; list && i < count && list[i]; i++) {
        block_cache_free(&list[i]->blocks);
        visibility_free(list[i]->visibility);
        free(list[i]);
    }
    free(list);
}

static bool add_light(shader *s, const light_source *light, receiver_set r, bin_run bins, shading_target to)
{
    light_query q = light_query_for(light, r, bins);
    const light_shares *shares = visibility_find(s->visibility, &q, r);
    if (shares) ISA_CHOOSE(s->lighting->isa, shade_receivers)(&q, r, shares, to);
    return shares != NULL;
}

static shading_target clear_point_sums(shader *s)
{
    size_t size = (size_t)s->points.count * sizeof(vf3);
    memset(s->point_sums, 0, size);
    if (s->kind == SHADE_LUX_AND_DIRECTION) memset(s->point_directions, 0, size);
    return (shading_target){s->kind, &s->point_sums, &s->point_directions};
}

/* Shading points --------------------------------------------------------------------------------------- */

static tile_offset pack_offset(const film_tiles *tiles, const bin *k, const shading_point_pack *pack)
{
    const atlas *a = tiles->atlas;
    return tile_offset_of(tiles, k->tile,
                          a->places.items[a->instances[k->instance].first_place + pack->block]);
}

/* Those of the bin's points that are in its tile. */
static void place_points(const lighting *l, const film_tiles *tiles, const bin *k,
                         const shading_point_pack *packs, point_block *out)
{
    const beam_scene *w = l->patches->geometry;
    const affine *place = &w->scene->instances.items[k->instance].world;
    affine turn = affine_for_normals(place);
    double shrink = 1 / affine_stretch(&turn); /* so that floats can square them at any scale */
    turn = (affine){scale(turn.x, shrink), scale(turn.y, shrink), scale(turn.z, shrink), {0, 0, 0}};
    affinef to_world = narrow_affine(place), normals = narrow_affine(&turn);
    vf clearance = vf_splat((float)ray_clearance(l->rays));

    out->origin =
        affine_point(place, box_low(&cluster_of(w, (placed_cluster){k->instance, k->part})->bounds));
    out->count = k->count;
    for (int i = 0; i < k->count; i++) {
        const shading_point_pack *p = &packs[i];
        tile_offset at = pack_offset(tiles, k, p);
        vi x, y;
        for (int lane = 0; lane < LANES; lane++) x[lane] = at.x + p->x[lane], y[lane] = at.y + p->y[lane];
        vf3 position = transform_vectors(&to_world, p->position);
        out->samples[i] = (sample){vf_where(((x | y) & -TILE_SIZE) == 0, p->area), position.x, position.y};
        out->heights[i] = position.z;
        out->normals[i] = unit3(transform_vectors(&normals, p->normal));
        out->faces[i] = unit3(transform_vectors(&normals, p->face));
        out->starts[i] = add_scaled(transform_vectors(&to_world, p->on_face), out->faces[i], clearance);
    }
}

static bool shade_cluster(shader *s, const film_tiles *tiles, bin_run bins, tile *t)
{
    const bin *k = bins.first->bin;
    const shading_point_pack *packs =
        detail_shading_points(s->lighting->detail, (placed_cluster){k->instance, k->part})->items + k->first;
    place_points(s->lighting, tiles, k, packs, &s->points);
    if (!add_light(s, bins.first->set->light->source, (receiver_set){.points = &s->points}, bins,
                   clear_point_sums(s)))
        return false;

    for (int i = 0; i < k->count; i++) {
        const vf3 *sum = &s->point_sums[i];
        unsigned lanes = vi_bits(sum->x + sum->y + sum->z > 0);
        tile_offset at = lanes ? pack_offset(tiles, k, &packs[i]) : (tile_offset){0, 0};
        for (; lanes; lanes &= lanes - 1) {
            int lane = __builtin_ctz(lanes);
            int x = at.x + packs[i].x[lane], y = at.y + packs[i].y[lane];
            film_add_at(t->sums, x, y, vf3_lane(sum, lane), 1);
            if (tiles->has_direction)
                film_add_at(t->directions[0], x, y, vf3_lane(&s->point_directions[i], lane), 1);
        }
    }
    return true;
}

/* Bins ------------------------------------------------------------------------------------------------- */

static void cover(const texel_block *b, tile *t)
{
    for (int band = 0; band < TILE_BANDS; band++)
        for (int x = b->columns[band].from; x < b->columns[band].to; x++)
            t->covered[band][x] += block_sample(b, band, x)->area;
}

/* A tile's bins point all over the batch, and their polygons are three loads away: start each early. */
INLINE void prefetch(const bin_ref *ref, const bin_ref *end)
{
    if (end - ref <= 12) return;
    __builtin_prefetch(ref[12].bin);
    if (ref[8].bin->kind == BIN_POLYGONS)
        __builtin_prefetch(ref[8].set->polygons.ends.items + ref[8].bin->first);
    const bin *k = ref[4].bin;
    if (k->kind != BIN_POLYGONS) return;
    const polygon_list *list = &ref[4].set->polygons;
    __builtin_prefetch(list->corners.items + polygon_list_start(list, k->first));
    __builtin_prefetch(list->corners.items + list->ends.items[k->first + k->count - 1]);
}

/* Penumbrae and transmitters are measured over whole blocks. */
static bool needs_whole_blocks(bin_run bins)
{
    for (const bin_ref *ref = bins.first; ref < bins.end; ref++)
        if (ref->set->footprint || ref->set->has_transmitters) return true;
    return false;
}

bool shade_bins(shader *s, film_tiles *tiles, bin_run bins, cell_set wanted)
{
    const lighting *l = s->lighting;
    tile *t = film_tile(tiles, bins.first->bin->tile);
    if (!t) return false;
    block_cache_begin_tile(&s->blocks, wanted == ALL_CELLS || needs_whole_blocks(bins) ? ALL_CELLS : wanted);

    for (bin_run run = {.end = bins.first}; run.end < bins.end;) {
        run = bin_run_from(run.end, bins.end);
        for (const bin_ref *ref = run.first; ref < run.end; ref++) prefetch(ref, bins.end);
        const bin *k = run.first->bin;
        if (k->kind == BIN_POINTS) {
            if (!shade_cluster(s, tiles, run, t)) return false;
            continue;
        }
        texel_block *b = block_cache_get(&s->blocks, l->patches, tiles, k, l->isa);
        if (!b) return false;
        if (k->kind == BIN_PATCH)
            cover(b, t);
        else if (!add_light(s, run.first->set->light->source, (receiver_set){.texels = b}, run,
                            tile_target(s->kind, t)))
            return false;
    }
    return true;
}

/* Any points ------------------------------------------------------------------------------------------- */

static void pack_points(const receiver_point *points, size_t count, point_block *out)
{
    out->origin = points->position;
    out->count = (int)((count + LANES - 1) / LANES);
    for (size_t i = 0; i < (size_t)out->count * LANES; i++) {
        const receiver_point *p = &points[i < count ? i : 0];
        vec3 at = narrow(sub(p->position, out->origin));
        int pack = (int)(i / LANES), lane = i % LANES;
        sample *to = &out->samples[pack];
        to->area[lane] = i < count, to->x[lane] = at.x, to->y[lane] = at.y, out->heights[pack][lane] = at.z;
        vf3_set_lane(&out->normals[pack], lane, narrow(p->normal));
        vf3_set_lane(&out->faces[pack], lane, narrow(p->face));
        vf3_set_lane(&out->starts[pack], lane, narrow(sub(p->start, out->origin)));
    }
}

bool shade_points(shader *s, const receiver_point *points, size_t count, const uint32_t *chosen,
                  size_t light_count, vec3 *lux)
{
    for (size_t first = 0, size; first < count; first += size) {
        size = count - first < POINT_PACKS * LANES ? count - first : POINT_PACKS * LANES;
        pack_points(points + first, size, &s->points);
        shading_target to = clear_point_sums(s);
        for (size_t i = 0; i < light_count; i++)
            if (!add_light(s, &s->lighting->lights->items[chosen ? chosen[i] : i],
                           (receiver_set){.points = &s->points}, (bin_run){0}, to))
                return false;
        for (size_t i = 0; i < size; i++) lux[first + i] = vf3_lane(&s->point_sums[i / LANES], i % LANES);
    }
    return true;
}
