/* Pages are worked through in bands of rows, each of which lists the patches that touch it. */
#include "core/integrate/indirect/surfels.h"

#include "core/film/tiles.h"

#define BAND_ROWS 16
#define BANDS_PER_TASK 4
#define HEADROOM                                                                                             \
    1.5 /* texels: under less, light fades too fast for surfels to share it with those outside               \
         */

typedef struct {
    uint32_t instance, patch;
} band_patch;

typedef struct {
    uint32_t page;
    int top;
    ARRAY(band_patch) band_patches;
    ARRAY(surfel) surfels;
    uint32_t first_surfel; /* of all the bands' */
} band;

/* What is known of a texel beyond its surfel, while its band is worked on. */
typedef struct {
    float largest;                /* part so far */
    vec3 to_centre, across, down; /* from the surfel to the texel's centre; and the texel's sides */
} texel_axes;

typedef struct {
    const scene_patches *patches;
    surfel_set *set;
    ARRAY(band) bands;
} surfel_builder;

static packed_normal pack_normal(dvec3 v)
{
    return (packed_normal){(int16_t)floor(v.x * INT16_MAX + 0.5), (int16_t)floor(v.y * INT16_MAX + 0.5),
                           (int16_t)floor(v.z * INT16_MAX + 0.5)};
}

bool surfels_way_is_clear(const surfel_set *set, dvec3 from, dvec3 to)
{
    double distance = length(sub(to, from));
    if (!(distance > 0)) return true;
    ray r = {from, scale(sub(to, from), 1 / distance), 0, distance};
    return !ray_blocked(set->rays, &r, RAY_SEE_THROUGH | RAY_SHADOWLESS);
}

static bool list_band_patches(surfel_builder *s, const size_t *first_band)
{
    for (uint32_t i = 0; i < s->patches->geometry->scene->instances.count; i++) {
        const patch_set *patches = patches_of(s->patches, i);
        for (uint32_t k = 0; k < patches->patches.count; k++) {
            const patch *p = &patches->patches.items[k];
            atlas_place place = patch_place(s->patches, i, p);
            for (int row = place.y / BAND_ROWS; row * BAND_ROWS < place.y + p->height; row++)
                if (!array_push(&s->bands.items[first_band[place.page] + (size_t)row].band_patches,
                                (band_patch){i, k}))
                    return false;
        }
    }
    return true;
}

static bool make_bands(surfel_builder *s)
{
    const atlas *a = s->set->atlas;
    size_t *first_band = allocate(size_t, a->pages.count);
    bool ok = first_band != NULL;
    for (uint32_t i = 0; ok && i < a->pages.count; i++) {
        atlas_size size = a->pages.items[i];
        first_band[i] = s->bands.count;
        s->set->entries[i] = allocate(uint32_t, (size_t)size.width * (size_t)size.height);
        ok = s->set->entries[i] != NULL;
        for (int top = 0; ok && top < size.height; top += BAND_ROWS)
            ok = array_push(&s->bands, (band){.page = i, .top = top});
    }
    ok = ok && list_band_patches(s, first_band);
    free(first_band);
    return ok;
}

static void cover(const surfel_builder *s, const band *b, band_patch v, surfel *surfels, texel_axes *axes)
{
    const surfel_set *set = s->set;
    texel_walk walk =
        texel_walk_begin(s->patches, v.instance, &patches_of(s->patches, v.instance)->patches.items[v.patch]);
    if (walk.place.y < b->top) texel_walk_skip_to(&walk, b->top - walk.place.y);
    affine frame = {walk.surface.axis[0], walk.surface.axis[1], walk.surface.axis[2], {0, 0, 0}};
    dvec3 across = affine_vector(&frame, walk.surface.position.x),
          down = affine_vector(&frame, walk.surface.position.y);
    if (!(length(cross(across, down)) > 0)) return;
    dvec3 shift = sub(scale(frame.z, ray_clearance(set->rays)), set->centre);
    /* Walls often run through texels' centres, and a surfel in a wall's plane would see both its sides. */
    dvec3 aside = add(scale(across, 0.013), scale(down, 0.007));

    for (texel_part part; texel_walk_next(&walk, &part) && part.y < b->top + BAND_ROWS;) {
        size_t at =
            (size_t)(part.y - b->top) * (size_t)set->atlas->pages.items[b->page].width + (size_t)part.x;
        surfels[at].area += (float)part.area;
        /* The margin keeps rounding from choosing between two halves. */
        if (part.area < axes[at].largest * 1.001) continue;
        surfels[at] = (surfel){narrow(add(add(part.point.position, scale(aside, part.area)), shift)),
                               pack_normal(part.point.face),
                               pack_normal(part.point.normal),
                               surfels[at].area,
                               b->page,
                               false,
                               false,
                               (uint16_t)part.x,
                               (uint16_t)part.y};
        dvec3 to_centre = add(scale(across, part.x - walk.place.x + 0.5 - part.centroid.x),
                              scale(down, part.y - walk.place.y + 0.5 - part.centroid.y));
        axes[at] = (texel_axes){(float)part.area, narrow(to_centre), narrow(across), narrow(down)};
    }
}

