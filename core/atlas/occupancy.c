/* An item slides along a row of the page. A run that collides tells how far it must move right to clear that
 * obstacle, and a row with no gap as long as the item's longest run is not looked at. */
#include "core/atlas/occupancy.h"

#include "core/atlas/bits.h"

#define SHORT_RUN 32 /* texels */

typedef struct {
    const footprint *shape;
    bool half_turned;
    size_t last_collision; /* the run that collided last, and most likely will again */
} orientation;

static inline texel_run run_of(const orientation *p, size_t index)
{
    const footprint *f = p->shape;
    texel_run r = f->runs.items[index];
    return p->half_turned ? (texel_run){f->height - 1 - r.y, f->width - r.end, f->width - r.start} : r;
}

static uint64_t *row_of(const occupancy *o, const packed_page *pg, int y)
{
    return pg->taken + (size_t)y * bits_words(o->size.width);
}

/* The least x, from the given one on, at which a run is clear; more than `last_x` if there is none. */
static int slide(const uint64_t *row, int width, texel_run r, int x, int last_x)
{
    /* A short run tries many places at once, since a crowded row has an obstacle every few texels. */
    for (int length = r.end - r.start; length <= SHORT_RUN && x <= last_x; x += 65 - length) {
        uint64_t places = bits_clear_runs(row, bits_words(width), x + r.start, length);
        if (places) return x + __builtin_ctzll(places);
    }
    while (x <= last_x) {
        int obstacle = bits_last_set(row, x + r.start, x + r.end);
        if (obstacle < 0) break;
        x = bits_next(row, obstacle + 1, width, 0) - r.start;
    }
    return x;
}

static bool lacks_gap(const packed_page *pg, texel_run r, int y)
{
    return r.end - r.start > abs(pg->longest_gap[y + r.y]);
}

/* The leftmost x at which the orientation fits with its first row at y, or -1. */
static int fit_in_row(const occupancy *o, const packed_page *pg, orientation *p, int y)
{
    size_t count = p->shape->runs.count;
    size_t step = count > 16 && count % 13 != 0 ? 13 : 1; /* visits them all, and meets obstacles sooner */
    if (lacks_gap(pg, run_of(p, p->shape->longest_run), y)) return -1;
    for (size_t i = 0; i < count; i += 1 + count / 8)
        if (lacks_gap(pg, run_of(p, i), y)) return -1;

    int x = 0, last_x = o->size.width - p->shape->width;
    for (size_t clear = 0, i = p->last_collision; clear < count; clear++) {
        texel_run r = run_of(p, i);
        int moved = slide(row_of(o, pg, y + r.y), o->size.width, r, x, last_x);
        if (moved != x) {
            p->last_collision = i;
            if (moved > last_x) return -1;
            x = moved;
            clear = 0;
        }
        i += step;
        if (i >= count) i -= count;
    }
    return x;
}

/* Moves a place back towards row `failed`, to a row where the item fits no further right than `last_x`. */
static void back_up(const occupancy *o, const packed_page *pg, orientation *p, int failed, int last_x,
                    atlas_place *at)
{
    while (at->y - failed > 1) {
        int middle = (failed + at->y) / 2, x = fit_in_row(o, pg, p, middle);
        if (x < 0 || x > last_x)
            failed = middle;
        else
            at->x = x, at->y = middle;
    }
}

/* Looks from row `first` to row `last`. */
static bool fit_in_page(const occupancy *o, const packed_page *pg, orientation *p, int first, int last,
                        int stride, atlas_place *out)
{
    for (int y = first, failed = first - 1; failed < last; failed = y, y = mini(y + stride, last)) {
        int x = fit_in_row(o, pg, p, y);
        if (x < 0) continue;
        out->x = x, out->y = y;
        back_up(o, pg, p, failed, o->size.width, out);
        return true;
    }
    return false;
}

/* The lowest place may leave a gap on its left that is too narrow for the next item. One a few rows higher
 * that closes the gap is taken, if it wastes less. */
