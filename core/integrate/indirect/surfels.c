/* Pages are worked through in bands of rows, each of which lists the patches that touch it. */
#include "core/integrate/indirect/surfels.h"

#include "core/film/tiles.h"

#define BAND_ROWS 16

/* In texels. Under less, light fades too fast for surfels to share it with those outside. */
#define HEADROOM 1.5

/* Times an octave's texel size, where the next begins. A curved chart stretches its texels by less. */
#define NEXT_OCTAVE 1.7

typedef struct {
    uint32_t instance, patch;
} band_patch;

typedef struct surfel_band {
    uint32_t page;
    int top;
    ARRAY(band_patch) band_patches;
    ARRAY(surfel) surfels;
    size_t unwanted_count;
    uint32_t first_surfel; /* of all the bands' */
} surfel_band;

/* What is known of a texel beyond its surfel, while its band is worked on. */
typedef struct {
    float largest;                /* part so far */
    vec3 to_centre, across, down; /* from the surfel to the texel's centre; and the texel's sides */
} texel_axes;

bool surfels_way_is_clear(const surfel_set *set, dvec3 from, dvec3 to)
{
    double distance = length(sub(to, from));
    if (!(distance > 0)) return true;
    ray r = {from, scale(sub(to, from), 1 / distance), 0, distance};
    return !ray_blocked(set->rays, &r, RAY_NOT_SOLID);
}

static bool list_band_patches(surfel_set *set, const size_t *first_band)
{
    for (uint32_t i = 0; i < set->patches->geometry->scene->instances.count; i++) {
        const patch_set *patches = patches_of(set->patches, i);
        for (uint32_t k = 0; k < patches->patches.count; k++) {
            const patch *p = &patches->patches.items[k];
            atlas_place place = patch_place(set->patches, i, p);
            for (int row = place.y / BAND_ROWS; row * BAND_ROWS < place.y + p->height; row++)
                if (!array_push(&set->bands.items[first_band[place.page] + (size_t)row].band_patches,
                                (band_patch){i, k}))
                    return false;
        }
    }
    return true;
}

static bool make_bands(surfel_set *set)
{
    const atlas *a = set->atlas;
    size_t *first_band = allocate(size_t, a->pages.count);
    bool ok = first_band != NULL;
    for (uint32_t i = 0; ok && i < a->pages.count; i++) {
        atlas_size size = a->pages.items[i];
        first_band[i] = set->bands.count;
        set->entries[i] = allocate(uint32_t, (size_t)size.width * (size_t)size.height);
        ok = set->entries[i] != NULL;
        for (int top = 0; ok && top < size.height; top += BAND_ROWS)
            ok = array_push(&set->bands, (surfel_band){.page = i, .top = top});
    }
    ok = ok && list_band_patches(set, first_band);
    free(first_band);
    return ok;
}

static unsigned octave_of(const surfel_set *set, double texel_area)
{
    double size = sqrt(texel_area) / set->atlas->texel_size;
    unsigned octave = 0;
    while (octave + 1 < SURFEL_OCTAVES && size > NEXT_OCTAVE * (1 << octave)) octave++;
    return octave;
}

static void cover(const surfel_set *set, const surfel_band *b, band_patch v, surfel *surfels,
                  texel_axes *axes)
{
    texel_walk walk = texel_walk_begin(set->patches, v.instance,
                                       &patches_of(set->patches, v.instance)->patches.items[v.patch]);
    if (walk.place.y < b->top) texel_walk_skip_to(&walk, b->top - walk.place.y);
    affine frame = {walk.surface.axis[0], walk.surface.axis[1], walk.surface.axis[2], {0, 0, 0}};
    dvec3 across = affine_vector(&frame, walk.surface.position.x),
          down = affine_vector(&frame, walk.surface.position.y);
    double texel_area = length(cross(across, down));
    if (!(texel_area > 0)) return;
    unsigned octave = octave_of(set, texel_area);
    dvec3 shift = sub(scale(frame.z, ray_clearance(set->rays)), set->centre);
    /* Walls often run through texels' centres, and a surfel in a wall's plane would see both its sides.
     * The step aside does not follow the texels' axes, which packing may turn. */
    affine about = frame_about(frame.z);
    dvec3 aside = scale(add(scale(about.x, 0.013), scale(about.y, 0.007)), sqrt(texel_area));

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
                               octave,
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
        set, place, add(place, scale(unpack_normal(s->face), HEADROOM * surfel_texel_size(set, s))));
}

