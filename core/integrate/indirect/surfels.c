/* Pages are worked through in bands of rows, each of which lists the patches that touch it. */
#include "core/integrate/indirect/surfels.h"

#include "core/film/tiles.h"

#define BAND_ROWS 16

typedef struct {
    uint32_t instance, patch;
} band_patch;

typedef struct {
    uint32_t page;
    int top;
    ARRAY(band_patch) band_patches;
    ARRAY(surfel) surfels;
    uint32_t first_surfel; /* of all the bands' */
} surfel_band;

typedef struct {
    surfel_set *set;
    const scene_patches *patches;
    ARRAY(surfel_band) bands;
} surfel_builder;

/* What is known of a texel beyond its surfel, while its band is worked on. */
typedef struct {
    float largest; /* part so far */
    bool may_be_walled;
    vec3 to_centre, across, down; /* from the surfel to the texel's centre; and the texel's sides */
} texel_axes;

static ray ray_between(dvec3 from, dvec3 to)
{
    double distance = length(sub(to, from));
    return (ray){from, distance > 0 ? scale(sub(to, from), 1 / distance) : (dvec3){0, 0, 1}, 0, distance};
}

static dvec3 above(const surfel_set *set, const surfel *s, double texels)
{
    return add(surfel_place(set, s), scale(widen(unpack_normal(s->face)), texels * s->size));
}

ray surfels_path(const surfel_set *set, const surfel *from, const surfel *to)
{
    return ray_between(above(set, from, !from->sheltered), above(set, to, !to->sheltered));
}

static bool list_band_patches(surfel_builder *b, const size_t *first_band)
{
    for (uint32_t i = 0; i < b->patches->geometry->scene->instances.count; i++) {
        const patch_set *patches = patches_of(b->patches, i);
        for (uint32_t k = 0; k < patches->patches.count; k++) {
            const patch *p = &patches->patches.items[k];
            atlas_place place = patch_place(b->patches, i, p);
            for (int row = place.y / BAND_ROWS; row * BAND_ROWS < place.y + p->height; row++)
                if (!array_push(&b->bands.items[first_band[place.page] + (size_t)row].band_patches,
                                (band_patch){i, k}))
                    return false;
        }
    }
    return true;
}

static bool make_bands(surfel_builder *b)
{
    const atlas *a = b->set->atlas;
    size_t *first_band = allocate(size_t, a->pages.count);
    bool ok = first_band != NULL;
    for (uint32_t i = 0; ok && i < a->pages.count; i++) {
        first_band[i] = b->bands.count;
        for (int top = 0; ok && top < a->pages.items[i].height; top += BAND_ROWS)
            ok = array_push(&b->bands, (surfel_band){.page = i, .top = top});
    }
    ok = ok && list_band_patches(b, first_band);
    free(first_band);
    return ok;
}

static void cover(const surfel_builder *builder, const surfel_band *b, band_patch v, surfel *surfels,
                  texel_axes *axes)
{
    const surfel_set *set = builder->set;
    const patch *p = patch_at(builder->patches, v.instance, v.patch);
    texel_walk walk = texel_walk_begin(builder->patches, v.instance, p);
    if (walk.place.y < b->top) texel_walk_skip_to(&walk, b->top - walk.place.y);
    affine frame = {walk.surface.axis[0], walk.surface.axis[1], walk.surface.axis[2], {0, 0, 0}};
    dvec3 across = affine_vector(&frame, walk.surface.position.x),
          down = affine_vector(&frame, walk.surface.position.y);
    double size = sqrt(length(cross(across, down)));
    if (!(size > 0)) return;
    bool may_be_walled = patch_may_be_walled(builder->patches, v.instance, p);
    dvec3 shift = sub(scale(frame.z, ray_clearance(set->rays)), set->centre);
    /* Walls often run through texels' centres, and a surfel in a wall's plane would see both its sides.
     * The step aside does not follow the texels' axes, which packing may turn. */
    affine about = frame_about(frame.z);
    dvec3 aside = scale(add(scale(about.x, 0.013), scale(about.y, 0.007)), size);
    packed_normal flat = pack_normal(frame.z);

    for (texel_part part; texel_walk_next(&walk, &part) && part.y < b->top + BAND_ROWS;) {
        size_t at =
            (size_t)(part.y - b->top) * (size_t)set->atlas->pages.items[b->page].width + (size_t)part.x;
        surfels[at].coverage += (float)part.area;
        axes[at].may_be_walled |= may_be_walled;
        /* The margin keeps rounding from choosing between two halves. */
        if (part.area < axes[at].largest * 1.001) continue;
        surfels[at] =
            (surfel){.position = narrow(add(add(part.point.position, scale(aside, part.area)), shift)),
                     .face = flat,
                     .normal = walk.surface.smooth ? pack_normal(part.point.normal) : flat,
                     .coverage = surfels[at].coverage,
                     .size = (float)size,
                     .page = b->page,
                     .x = (uint16_t)part.x,
                     .y = (uint16_t)part.y};
        dvec3 to_centre = add(scale(across, part.x - walk.place.x + 0.5 - part.centroid.x),
                              scale(down, part.y - walk.place.y + 0.5 - part.centroid.y));
        axes[at] = (texel_axes){(float)part.area, axes[at].may_be_walled, narrow(to_centre), narrow(across),
                                narrow(down)};
    }
}

