/* Items go in from large to small, each at the first place where it fits: the earliest page, the lowest row,
 * the leftmost column. So small charts fill the holes of large ones.
 *
 * The few large items decide the outline of a page. If they leave more room than the others can fill, they
 * are packed again at several widths, on the pool, and the best is kept.
 *
 * Since pages only fill up, each of the others starts from the row where the last one of about its shape came
 * to rest. So each class of shapes passes over the atlas once, however many items and pages there are. Most
 * of the time goes into those passes, and they too run on the pool: before a batch of items is placed, the
 * first of each class in it looks for its row in the pages as they are. */
#include "core/atlas/pack.h"

#include "core/atlas/occupancy.h"

#include <limits.h>

/* Shapes are classed by each side, and by how much of their bounding box they fill. */
#define SIDE_CLASSES 48
#define DENSITY_CLASSES 3

/* An item is large if its bounding box is this share of the room that all need. */
#define LARGE_SHARE (1.0 / 400)
#define MAX_LARGE 192
#define LARGE_STRIDE 8 /* rows */

#define WIDTHS_TRIED 8
#define LEAST_WASTE 16384 /* texels: for less, other widths are not tried */

/* A batch ends at this many items, or classes. */
#define BATCH_ITEMS 2048
#define BATCH_CLASSES 64

typedef struct {
    double rank;
    size_t item;
} queued;

typedef struct {
    page_row row;
    size_t batch; /* 1 + the start of the last batch that had the class */
} shape_class;

/* The large items at one width. */
typedef struct {
    occupancy pages;
    pack_item *items; /* copies, in the order of the queue */
} trial;

typedef struct {
    pack_item item;
    page_row from[2];
} lookahead;

typedef struct {
    pack_item *items;
    size_t count;
    const atlas_options *options;
    pool *threads;
    int worker;

    queued *queue;
    size_t large_count;
    double room; /* about how many texels all will take */
    trial trials[WIDTHS_TRIED];
    occupancy *pages; /* the best trial's */

    int side_classes;
    shape_class *classes;
    lookahead ahead[BATCH_CLASSES];
} packer;

static pack_item *item_at(const packer *pk, size_t position) { return &pk->items[pk->queue[position].item]; }

static status place_item(occupancy *o, pack_item *item, page_row from[2], int max_stride, error *err)
{
    while (!occupancy_find(o, item, from, max_stride))
        if (!occupancy_add_page(o)) return FAIL_MEMORY(err);
    occupancy_take(o, item);
    return STATUS_OK;
}

/* The order ---------------------------------------------------------------------------------------------- */

static double bulk_of(const footprint *f, int padding)
{
    return (double)(f->width + padding) * (f->height + padding);
}

/* A long strip goes in early, as it would stick out of a page that is nearly done. */
static double rank_of(const footprint *f, int padding)
{
    double longer = maxi(f->width, f->height) + padding;
    return maxd(bulk_of(f, padding), longer * longer / 16);
}

static int by_rank(const void *left, const void *right)
{
    const queued *a = left, *b = right;
    if (a->rank != b->rank) return a->rank > b->rank ? -1 : 1;
    return (a->item > b->item) - (a->item < b->item);
}

static void queue_items(packer *pk)
{
    int padding = pk->options->padding;
    for (size_t i = 0; i < pk->count; i++) {
        const footprint *f = pk->items[i].upright;
        pk->queue[i] = (queued){rank_of(f, padding), i};
        pk->room += f->texel_count + (double)padding * (f->width + f->height + padding);
    }
    qsort(pk->queue, pk->count, sizeof *pk->queue, by_rank);
    while (pk->large_count < pk->count && pk->large_count < MAX_LARGE &&
           pk->queue[pk->large_count].rank >= LARGE_SHARE * pk->room)
        pk->large_count++;
}

/* Large items -------------------------------------------------------------------------------------------- */

/* The first width makes one page about square, if one will do. The others lie round it. */
static void choose_sizes(packer *pk)
{
    static const double factors[WIDTHS_TRIED] = {1, 0.94, 1.06, 0.88, 1.12, 0.8, 1.2, 1.35};
    double stacked = 0, limit = atlas_chart_limit(pk->options);
    int widest = 1, padding = pk->options->padding;
    for (const pack_item *item = pk->items; item < pk->items + pk->count; item++) {
        int longer = maxi(item->upright->width, item->upright->height);
        stacked += longer + padding;
        widest = maxi(widest, item->transposed ? longer : item->upright->width);
    }
    double square = maxd(sqrt(1.1 * pk->room), widest);
    /* A narrower page must still hold all, with some to spare. */
    double least = maxd(widest, 1.25 * pk->room / limit);
    for (int i = 0; i < WIDTHS_TRIED; i++)
        pk->trials[i].pages = (occupancy){
            .size = {(int)mind(ceil(maxd(factors[i] * square, least)), limit), (int)mind(stacked, limit)},
            .padding = padding};
}