/* A wall that crosses a square crosses one of its diagonals. Their ends are drawn in a little, so that a wall
 * along the square's side does not count. */
static bool is_divided(const surfel_set *set, const surfel *s, const texel_axes *e)
{
    dvec3 centre = add(surfel_place(set, s), widen(e->to_centre));
    for (int sign = -1; sign <= 1; sign += 2) {
        dvec3 half = scale(add(widen(e->across), scale(widen(e->down), sign)), 0.49999);
        if (!surfels_way_is_clear(set, sub(centre, half), add(centre, half))) return true;
    }
    return false;
}

static bool is_sheltered(const surfel_set *set, const surfel *s)
{
    dvec3 place = surfel_place(set, s);
    return !surfels_way_is_clear(
        set, place, add(place, scale(unpack_normal(s->face), HEADROOM * set->atlas->texel_size)));
}

static status fill_band(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const surfel_builder *s = context;
    band *b = &s->bands.items[index];
    atlas_size size = s->set->atlas->pages.items[b->page];
    size_t count = (size_t)size.width * (size_t)mini(BAND_ROWS, size.height - b->top);
    surfel *surfels = allocate(surfel, count);
    texel_axes *axes = allocate(texel_axes, count);
    bool ok = surfels && axes;
    for (size_t i = 0; ok && i < b->band_patches.count; i++)
        cover(s, b, b->band_patches.items[i], surfels, axes);
    for (size_t i = 0; ok && i < count; i++) {
        if (surfels[i].area == 0) continue;
        surfels[i].divided = is_divided(s->set, &surfels[i], &axes[i]);
        surfels[i].sheltered = is_sheltered(s->set, &surfels[i]);
        ok = array_push(&b->surfels, surfels[i]);
    }
    free(surfels);
    free(axes);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static void record_band(void *context, size_t index, record *r)
{
    record_array(r, ((surfel_builder *)context)->bands.items[index].surfels);
}

static status enter_band(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    const surfel_builder *s = context;
    band *b = &s->bands.items[index];
    atlas_size size = s->set->atlas->pages.items[b->page];
    uint32_t *entries = s->set->entries[b->page];
    for (size_t i = (size_t)b->top * (size_t)size.width;
         i < (size_t)mini(b->top + BAND_ROWS, size.height) * (size_t)size.width; i++)
        entries[i] = SURFEL_NONE;
    for (uint32_t k = 0; k < b->surfels.count; k++) {
        surfel joined = s->set->surfels.items[b->first_surfel + k] = b->surfels.items[k];
        entries[(size_t)joined.y * (size_t)size.width + joined.x] =
            (b->first_surfel + k) | (joined.divided ? SURFEL_DIVIDED : 0);
    }
    array_free(&b->surfels);
    return STATUS_OK;
}

static status join_bands(surfel_builder *s, pool *threads, error *err)
{
    surfel_set *set = s->set;
    size_t total = 0;
    for (size_t i = 0; i < s->bands.count; i++)
        s->bands.items[i].first_surfel = (uint32_t)total, total += s->bands.items[i].surfels.count;
    if (total >= SURFEL_DIVIDED - 1)
        return FAIL(err, STATUS_LIMIT, "there are too many texels to gather light for");
    if (!array_reserve(&set->surfels, total)) return FAIL_MEMORY(err);
    set->surfels.count = total;
    return pool_for(threads, s->bands.count, enter_band, s, err);
}

status surfels_build(const scene_patches *r, const ray_tree *rays, work_share *others, pool *threads,
                     surfel_set *out, error *err)
{
    *out = (surfel_set){.atlas = r->atlas,
                        .rays = rays,
                        .centre = ray_centre(rays),
                        .entries = allocate(uint32_t *, r->atlas->pages.count)};
    surfel_builder s = {.patches = r, .set = out};
    status st = out->entries && make_bands(&s) ? STATUS_OK : FAIL_MEMORY(err);
    shared_loop loop = {&s,        s.bands.count,         BANDS_PER_TASK,
                        fill_band, .record = record_band, .feeds_helpers = true};
    if (st == STATUS_OK) st = work_share_loop(others, &loop, threads, err);
    if (st == STATUS_OK) st = join_bands(&s, threads, err);
    for (size_t i = 0; i < s.bands.count; i++) {
        array_free(&s.bands.items[i].band_patches);
        array_free(&s.bands.items[i].surfels);
    }
    array_free(&s.bands);
    return st;
}

void surfels_free(surfel_set *set)
{
    for (size_t i = 0; set->entries && i < set->atlas->pages.count; i++) free(set->entries[i]);
    free(set->entries);
    array_free(&set->surfels);
    *set = (surfel_set){0};
}

static uint32_t entry_at(const surfel_set *set, uint32_t number, int x, int y)
{
    const uint32_t *entry = atlas_entry(set->atlas, set->entries, number, x, y);
    return entry ? *entry : SURFEL_NONE;
}

static bool sees(const surfel_set *set, dvec3 place, uint32_t entry)
{
    return entry != SURFEL_NONE &&
           surfels_way_is_clear(set, place, surfel_place(set, &set->surfels.items[entry & ~SURFEL_DIVIDED]));
}

uint32_t surfels_find(const surfel_set *set, const texel_address *address, const ray *r, double distance)
{
    int x = (int)address->at.x, y = (int)address->at.y;
    uint32_t own = entry_at(set, address->page, x, y);
    if (!(own & SURFEL_DIVIDED)) return own;

    dvec3 place = add(r->origin, scale(r->direction, maxd(distance - 2 * ray_clearance(set->rays), 0)));
    static const int dx[8] = {-1, 1, 0, 0, -1, 1, -1, 1}, dy[8] = {0, 0, -1, 1, -1, -1, 1, 1};
    for (int k = 0; k < 8; k++) {
        uint32_t other = entry_at(set, address->page, x + dx[k], y + dy[k]);
        if (!(other & SURFEL_DIVIDED) && sees(set, place, other)) return other;
    }
    return sees(set, place, own) ? own & ~SURFEL_DIVIDED : SURFEL_NONE;
}

/* The light goes through a film of its own, so that its padding grows just as the direct light's did. */
typedef struct {
    const surfel_set *set;
    const vec3 *lux;
    film_tiles film_tiles;
    uint32_t page;
} painting;

static status paint_tile(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const painting *p = context;
    tile_grid grid = p->film_tiles.pages[p->page];
    tile *t = p->film_tiles.tiles[grid.first_tile + index] = allocate(tile, 1);
    if (!t) return FAIL_MEMORY(err);
    int left = (int)index % grid.columns * TILE_SIZE, top = (int)index / grid.columns * TILE_SIZE;
    for (int y = 0; y < TILE_SIZE; y++)
        for (int x = 0; x < TILE_SIZE; x++) {
            uint32_t entry = entry_at(p->set, p->page, left + x, top + y);
            if (entry == SURFEL_NONE) continue;
            float area = p->set->surfels.items[entry & ~SURFEL_DIVIDED].area;
            vec3 lux = p->lux[entry & ~SURFEL_DIVIDED];
            tile_light *sum = &t->light[y / LANES][x];
            t->covered[y / LANES][x][y % LANES] = area;
            sum->red[y % LANES] = lux.x * area;
            sum->green[y % LANES] = lux.y * area;
            sum->blue[y % LANES] = lux.z * area;
        }
    return STATUS_OK;
}

status surfels_add_to_pages(const surfel_set *set, const vec3 *lux, int padding, pool *threads, page *pages,
                            error *err)
{
    painting p = {.set = set, .lux = lux};
    status st = film_tiles_create(set->atlas, &p.film_tiles) ? STATUS_OK : FAIL_MEMORY(err);
    for (; st == STATUS_OK && p.page < set->atlas->pages.count; p.page++) {
        tile_grid grid = p.film_tiles.pages[p.page];
        page more = {0};
        st = pool_for(threads, (size_t)grid.columns * (size_t)grid.rows, paint_tile, &p, err);
        if (st == STATUS_OK) st = film_resolve(&p.film_tiles, p.page, padding, threads, &more, err);
        vec3 *texels = pages[p.page].texels;
        for (size_t i = 0; st == STATUS_OK && i < (size_t)more.width * (size_t)more.height; i++)
            texels[i] = narrow(add(widen(texels[i]), widen(more.texels[i])));
        page_free(&more);
    }
    film_tiles_free(&p.film_tiles);
    return st;
}