/* A wall that crosses a square crosses one of its diagonals. Their ends are drawn in a little, so that a wall
 * along the square's side does not count. */
static ray diagonal(const surfel_set *set, const surfel *s, const texel_axes *e, int sign)
{
    dvec3 centre = add(surfel_place(set, s), widen(e->to_centre)),
          half = scale(add(widen(e->across), scale(widen(e->down), sign)), 0.49999);
    return ray_between(sub(centre, half), add(centre, half));
}

/* Finds which of up to RAY_STREAM texels are sheltered, and which are divided. */
static void look_around(const surfel_set *set, surfel *surfels, const texel_axes *axes, size_t count)
{
    ray upward[RAY_STREAM], diagonals[2 * RAY_STREAM], *next = diagonals;
    bool sheltered[RAY_STREAM], crossed[2 * RAY_STREAM], *answer = crossed;
    for (size_t i = 0; i < count; i++) {
        const surfel *s = &surfels[i];
        upward[i] = (ray){surfel_place(set, s), widen(unpack_normal(s->face)), 0, SURFEL_HEADROOM * s->size};
        for (int sign = -1; axes[i].may_be_walled && sign <= 1; sign += 2)
            *next++ = diagonal(set, s, &axes[i], sign);
    }
    ray_stream_blocked(set->rays, upward, count, RAY_SHADOWLESS, sheltered);
    ray_stream_blocked(set->rays, diagonals, (size_t)(next - diagonals), RAY_NOT_SOLID, crossed);
    for (size_t i = 0; i < count; i++) {
        surfels[i].sheltered = sheltered[i];
        if (axes[i].may_be_walled) surfels[i].divided = answer[0] || answer[1], answer += 2;
    }
}