static status run_trial(const packer *pk, trial *t, error *err)
{
    t->items = allocate(pack_item, pk->large_count);
    if (!t->items) return FAIL_MEMORY(err);
    page_row from[2];
    for (size_t i = 0; i < pk->large_count; i++) {
        t->items[i] = *item_at(pk, i);
        if (i == 0 || t->items[i].upright != t->items[i - 1].upright) from[0] = from[1] = (page_row){0, 0};
        TRY(place_item(&t->pages, &t->items[i], from, LARGE_STRIDE, err));
        if (i % 8 == 7) occupancy_measure_gaps(&t->pages);
    }
    return STATUS_OK;
}

static status trial_task(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    packer *pk = context;
    trial *t = &pk->trials[index + 1];
    for (const trial *earlier = pk->trials; earlier < t; earlier++)
        if (earlier->pages.size.width == t->pages.size.width) return STATUS_OK;
    return run_trial(pk, t, err);
}

static bool is_better(const occupancy *a, const occupancy *b)
{
    return a->pages.count != b->pages.count ? a->pages.count < b->pages.count
                                            : a->used_texels < b->used_texels;
}

static status place_large(packer *pk, error *err)
{
    choose_sizes(pk);
    trial *best = pk->trials;
    TRY(run_trial(pk, best, err));
    if (pk->large_count > 1 && best->pages.used_texels > pk->room + LEAST_WASTE)
        TRY(pool_for(pk->threads, WIDTHS_TRIED - 1, trial_task, pk, err));
    for (trial *t = pk->trials + 1; t < pk->trials + WIDTHS_TRIED; t++)
        if (t->items && is_better(&t->pages, &best->pages)) best = t;

    pk->pages = &best->pages;
    for (size_t i = 0; i < pk->large_count; i++) *item_at(pk, i) = best->items[i];
    return STATUS_OK;
}

/* The other items ---------------------------------------------------------------------------------------- */

/* Exact for short sides; four classes for each doubling after that. */
static int side_class(int side)
{
    if (side < 8) return side;
    int octave = 29 - __builtin_clz((unsigned)side);
    return mini(4 * octave + (side >> octave), SIDE_CLASSES - 1);
}

static shape_class *class_of(const packer *pk, const footprint *f)
{
    double box = (double)f->width * f->height;
    int density_class = (f->texel_count > 0.4 * box) + (f->texel_count > 0.8 * box);
    return &pk->classes[(density_class * pk->side_classes + side_class(f->height)) * pk->side_classes +
                        side_class(f->width)];
}

static void recall_rows(const packer *pk, const pack_item *item, page_row from[2])
{
    from[0] = class_of(pk, item->upright)->row;
    from[1] = item->transposed ? class_of(pk, item->transposed)->row : from[0];
}

static void note_rows(const packer *pk, const pack_item *item, const page_row from[2])
{
    shape_class *upright = class_of(pk, item->upright);
    shape_class *transposed = item->transposed ? class_of(pk, item->transposed) : NULL;
    upright->row = from[0];
    if (transposed && (transposed != upright || page_row_is_before(from[1], from[0])))
        transposed->row = from[1];
}

static status look_ahead_task(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    packer *pk = context;
    occupancy_find(pk->pages, &pk->ahead[index].item, pk->ahead[index].from, INT_MAX);
    return STATUS_OK;
}

/* Moves on the rows of the classes in the batch that starts at `first`, and finds where that ends. */
static status look_ahead(packer *pk, size_t first, size_t *end, error *err)
{
    size_t count = 0;
    for (*end = first; *end < pk->count && *end < first + BATCH_ITEMS && count < BATCH_CLASSES; ++*end) {
        const pack_item *item = item_at(pk, *end);
        if (class_of(pk, item->upright)->batch == first + 1) continue;
        class_of(pk, item->upright)->batch = first + 1;
        if (item->transposed) class_of(pk, item->transposed)->batch = first + 1;
        pk->ahead[count].item = *item;
        recall_rows(pk, item, pk->ahead[count++].from);
    }
    occupancy_measure_gaps(pk->pages);
    TRY(pool_for(pk->threads, count, look_ahead_task, pk, err));
    for (size_t i = 0; i < count; i++) note_rows(pk, &pk->ahead[i].item, pk->ahead[i].from);
    return STATUS_OK;
}

