/* Items go in from large to small, each at the first place where it fits: the earliest page, the lowest row,
 * the leftmost column, in whichever of four orientations ends lowest. So small charts fill the holes of large
 * ones.
 *
 * A page is a bit for each texel that is taken, or within the padding of one that is. Two things keep the
 * search short. A run that collides tells how far the item must move right to clear that obstacle. And since
 * pages only fill up, an item starts from the row where the last one of about its shape came to rest, so each
 * class of shapes passes over the atlas once, however many items and pages there are. */
#include "core/atlas/pack.h"

#include "core/atlas/bits.h"

/* Shapes are classed by each side, and by how much of their bounding box they fill. */
#define SIDE_CLASSES 48
#define DENSITY_CLASSES 3

typedef struct {
    uint32_t page;
    int y;
} cursor;

typedef struct {
    uint64_t *taken;
    atlas_size used;
} packed_page;

typedef struct {
    int width, height, stride, padding; /* of every page */
    ARRAY(packed_page) pages;
    double used_texels;
    int side_classes;
    cursor *cursors; /* one for each class */
} packer;

typedef struct {
    const footprint *shape;
    bool half_turned;
    size_t last_collision; /* the run that collided last, and most likely will again */
} orientation;

typedef struct {
    double bulk;
    size_t item;
} queued;

static texel_run run_of(const orientation *p, size_t index)
{
    const footprint *f = p->shape;
    texel_run r = f->runs.items[index];
    return p->half_turned ? (texel_run){f->height - 1 - r.y, f->width - r.end, f->width - r.start} : r;
}

static uint64_t *row_of(const packer *pk, const packed_page *pg, int y)
{
    return pg->taken + (size_t)y * pk->stride;
}

/* The least x, from the given one on, at which a run is clear; more than `last_x` if there is none. */
static int slide(const packer *pk, const uint64_t *row, texel_run r, int x, int last_x)
{
    while (x <= last_x) {
        int obstacle = bits_last_set(row, x + r.start, x + r.end);
        if (obstacle < 0) break;
        x = bits_next(row, obstacle + 1, pk->width, 0) - r.start;
    }
    return x;
}

