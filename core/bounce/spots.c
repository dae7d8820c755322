/* Pages are worked through in bands of rows, each of which lists the patches that touch it. */
#include "core/bounce/spots.h"

#include "core/light/canvas.h"

#define BAND_ROWS 16
#define BANDS_PER_TASK 4
#define HEADROOM 1.5 /* texels: under less, light fades too fast for spots to share it with those outside */

typedef struct {
    uint32_t instance, patch;
} visitor;

typedef struct {
    uint32_t page;
    int top;
    ARRAY(visitor) visitors;
    ARRAY(spot) spots;
    uint32_t first_spot; /* of all the bands' */
} band;

/* What is known of a texel beyond its spot, while its band is worked on. */
typedef struct {
    float largest;                /* part so far */
    vec3 to_centre, across, down; /* from the spot to the texel's centre; and the texel's sides */
} extent;

typedef struct {
    const receivers *receivers;
    spot_set *set;
    ARRAY(band) bands;
} survey;

static heading heading_of(dvec3 v)
{
    return (heading){(int16_t)floor(v.x * INT16_MAX + 0.5), (int16_t)floor(v.y * INT16_MAX + 0.5),
                     (int16_t)floor(v.z * INT16_MAX + 0.5)};
}

bool spots_way_is_clear(const spot_set *set, dvec3 from, dvec3 to)
{
    double distance = length(sub(to, from));
    if (!(distance > 0)) return true;
    ray r = {from, scale(sub(to, from), 1 / distance), 0, distance};
    return !ray_blocked(set->rays, &r, RAY_SEE_THROUGH | RAY_SHADOWLESS);
}

static bool list_visitors(survey *s, const size_t *first_band)
{
    for (uint32_t i = 0; i < s->receivers->world->scene->instances.count; i++) {
        const patch_set *patches = receivers_of(s->receivers, i);
        for (uint32_t k = 0; k < patches->patches.count; k++) {
            const patch *p = &patches->patches.items[k];
            atlas_place place = patch_place(s->receivers, i, p);
            for (int row = place.y / BAND_ROWS; row * BAND_ROWS < place.y + p->height; row++)
                if (!array_push(&s->bands.items[first_band[place.page] + (size_t)row].visitors,
                                (visitor){i, k}))
                    return false;
        }
    }
    return true;
}

static bool make_bands(survey *s)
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
    ok = ok && list_visitors(s, first_band);
    free(first_band);
    return ok;
}

static void cover(const survey *s, const band *b, visitor v, spot *spots, extent *extents)
{
    const spot_set *set = s->set;
    texel_walk walk = texel_walk_begin(s->receivers, v.instance,
                                       &receivers_of(s->receivers, v.instance)->patches.items[v.patch]);
    if (walk.place.y < b->top) texel_walk_skip_to(&walk, b->top - walk.place.y);
    affine frame = {walk.surface.axis[0], walk.surface.axis[1], walk.surface.axis[2], {0, 0, 0}};
    dvec3 across = affine_vector(&frame, walk.surface.position.x),
          down = affine_vector(&frame, walk.surface.position.y);
    if (!(length(cross(across, down)) > 0)) return;
    dvec3 shift = sub(scale(frame.z, ray_clearance(set->rays)), set->centre);
    /* Walls often run through texels' centres, and a spot in a wall's plane would see both its sides. */
    dvec3 aside = add(scale(across, 0.013), scale(down, 0.007));

    for (texel_part part; texel_walk_next(&walk, &part) && part.y < b->top + BAND_ROWS;) {
        size_t at =
            (size_t)(part.y - b->top) * (size_t)set->atlas->pages.items[b->page].width + (size_t)part.x;
        spots[at].area += (float)part.area;
        /* The margin keeps rounding from choosing between two halves. */
        if (part.area < extents[at].largest * 1.001) continue;
        spots[at] = (spot){narrow(add(add(part.point.position, scale(aside, part.area)), shift)),
                           heading_of(part.point.face),
                           heading_of(part.point.normal),
                           spots[at].area,
                           b->page,
                           false,
                           false,
                           (uint16_t)part.x,
                           (uint16_t)part.y};
        dvec3 to_centre = add(scale(across, part.x - walk.place.x + 0.5 - part.centroid.x),
                              scale(down, part.y - walk.place.y + 0.5 - part.centroid.y));
        extents[at] = (extent){(float)part.area, narrow(to_centre), narrow(across), narrow(down)};
    }
}