static status account_for(const packer *pk, size_t position, error *err)
{
    progress_advance(pk->options->progress, pack_steps(item_at(pk, position), 1), pk->worker);
    return pk->pages->used_texels > pk->options->max_texels
               ? FAIL(err, STATUS_LIMIT, "the pages have too many texels")
               : STATUS_OK;
}

static status place_others(packer *pk, error *err)
{
    pk->side_classes = side_class(maxi(pk->pages->size.width, pk->pages->size.height)) + 1;
    pk->classes = allocate(shape_class, DENSITY_CLASSES * pk->side_classes * pk->side_classes);
    if (!pk->classes) return FAIL_MEMORY(err);

    for (size_t i = pk->large_count, batch_end = i; i < pk->count; i++) {
        if (i == batch_end) TRY(look_ahead(pk, i, &batch_end, err));
        pack_item *item = item_at(pk, i);
        page_row from[2];
        recall_rows(pk, item, from);
        TRY(place_item(pk->pages, item, from, INT_MAX, err));
        note_rows(pk, item, from);
        TRY(account_for(pk, i, err));
    }
    return STATUS_OK;
}

/* Both --------------------------------------------------------------------------------------------------- */

static status place_all(packer *pk, error *err)
{
    pk->queue = allocate(queued, pk->count);
    if (!pk->queue) return FAIL_MEMORY(err);
    queue_items(pk);
    TRY(place_large(pk, err));
    for (size_t i = 0; i < pk->large_count; i++) TRY(account_for(pk, i, err));
    return pk->large_count < pk->count ? place_others(pk, err) : STATUS_OK;
}

static void packer_free(packer *pk)
{
    for (trial *t = pk->trials; t < pk->trials + WIDTHS_TRIED; t++) {
        occupancy_free(&t->pages);
        free(t->items);
    }
    free(pk->classes);
    free(pk->queue);
}

static bool list_sizes(const occupancy *o, int margin, page_list *out)
{
    for (size_t i = 0; i < o->pages.count; i++) {
        atlas_size used = o->pages.items[i].used;
        if (!array_push(out, (atlas_size){used.width + 2 * margin, used.height + 2 * margin})) return false;
    }
    return true;
}

status pack_pages(pack_item *items, size_t count, const atlas_options *options, pool *threads,
                  page_list *pages, error *err)
{
    packer pk = {.items = items, .count = count, .options = options, .threads = threads};
    int margin = atlas_margin(options);
    status st = place_all(&pk, err);
    if (st == STATUS_OK && !list_sizes(pk.pages, margin, pages)) st = FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++) items[i].place.x += margin, items[i].place.y += margin;
    packer_free(&pk);
    return st;
}

static bool list_blocks(const occupancy *o, page_list *blocks, footprint **shapes)
{
    *shapes = allocate(footprint, o->pages.count);
    bool ok = *shapes && list_sizes(o, 0, blocks);
    for (uint32_t i = 0; ok && i < o->pages.count; i++) ok = occupancy_footprint(o, i, &(*shapes)[i]);
    return ok;
}

status pack_blocks(pack_item *items, size_t count, const atlas_options *options, int worker,
                   page_list *blocks, footprint **shapes, error *err)
{
    pool alone = {.threads = 1};
    packer pk = {.items = items, .count = count, .options = options, .threads = &alone, .worker = worker};
    status st = place_all(&pk, err);
    if (st == STATUS_OK && !list_blocks(pk.pages, blocks, shapes)) st = FAIL_MEMORY(err);
    packer_free(&pk);
    return st;
}

size_t pack_steps(const pack_item *items, size_t count)
{
    size_t runs = 0;
    for (size_t i = 0; i < count; i++) runs += items[i].upright->runs.count;
    return runs;
}

dvec2 pack_position(const pack_item *item, dvec2 p)
{
    const footprint *f = pack_shape(item);
    if (item->is_transposed) p = (dvec2){p.y, p.x};
    if (item->is_half_turned) p = (dvec2){f->width - p.x, f->height - p.y};
    return (dvec2){p.x + item->place.x, p.y + item->place.y};
}