static status fill_band(void *context, size_t band, int worker, error *err)
{
    (void)worker;
    const surfel_builder *builder = context;
    surfel_band *b = &builder->bands.items[band];
    atlas_size size = builder->set->atlas->pages.items[b->page];
    size_t texels = (size_t)size.width * (size_t)mini(BAND_ROWS, size.height - b->top), count = 0;
    surfel *surfels = allocate(surfel, texels);
    texel_axes *axes = allocate(texel_axes, texels);
    bool ok = surfels && axes;
    for (size_t i = 0; ok && i < b->band_patches.count; i++)
        cover(builder, b, b->band_patches.items[i], surfels, axes);
    for (size_t i = 0; ok && i < texels; i++)
        if (surfels[i].coverage > 0) surfels[count] = surfels[i], axes[count++] = axes[i];
    for (size_t i = 0; i < count; i += RAY_STREAM)
        look_around(builder->set, surfels + i, axes + i, count - i < RAY_STREAM ? count - i : RAY_STREAM);
    ok = ok && array_reserve(&b->surfels, count);
    for (size_t i = 0; ok && i < count; i++) b->surfels.items[b->surfels.count++] = surfels[i];
    free(surfels);
    free(axes);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static void free_band(surfel_band *b)
{
    array_free(&b->band_patches);
    array_free(&b->surfels);
}

static status enter_band(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    const surfel_builder *builder = context;
    const surfel_set *set = builder->set;
    surfel_band *b = &builder->bands.items[index];
    atlas_size size = set->atlas->pages.items[b->page];
    uint32_t *entries = set->entries[b->page];
    for (size_t i = (size_t)b->top * (size_t)size.width;
         i < (size_t)mini(b->top + BAND_ROWS, size.height) * (size_t)size.width; i++)
        entries[i] = SURFEL_NONE;
    for (uint32_t k = 0; k < b->surfels.count; k++) {
        surfel joined = set->surfels.items[b->first_surfel + k] = b->surfels.items[k];
        entries[(size_t)joined.y * (size_t)size.width + joined.x] =
            (b->first_surfel + k) | (joined.divided ? SURFEL_DIVIDED : 0);
    }
    free_band(b);
    return STATUS_OK;
}

static status join_bands(surfel_builder *b, pool *threads, error *err)
{
    size_t total = 0;
    for (surfel_band *band = b->bands.items; band < b->bands.items + b->bands.count; band++)
        band->first_surfel = (uint32_t)total, total += band->surfels.count;
    if (total >= SURFEL_DIVIDED - 2)
        return FAIL(err, STATUS_LIMIT, "there are too many texels to gather light for");
    if (!array_reserve(&b->set->surfels, total)) return FAIL_MEMORY(err);
    b->set->surfels.count = total;
    return pool_for(threads, b->bands.count, enter_band, b, err);
}

status surfels_build(const scene_patches *r, const ray_tree *rays, pool *threads, progress_part part,
                     surfel_set *out, error *err)
{
    *out = (surfel_set){.atlas = r->atlas,
                        .rays = rays,
                        .centre = ray_centre(rays),
                        .entries = texel_numbers_create(r->atlas)};
    surfel_builder b = {.set = out, .patches = r};
    status st = out->entries && make_bands(&b)
                    ? progress_for(part, threads, b.bands.count, fill_band, &b, err)
                    : FAIL_MEMORY(err);
    if (st == STATUS_OK) st = join_bands(&b, threads, err);
    for (size_t i = 0; i < b.bands.count; i++) free_band(&b.bands.items[i]);
    array_free(&b.bands);
    return st;
}

surfel_set surfels_of_point(const ray_tree *rays, dvec3 start, dvec3 front, dvec3 normal, double size,
                            surfel *s)
{
    *s = (surfel){narrow(sub(start, ray_centre(rays))), pack_normal(front), pack_normal(normal),
                  .coverage = 1, .size = (float)size};
    return (surfel_set){.rays = rays, .centre = ray_centre(rays), .surfels = {s, 1, 0}};
}

void surfels_free(surfel_set *set)
{
    texel_numbers_free(set->atlas, set->entries);
    array_free(&set->surfels);
    *set = (surfel_set){0};
}

static uint32_t entry_at(const surfel_set *set, uint32_t page_number, int x, int y)
{
    const uint32_t *entry = surfel_entry(set, page_number, x, y);
    return entry ? *entry : SURFEL_NONE;
}

static bool sees(const surfel_set *set, dvec3 place, uint32_t entry)
{
    ray r = ray_between(place, surfel_place(set, &set->surfels.items[entry & ~SURFEL_DIVIDED]));
    return !ray_blocked(set->rays, &r, RAY_NOT_SOLID);
}

uint32_t surfels_find_beside_wall(const surfel_set *set, const texel_address *address, const ray *r,
                                  double distance)
{
    int x = (int)address->at.x, y = (int)address->at.y;
    dvec3 place = add(r->origin, scale(r->direction, maxd(distance - 2 * ray_clearance(set->rays), 0)));
    uint32_t own = entry_at(set, address->page, x, y);
    if (sees(set, place, own)) return own & ~SURFEL_DIVIDED;
    static const int dx[8] = {-1, 1, 0, 0, -1, 1, -1, 1}, dy[8] = {0, 0, -1, 1, -1, -1, 1, 1};
    for (int k = 0; k < 8; k++) {
        uint32_t other = entry_at(set, address->page, x + dx[k], y + dy[k]);
        if (!(other & SURFEL_DIVIDED) && sees(set, place, other)) return other;
    }
    return SURFEL_NONE;
}

/* One page's light, on its way into tiles. */
typedef struct {
    const surfel_set *set;
    surfel_light light;
    film_tiles tiles;
    uint32_t page;
} surfel_splatter;

static status splat_tile(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    surfel_splatter *p = context;
    tile_grid grid = p->tiles.pages[p->page];
    tile *t = film_tile(&p->tiles, grid.first_tile + index);
    if (!t) return FAIL_MEMORY(err);
    int left = (int)index % grid.columns * TILE_SIZE, top = (int)index / grid.columns * TILE_SIZE;
    for (int y = 0; y < TILE_SIZE; y++)
        for (int x = 0; x < TILE_SIZE; x++) {
            uint32_t entry = entry_at(p->set, p->page, left + x, top + y);
            if (entry == SURFEL_NONE) continue;
            float area = p->set->surfels.items[entry & ~SURFEL_DIVIDED].coverage;
            t->covered[y / LANES][x][y % LANES] = area;
            film_add_at(t->sums, x, y, p->light.lux[entry & ~SURFEL_DIVIDED], area);
            if (p->light.directions)
                film_add_at(t->directions[0], x, y, p->light.directions[entry & ~SURFEL_DIVIDED], area);
        }
    return STATUS_OK;
}

status surfels_add_to_film(const surfel_set *set, surfel_light light, size_t page_count, pool *threads,
                           film *f, error *err)
{
    surfel_splatter p = {.set = set, .light = light};
    status st =
        film_tiles_create(set->atlas, light.directions != NULL, &p.tiles) ? STATUS_OK : FAIL_MEMORY(err);
    for (; st == STATUS_OK && p.page < page_count; p.page++) {
        tile_grid grid = p.tiles.pages[p.page];
        st = pool_for(threads, (size_t)grid.columns * (size_t)grid.rows, splat_tile, &p, err);
        if (st == STATUS_OK)
            st = film_resolve(&p.tiles, p.page, f, &f->pages.items[p.page], CHANNEL_BAKED, TILES_FREED,
                              threads, err);
    }
    film_tiles_free(&p.tiles);
    return st;
}