bool surfels_fill_band(surfel_set *set, size_t band)
{
    surfel_band *b = &set->bands.items[band];
    atlas_size size = set->atlas->pages.items[b->page];
    size_t count = (size_t)size.width * (size_t)mini(BAND_ROWS, size.height - b->top);
    surfel *surfels = allocate(surfel, count);
    texel_axes *axes = allocate(texel_axes, count);
    bool ok = surfels && axes;
    for (size_t i = 0; ok && i < b->band_patches.count; i++)
        cover(set, b, b->band_patches.items[i], surfels, axes);
    for (size_t i = 0; ok && i < count; i++) {
        if (surfels[i].area == 0) continue;
        if (set->is_wanted && !set->is_wanted(set->context, &surfels[i])) {
            b->unwanted_count++;
            continue;
        }
        surfels[i].divided = is_divided(set, &surfels[i], &axes[i]);
        surfels[i].sheltered = is_sheltered(set, &surfels[i]);
        ok = array_push(&b->surfels, surfels[i]);
    }
    free(surfels);
    free(axes);
    return ok;
}

void surfels_record_band(surfel_set *set, size_t band, record *r)
{
    record_array(r, set->bands.items[band].surfels);
}

static void free_band(surfel_band *b)
{
    array_free(&b->band_patches);
    array_free(&b->surfels);
}

static status enter_band(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    const surfel_set *set = context;
    surfel_band *b = &set->bands.items[index];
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

status surfels_join(surfel_set *set, pool *threads, error *err)
{
    size_t total = 0;
    for (size_t i = 0; i < set->bands.count; i++) {
        surfel_band *b = &set->bands.items[i];
        b->first_surfel = (uint32_t)total, total += b->surfels.count;
        set->unwanted_count += b->unwanted_count;
    }
    if (total >= SURFEL_DIVIDED - 1)
        return FAIL(err, STATUS_LIMIT, "there are too many texels to gather light for");
    if (!array_reserve(&set->surfels, total)) return FAIL_MEMORY(err);
    set->surfels.count = total;
    return pool_for(threads, set->bands.count, enter_band, set, err);
}

bool surfels_begin(const scene_patches *r, const ray_tree *rays, surfel_set *out)
{
    *out = (surfel_set){.atlas = r->atlas,
                        .rays = rays,
                        .centre = ray_centre(rays),
                        .entries = allocate(uint32_t *, r->atlas->pages.count),
                        .patches = r};
    return out->entries && make_bands(out);
}

void surfels_free(surfel_set *set)
{
    for (size_t i = 0; i < set->bands.count; i++) free_band(&set->bands.items[i]);
    array_free(&set->bands);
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

/* One page's light, on its way into tiles. */
typedef struct {
    const surfel_set *set;
    const vec3 *lux;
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
            float area = p->set->surfels.items[entry & ~SURFEL_DIVIDED].area;
            t->covered[y / LANES][x][y % LANES] = area;
            film_add_at(t, x, y, p->lux[entry & ~SURFEL_DIVIDED], area);
        }
    return STATUS_OK;
}

status surfels_add_to_film(const surfel_set *set, const vec3 *lux, pool *threads, film *f, error *err)
{
    surfel_splatter p = {.set = set, .lux = lux};
    status st = film_tiles_create(set->atlas, &p.tiles) ? STATUS_OK : FAIL_MEMORY(err);
    for (; st == STATUS_OK && p.page < set->atlas->pages.count; p.page++) {
        tile_grid grid = p.tiles.pages[p.page];
        st = pool_for(threads, (size_t)grid.columns * (size_t)grid.rows, splat_tile, &p, err);
        if (st == STATUS_OK)
            st = film_resolve(&p.tiles, p.page, f, &f->pages.items[p.page], CHANNEL_INDIRECT, threads, err);
    }
    film_tiles_free(&p.tiles);
    return st;
}