/* A wall that crosses a square crosses one of its diagonals. Their ends are drawn in a little, so that a wall
 * along the square's side does not count. */
static bool is_divided(const spot_set *set, const spot *s, const extent *e)
{
    dvec3 centre = add(spot_place(set, s), widen(e->to_centre));
    for (int sign = -1; sign <= 1; sign += 2) {
        dvec3 half = scale(add(widen(e->across), scale(widen(e->down), sign)), 0.49999);
        if (!spots_way_is_clear(set, sub(centre, half), add(centre, half))) return true;
    }
    return false;
}

static bool is_sheltered(const spot_set *set, const spot *s)
{
    dvec3 place = spot_place(set, s);
    return !spots_way_is_clear(set, place,
                               add(place, scale(heading_vector(s->face), HEADROOM * set->atlas->texel_size)));
}

static status survey_band(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const survey *s = context;
    band *b = &s->bands.items[index];
    atlas_size size = s->set->atlas->pages.items[b->page];
    size_t count = (size_t)size.width * (size_t)mini(BAND_ROWS, size.height - b->top);
    spot *spots = allocate(spot, count);
    extent *extents = allocate(extent, count);
    bool ok = spots && extents;
    for (size_t i = 0; ok && i < b->visitors.count; i++) cover(s, b, b->visitors.items[i], spots, extents);
    for (size_t i = 0; ok && i < count; i++) {
        if (spots[i].area == 0) continue;
        spots[i].divided = is_divided(s->set, &spots[i], &extents[i]);
        spots[i].sheltered = is_sheltered(s->set, &spots[i]);
        ok = array_push(&b->spots, spots[i]);
    }
    free(spots);
    free(extents);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static void record_band(void *context, size_t index, record *r)
{
    record_array(r, ((survey *)context)->bands.items[index].spots);
}

static status enter_band(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    const survey *s = context;
    band *b = &s->bands.items[index];
    atlas_size size = s->set->atlas->pages.items[b->page];
    uint32_t *entries = s->set->entries[b->page];
    for (size_t i = (size_t)b->top * (size_t)size.width;
         i < (size_t)mini(b->top + BAND_ROWS, size.height) * (size_t)size.width; i++)
        entries[i] = SPOT_NONE;
    for (uint32_t k = 0; k < b->spots.count; k++) {
        spot joined = s->set->spots.items[b->first_spot + k] = b->spots.items[k];
        entries[(size_t)joined.y * (size_t)size.width + joined.x] =
            (b->first_spot + k) | (joined.divided ? SPOT_DIVIDED : 0);
    }
    array_free(&b->spots);
    return STATUS_OK;
}

static status join_bands(survey *s, pool *threads, error *err)
{
    spot_set *set = s->set;
    size_t total = 0;
    for (size_t i = 0; i < s->bands.count; i++)
        s->bands.items[i].first_spot = (uint32_t)total, total += s->bands.items[i].spots.count;
    if (total >= SPOT_DIVIDED - 1)
        return FAIL(err, STATUS_LIMIT, "there are too many texels to gather light for");
    if (!array_reserve(&set->spots, total)) return FAIL_MEMORY(err);
    set->spots.count = total;
    return pool_for(threads, s->bands.count, enter_band, s, err);
}

status spots_build(const receivers *r, const ray_tree *rays, crew *others, pool *threads, spot_set *out,
                   error *err)
{
    *out = (spot_set){.atlas = r->atlas,
                      .rays = rays,
                      .centre = ray_centre(rays),
                      .entries = allocate(uint32_t *, r->atlas->pages.count)};
    survey s = {.receivers = r, .set = out};
    status st = out->entries && make_bands(&s) ? STATUS_OK : FAIL_MEMORY(err);
    crew_loop loop = {&s,          s.bands.count,         BANDS_PER_TASK,
                      survey_band, .record = record_band, .feeds_helpers = true};
    if (st == STATUS_OK) st = crew_share(others, &loop, threads, err);
    if (st == STATUS_OK) st = join_bands(&s, threads, err);
    for (size_t i = 0; i < s.bands.count; i++) {
        array_free(&s.bands.items[i].visitors);
        array_free(&s.bands.items[i].spots);
    }
    array_free(&s.bands);
    return st;
}

void spots_free(spot_set *set)
{
    for (size_t i = 0; set->entries && i < set->atlas->pages.count; i++) free(set->entries[i]);
    free(set->entries);
    array_free(&set->spots);
    *set = (spot_set){0};
}

static uint32_t entry_at(const spot_set *set, uint32_t number, int x, int y)
{
    const uint32_t *entry = atlas_entry(set->atlas, set->entries, number, x, y);
    return entry ? *entry : SPOT_NONE;
}

static bool sees(const spot_set *set, dvec3 place, uint32_t entry)
{
    return entry != SPOT_NONE &&
           spots_way_is_clear(set, place, spot_place(set, &set->spots.items[entry & ~SPOT_DIVIDED]));
}

uint32_t spots_find(const spot_set *set, const texel_address *address, const ray *r, double distance)
{
    int x = (int)address->at.x, y = (int)address->at.y;
    uint32_t own = entry_at(set, address->page, x, y);
    if (!(own & SPOT_DIVIDED)) return own;

    dvec3 place = add(r->origin, scale(r->direction, maxd(distance - 2 * ray_clearance(set->rays), 0)));
    static const int dx[8] = {-1, 1, 0, 0, -1, 1, -1, 1}, dy[8] = {0, 0, -1, 1, -1, -1, 1, 1};
    for (int k = 0; k < 8; k++) {
        uint32_t other = entry_at(set, address->page, x + dx[k], y + dy[k]);
        if (!(other & SPOT_DIVIDED) && sees(set, place, other)) return other;
    }
    return sees(set, place, own) ? own & ~SPOT_DIVIDED : SPOT_NONE;
}

/* The light goes through a canvas of its own, so that its padding grows just as the direct light's did. */
typedef struct {
    const spot_set *set;
    const vec3 *lux;
    canvas canvas;
    uint32_t page;
} painting;

static status paint_tile(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const painting *p = context;
    canvas_page grid = p->canvas.pages[p->page];
    tile *t = p->canvas.tiles[grid.first_tile + index] = allocate(tile, 1);
    if (!t) return FAIL_MEMORY(err);
    int left = (int)index % grid.columns * TILE_SIZE, top = (int)index / grid.columns * TILE_SIZE;
    for (int y = 0; y < TILE_SIZE; y++)
        for (int x = 0; x < TILE_SIZE; x++) {
            uint32_t entry = entry_at(p->set, p->page, left + x, top + y);
            if (entry == SPOT_NONE) continue;
            float area = p->set->spots.items[entry & ~SPOT_DIVIDED].area;
            vec3 lux = p->lux[entry & ~SPOT_DIVIDED];
            tile_light *sum = &t->light[y / LANES][x];
            t->covered[y / LANES][x][y % LANES] = area;
            sum->red[y % LANES] = lux.x * area;
            sum->green[y % LANES] = lux.y * area;
            sum->blue[y % LANES] = lux.z * area;
        }
    return STATUS_OK;
}

status spots_add_to_pages(const spot_set *set, const vec3 *lux, int padding, pool *threads, page *pages,
                          error *err)
{
    painting p = {.set = set, .lux = lux};
    status st = canvas_create(set->atlas, &p.canvas) ? STATUS_OK : FAIL_MEMORY(err);
    for (; st == STATUS_OK && p.page < set->atlas->pages.count; p.page++) {
        canvas_page grid = p.canvas.pages[p.page];
        page more = {0};
        st = pool_for(threads, (size_t)grid.columns * (size_t)grid.rows, paint_tile, &p, err);
        if (st == STATUS_OK) st = canvas_develop(&p.canvas, p.page, padding, threads, &more, err);
        vec3 *texels = pages[p.page].texels;
        for (size_t i = 0; st == STATUS_OK && i < (size_t)more.width * (size_t)more.height; i++)
            texels[i] = narrow(add(widen(texels[i]), widen(more.texels[i])));
        page_free(&more);
    }
    canvas_free(&p.canvas);
    return st;
}