/* The leftmost x at which the orientation fits with its first row at y, or -1. */
static int fit_in_row(const packer *pk, const packed_page *pg, orientation *p, int y)
{
    size_t count = p->shape->runs.count;
    size_t step = count > 16 && count % 13 != 0 ? 13 : 1; /* visits them all, and meets obstacles sooner */
    int x = 0, last_x = pk->width - p->shape->width;
    for (size_t clear = 0, i = p->last_collision; clear < count; clear++) {
        texel_run r = run_of(p, i);
        int moved = slide(pk, row_of(pk, pg, y + r.y), r, x, last_x);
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

/* Looks from row `first` to row `last`. A tall item skips rows, and then backs up from where it fits. */
static bool fit_in_page(const packer *pk, const packed_page *pg, orientation *p, int first, int last,
                        atlas_place *out)
{
    int stride = 1 + p->shape->height / 4;
    for (int y = first, failed = first - 1; failed < last; failed = y, y = mini(y + stride, last)) {
        int x = fit_in_row(pk, pg, p, y);
        if (x < 0) continue;
        while (y - failed > 1) {
            int middle = (failed + y) / 2, middle_x = fit_in_row(pk, pg, p, middle);
            if (middle_x < 0) {
                failed = middle;
            } else {
                y = middle;
                x = middle_x;
            }
        }
        out->x = x;
        out->y = y;
        return true;
    }
    return false;
}

/* Exact for short sides; four classes for each doubling after that. */
static int side_class(int side)
{
    if (side < 8) return side;
    int octave = 29 - __builtin_clz((unsigned)side);
    return mini(4 * octave + (side >> octave), SIDE_CLASSES - 1);
}

static cursor *cursor_of(const packer *pk, const footprint *f)
{
    double density = (double)f->texel_count / f->width / f->height;
    int density_class = (density > 0.4) + (density > 0.8);
    return &pk->cursors[(density_class * pk->side_classes + side_class(f->height)) * pk->side_classes +
                        side_class(f->width)];
}

static bool is_before(cursor a, cursor b) { return a.page < b.page || (a.page == b.page && a.y < b.y); }

/* Looks for a place whose last row comes before `limit`. Moves *at to that place, or to where it gave up. */
static bool fit_orientation(const packer *pk, orientation *p, cursor limit, cursor *at, atlas_place *out)
{
    for (; at->page < pk->pages.count && at->page <= limit.page; *at = (cursor){at->page + 1, 0}) {
        bool final = at->page == limit.page;
        int last = (final ? limit.y - 1 : pk->height) - p->shape->height;
        if (fit_in_page(pk, &pk->pages.items[at->page], p, at->y, last, out)) {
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

/* Finds the best orientation and place in the pages that there are. */
static bool fit_item(packer *pk, pack_item *item)
{
    cursor best = {UINT32_MAX, 0};
    for (int transposed = 0; transposed < 2; transposed++) {
        const footprint *f = transposed ? item->transposed : item->upright;
        if (!f || f->width > pk->width) continue;
        bool symmetric = f->texel_count == (int64_t)f->width * f->height;
        cursor *shared = cursor_of(pk, f), earliest = {UINT32_MAX, 0};
        for (int turned = 0; turned < (item->transposed && !symmetric ? 2 : 1); turned++) {
            cursor at = *shared;
            if (fit_orientation(pk, &(orientation){f, turned, f->runs.count / 2}, best, &at, &item->place)) {
                best = (cursor){at.page, at.y + f->height};
                item->is_transposed = transposed;
                item->is_half_turned = turned;
            }
            if (is_before(at, earliest)) earliest = at;
        }
        *shared = earliest;
    }
    return best.page != UINT32_MAX;
}

static const footprint *chosen_shape(const pack_item *item)
{
    return item->is_transposed ? item->transposed : item->upright;
}

static void stamp(packer *pk, const pack_item *item)
{
    orientation p = {chosen_shape(item), item->is_half_turned, 0};
    atlas_place at = item->place;
    packed_page *pg = &pk->pages.items[at.page];
    for (size_t i = 0; i < p.shape->runs.count; i++) {
        texel_run r = run_of(&p, i);
        int start = maxi(at.x + r.start - pk->padding, 0), end = mini(at.x + r.end + pk->padding, pk->width);
        int last = mini(at.y + r.y + pk->padding, pk->height - 1);
        for (int y = maxi(at.y + r.y - pk->padding, 0); y <= last; y++)
            bits_set(row_of(pk, pg, y), start, end);
    }
    pk->used_texels -= (double)pg->used.width * pg->used.height;
    pg->used = (atlas_size){maxi(pg->used.width, at.x + p.shape->width),
                            maxi(pg->used.height, at.y + p.shape->height)};
    pk->used_texels += (double)pg->used.width * pg->used.height;
}

static bool add_page(packer *pk)
{
    packed_page pg = {.taken = allocate(uint64_t, (size_t)pk->stride * pk->height)};
    if (pg.taken && array_push(&pk->pages, pg)) return true;
    free(pg.taken);
    return false;
}

static double bulk_of(const footprint *f, int padding)
{
    return (double)(f->width + padding) * (f->height + padding);
}

/* Pages are as large as they may be, unless one smaller page will hold all: then it is about square. */
static atlas_size choose_size(const pack_item *items, size_t count, const atlas_options *options)
{
    double area = 0, stacked = 0;
    int widest = 1, padding = options->padding;
    for (const pack_item *item = items; item < items + count; item++) {
        const footprint *f = item->upright;
        int longer = maxi(f->width, f->height);
        area += f->texel_count + (double)padding * (f->width + f->height + padding);
        stacked += longer + padding;
        widest = maxi(widest, item->transposed ? longer : f->width);
    }
    return (atlas_size){(int)mind(maxd(ceil(sqrt(1.1 * area)), widest), options->page_size),
                        (int)mind(stacked, options->page_size)};
}

static int by_bulk(const void *left, const void *right)
{
    const queued *a = left, *b = right;
    if (a->bulk != b->bulk) return a->bulk > b->bulk ? -1 : 1;
    return (a->item > b->item) - (a->item < b->item);
}

size_t pack_steps(const pack_item *items, size_t count)
{
    size_t runs = 0;
    for (size_t i = 0; i < count; i++) runs += items[i].upright->runs.count;
    return runs;
}

static status place_all(packer *pk, pack_item *items, const queued *queue, size_t count,
                        const atlas_options *options, int worker, error *err)
{
    for (size_t i = 0; i < count; i++) {
        pack_item *item = &items[queue[i].item];
        while (!fit_item(pk, item))
            if (!add_page(pk)) return FAIL_MEMORY(err);
        stamp(pk, item);
        if (pk->used_texels > options->max_texels)
            return FAIL(err, STATUS_LIMIT, "the pages have too many texels");
        progress_advance(options->progress, pack_steps(item, 1), worker);
    }
    return STATUS_OK;
}

status pack_items(pack_item *items, size_t count, const atlas_options *options, int worker, page_list *pages,
                  error *err)
{
    atlas_size size = choose_size(items, count, options);
    packer pk = {.width = size.width,
                 .height = size.height,
                 .stride = bits_words(size.width),
                 .padding = options->padding,
                 .side_classes = side_class(maxi(size.width, size.height)) + 1};
    pk.cursors = allocate(cursor, DENSITY_CLASSES * pk.side_classes * pk.side_classes);
    queued *queue = allocate(queued, count);
    status st = pk.cursors && queue ? STATUS_OK : FAIL_MEMORY(err);
    if (st != STATUS_OK) goto done;

    for (size_t i = 0; i < count; i++) queue[i] = (queued){bulk_of(items[i].upright, pk.padding), i};
    qsort(queue, count, sizeof *queue, by_bulk);
    st = place_all(&pk, items, queue, count, options, worker, err);
    for (size_t i = 0; st == STATUS_OK && i < pk.pages.count; i++)
        if (!array_push(pages, pk.pages.items[i].used)) st = FAIL_MEMORY(err);
done:
    for (size_t i = 0; i < pk.pages.count; i++) free(pk.pages.items[i].taken);
    array_free(&pk.pages);
    free(pk.cursors);
    free(queue);
    return st;
}

dvec2 pack_position(const pack_item *item, dvec2 p)
{
    const footprint *f = chosen_shape(item);
    if (item->is_transposed) p = (dvec2){p.y, p.x};
    if (item->is_half_turned) p = (dvec2){f->width - p.x, f->height - p.y};
    return (dvec2){p.x + item->place.x, p.y + item->place.y};
}

bool pack_add_runs(const pack_item *item, footprint *whole)
{
    orientation p = {chosen_shape(item), item->is_half_turned, 0};
    atlas_place at = item->place;
    for (size_t i = 0; i < p.shape->runs.count; i++) {
        texel_run r = run_of(&p, i);
        if (!array_push(&whole->runs, (texel_run){at.y + r.y, at.x + r.start, at.x + r.end})) return false;
    }
    whole->texel_count += p.shape->texel_count;
    return true;
}