static void close_gap(const occupancy *o, pack_item *item)
{
    const footprint *f = pack_shape(item);
    const packed_page *pg = &o->pages.items[item->place.page];
    orientation p = {f, item->is_half_turned, f->longest_run};
    atlas_place lowest = item->place, other = lowest;
    other.y = mini(lowest.y + f->height / 8, o->size.height - f->height);
    if (f->height < 32 || lowest.x == 0) return;
    other.x = fit_in_row(o, pg, &p, other.y);
    if (other.x < 0 || other.x >= lowest.x) return;
    back_up(o, pg, &p, lowest.y, other.x, &other);
    int gap = (lowest.x - other.x) % (f->width + o->padding);
    if ((other.y - lowest.y) * f->width < gap * f->height) item->place = other;
}

/* Looks for a place whose last row comes before `limit`. Moves *at to that place, or to where it gave up. */
static bool fit_orientation(const occupancy *o, orientation *p, int max_stride, page_row limit, page_row *at,
                            atlas_place *out)
{
    int stride = mini(1 + p->shape->height / 4, max_stride);
    for (; at->page < o->pages.count && at->page <= limit.page; *at = (page_row){at->page + 1, 0}) {
        bool final = at->page == limit.page;
        int last = (final ? limit.y - 1 : o->size.height) - p->shape->height;
        if (fit_in_page(o, &o->pages.items[at->page], p, at->y, last, stride, out)) {
            out->page = at->page;
            at->y = out->y;
            return true;
        }
        if (final) {
            at->y = maxi(at->y, last);
            break;
        }
    }
    return false;
}

bool occupancy_find(const occupancy *o, pack_item *item, page_row from[2], int max_stride)
{
    page_row best = {UINT32_MAX, 0};
    for (int transposed = 0; transposed < 2; transposed++) {
        const footprint *f = transposed ? item->transposed : item->upright;
        if (!f || f->width > o->size.width) continue;
        bool symmetric = f->texel_count == (int64_t)f->width * f->height;
        page_row earliest = {UINT32_MAX, 0};
        for (int turned = 0; turned < (item->transposed && !symmetric ? 2 : 1); turned++) {
            page_row at = from[transposed];
            orientation p = {f, turned, f->longest_run};
            if (fit_orientation(o, &p, max_stride, best, &at, &item->place)) {
                best = (page_row){at.page, at.y + f->height};
                item->is_transposed = transposed;
                item->is_half_turned = turned;
            }
            if (page_row_is_before(at, earliest)) earliest = at;
        }
        from[transposed] = earliest;
    }
    if (best.page == UINT32_MAX) return false;
    close_gap(o, item);
    return true;
}

static inline void take_texels(const occupancy *o, packed_page *pg, int y, int start, int end)
{
    bits_set(row_of(o, pg, y), start, end);
    pg->longest_gap[y] = -abs(pg->longest_gap[y]);
    pg->has_changed = true;
}

static void use_up_to(occupancy *o, packed_page *pg, int width, int height)
{
    o->used_texels -= (double)pg->used.width * pg->used.height;
    pg->used = (atlas_size){maxi(pg->used.width, width), maxi(pg->used.height, height)};
    o->used_texels += (double)pg->used.width * pg->used.height;
}

void occupancy_take(occupancy *o, const pack_item *item)
{
    orientation p = {pack_shape(item), item->is_half_turned, 0};
    atlas_place at = item->place;
    packed_page *pg = &o->pages.items[at.page];
    int padding = o->padding;
    for (size_t i = 0, count = p.shape->runs.count; i < count; i++) {
        texel_run r = run_of(&p, i);
        int low = r.y, high = r.y;
        for (; i + 1 < count; i++) { /* equal runs in neighbouring rows share their padding */
            texel_run next = run_of(&p, i + 1);
            if (next.start != r.start || next.end != r.end || next.y < low - 1 || next.y > high + 1) break;
            low = mini(low, next.y), high = maxi(high, next.y);
        }
        int start = maxi(at.x + r.start - padding, 0), end = mini(at.x + r.end + padding, o->size.width);
        int last = mini(at.y + high + padding, o->size.height - 1);
        for (int y = maxi(at.y + low - padding, 0); y <= last; y++) take_texels(o, pg, y, start, end);
    }
    use_up_to(o, pg, at.x + p.shape->width, at.y + p.shape->height);
}

static int longest_gap(const uint64_t *row, int width)
{
    int longest = 0;
    for (int start = bits_next(row, 0, width, 0); start + longest < width;) {
        int end = bits_next(row, start, width, 1);
        longest = maxi(longest, end - start);
        start = bits_next(row, end, width, 0);
    }
    return longest;
}

void occupancy_measure_gaps(occupancy *o)
{
    for (packed_page *pg = o->pages.items; pg < o->pages.items + o->pages.count; pg++) {
        for (int y = 0; pg->has_changed && y < o->size.height; y++)
            if (pg->longest_gap[y] < 0) pg->longest_gap[y] = longest_gap(row_of(o, pg, y), o->size.width);
        pg->has_changed = false;
    }
}

bool occupancy_add_page(occupancy *o)
{
    packed_page pg = {.taken = allocate(uint64_t, (size_t)bits_words(o->size.width) * o->size.height),
                      .longest_gap = allocate(int, o->size.height)};
    if (pg.taken && pg.longest_gap && array_push(&o->pages, pg)) {
        for (int y = 0; y < o->size.height; y++) pg.longest_gap[y] = o->size.width;
        return true;
    }
    free(pg.taken);
    free(pg.longest_gap);
    return false;
}

/* Marks in one page what is taken in another from x = start to end - 1, moved right by `shift`. Returns how
 * many texels that is. */
static double copy_taken(const occupancy *from, size_t page, int start, int end, int shift, occupancy *to)
{
    packed_page *pg = &to->pages.items[page];
    double count = 0;
    for (int y = 0; y < from->size.height; y++) {
        const uint64_t *row = row_of(from, &from->pages.items[page], y);
        for (int x = bits_next(row, start, end, 1); x < end;) {
            int past = bits_next(row, x, end, 0);
            take_texels(to, pg, y, x + shift, past + shift);
            count += past - x;
            x = bits_next(row, past, end, 1);
        }
    }
    return count;
}

bool occupancy_copy_column(const occupancy *o, int left, int right, occupancy *out, double *taken)
{
    *out = (occupancy){.size = {right - left, o->size.height}, .padding = o->padding};
    *taken = 0;
    for (size_t i = 0; i < o->pages.count; i++) {
        if (!occupancy_add_page(out)) return false;
        *taken += copy_taken(o, i, left, right, -left, out);
    }
    return true;
}

bool occupancy_paste_column(occupancy *o, int left, const occupancy *column)
{
    for (size_t i = 0; i < column->pages.count; i++) {
        atlas_size used = column->pages.items[i].used;
        if (i == o->pages.count && !occupancy_add_page(o)) return false;
        if (used.width == 0) continue;
        copy_taken(column, i, 0, column->size.width, left, o);
        use_up_to(o, &o->pages.items[i], left + used.width, used.height);
    }
    return true;
}

void occupancy_free(occupancy *o)
{
    for (size_t i = 0; i < o->pages.count; i++) {
        free(o->pages.items[i].taken);
        free(o->pages.items[i].longest_gap);
    }
    array_free(&o->pages);
}

/* A texel belongs to it if all within the padding of it are taken. */
bool occupancy_footprint(const occupancy *o, uint32_t page, footprint *out)
{
    const packed_page *pg = &o->pages.items[page];
    int width = o->size.width, words = bits_words(width), padding = o->padding;
    *out = (footprint){.width = pg->used.width, .height = pg->used.height};
    uint64_t *common = allocate(uint64_t, words);
    bool ok = common != NULL;
    for (int y = 0; ok && y < out->height; y++) {
        for (int i = 0; i < words; i++) common[i] = ~(uint64_t)0;
        for (int near = maxi(y - padding, 0); near <= mini(y + padding, o->size.height - 1); near++)
            for (int i = 0; i < words; i++) common[i] &= row_of(o, pg, near)[i];
        for (int start = bits_next(common, 0, width, 1); ok && start < width;) {
            int end = bits_next(common, start, width, 0);
            texel_run r = {y, start > 0 ? start + padding : 0,
                           mini(end < width ? end - padding : width, out->width)};
            if (r.start < r.end) ok = footprint_add_run(out, r);
            start = bits_next(common, end, width, 1);
        }
    }
    free(common);
    return ok;
}
