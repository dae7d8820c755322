/* Items go in from large to small, each at the first place where it fits: the earliest page, the lowest row,
 * the leftmost column. So small charts fill the holes of large ones.
 *
 * The few large items decide the outline of a page. If they leave more room than the others can fill, they
 * are packed again at several widths, on the pool, and the best is kept.
 *
 * Since pages only fill up, each of the others starts from the row where the last one of about its shape came
 * to rest. So each class of shapes passes over the atlas once, however many items and pages there are.
 *
 * If there are many small items, they go in last. The pages are divided into columns, each column is dealt
 * items of every size as it has room, and the columns are the pool's tasks. Short rows are quicker to search,
 * too. */
#include "core/atlas/pack.h"

#include "core/atlas/occupancy.h"

#include <limits.h>
#include <string.h>

/* Shapes are classed by each side, and by how much of their bounding box they fill. */
#define SIDE_CLASSES 48
#define DENSITY_CLASSES 3

/* An item is large if its bounding box is this share of the room that all need. */
#define LARGE_SHARE (1.0 / 400)
#define MAX_LARGE 192
#define LARGE_STRIDE 8 /* rows */

/* The gaps in the rows are measured again after this many items. */
#define MEASURE_INTERVAL 32

#define WIDTHS_TRIED 8
#define LEAST_WASTE 16384 /* texels: for less, other widths are not tried */

/* There are as many columns as have this width, and this many items each. */
#define MAX_COLUMNS 8
#define COLUMN_WIDTH 500
#define COLUMN_ITEMS 256

/* The smallest items, up to this share of the room, are held back to level the ends of the columns. */
#define LEVELLING_SHARE 0.02

/* An item is small if this many would fit across a column, either way round. */
#define SMALL_ACROSS 4

typedef struct {
    double rank;
    size_t item;
    float room;
    bool is_small;
} queued;

/* The large items at one width. */
typedef struct {
    occupancy pages;
    pack_item *items; /* copies, in the order of the queue */
} width_trial;

typedef struct {
    occupancy pages;
    int left;
    double load; /* texels that are taken, or will be */
    ARRAY(queued) queue;
} page_column;

typedef struct {
    pack_item *items;
    size_t count;
    const atlas_options *options;
    pool *threads;
    int worker;
    int padding, limit; /* in the footprints' texels, as is all else until the end */
    bool wants_one;     /* page */

    queued *queue;
    size_t large_count;
    double room; /* about how many texels all will take */
    width_trial trials[WIDTHS_TRIED];
    occupancy *pages; /* the best trial's */

    page_column columns[MAX_COLUMNS];
    int column_count;
} packer;

static pack_item *item_at(const packer *pk, size_t position) { return &pk->items[pk->queue[position].item]; }

/* About how many texels it takes, with its share of the padding. */
static double room_for(const footprint *f, int padding)
{
    return (double)f->texel_count + (double)padding * (f->width + f->height + padding);
}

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
    int padding = pk->padding;
    for (size_t i = 0; i < pk->count; i++) {
        const footprint *f = pk->items[i].upright;
        bool is_small = SMALL_ACROSS * (maxi(f->width, f->height) + padding) <= COLUMN_WIDTH;
        pk->queue[i] = (queued){rank_of(f, padding), i, (float)room_for(f, padding), is_small};
        pk->room += pk->queue[i].room;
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
    double stacked = 0, limit = pk->limit;
    int widest = 1, padding = pk->padding;
    for (const pack_item *item = pk->items; item < pk->items + pk->count; item++) {
        int longer = maxi(item->upright->width, item->upright->height);
        stacked += longer + padding;
        widest = maxi(widest, item->transposed ? longer : item->upright->width);
    }
    double square = maxd(sqrt(1.1 * pk->room), widest);
    /* A narrower page must still hold all, with some to spare. */
    double least = maxd(widest, (pk->wants_one ? 2 : 1.25) * pk->room / limit);
    for (int i = 0; i < WIDTHS_TRIED; i++)
        pk->trials[i].pages = (occupancy){
            .size = {(int)mind(ceil(maxd(factors[i] * square, least)), limit), (int)mind(stacked, limit)},
            .padding = padding};
}

static status run_trial(const packer *pk, width_trial *t, error *err)
{
    t->items = allocate(pack_item, pk->large_count);
    if (!t->items) return FAIL_MEMORY(err);
    page_row from[2];
    for (size_t i = 0; i < pk->large_count; i++) {
        t->items[i] = *item_at(pk, i);
        if (i == 0 || t->items[i].upright != t->items[i - 1].upright) from[0] = from[1] = (page_row){0, 0};
        TRY(place_item(&t->pages, &t->items[i], from, LARGE_STRIDE, err));
        if (i % MEASURE_INTERVAL == MEASURE_INTERVAL - 1) occupancy_measure_gaps(&t->pages);
    }
    return STATUS_OK;
}

static status trial_task(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    packer *pk = context;
    width_trial *t = &pk->trials[index + 1];
    for (const width_trial *earlier = pk->trials; earlier < t; earlier++)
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
    width_trial *best = pk->trials;
    TRY(run_trial(pk, best, err));
    if (pk->large_count > 1 && best->pages.used_texels > pk->room + LEAST_WASTE)
        TRY(pool_for(pk->threads, WIDTHS_TRIED - 1, trial_task, pk, err));
    for (width_trial *t = pk->trials + 1; t < pk->trials + WIDTHS_TRIED; t++)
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

static size_t class_of(const footprint *f, int side_classes)
{
    double box = (double)f->width * f->height;
    size_t density_class = (f->texel_count > 0.4 * box) + (f->texel_count > 0.8 * box);
    return (density_class * side_classes + side_class(f->height)) * side_classes + side_class(f->width);
}

static status check_limit(const packer *pk, const occupancy *o, error *err)
{
    return ldexp(o->used_texels, 2 * pk->options->coarsest_mip) > pk->options->max_texels
               ? FAIL(err, STATUS_LIMIT, "the pages have too many texels")
               : STATUS_OK;
}

static status place_by_class(const packer *pk, occupancy *o, const queued *queue, size_t count, int worker,
                             error *err)
{
    if (count == 0) return STATUS_OK;
    int side_classes = side_class(maxi(o->size.width, o->size.height)) + 1;
    page_row *rows = allocate(page_row, DENSITY_CLASSES * side_classes * side_classes);
    status st = rows ? STATUS_OK : FAIL_MEMORY(err);
    for (size_t i = 0; st == STATUS_OK && i < count; i++) {
        pack_item *item = &pk->items[queue[i].item];
        page_row *upright = &rows[class_of(item->upright, side_classes)];
        page_row *transposed = item->transposed ? &rows[class_of(item->transposed, side_classes)] : upright;
        page_row from[2] = {*upright, *transposed};
        if (i % MEASURE_INTERVAL == 0) occupancy_measure_gaps(o);
        st = place_item(o, item, from, INT_MAX, err);
        *upright = from[0];
        if (item->transposed && (transposed != upright || page_row_is_before(from[1], from[0])))
            *transposed = from[1];
        if (st == STATUS_OK) st = check_limit(pk, o, err);
        progress_advance(pk->options->progress, pack_steps(item, 1), worker);
    }
    free(rows);
    return st;
}

/* Columns ------------------------------------------------------------------------------------------------ */

/* Each but the last leaves the padding free on its right. */
static bool make_columns(packer *pk)
{
    int width = pk->pages->size.width;
    for (int i = 0; i < pk->column_count; i++) {
        page_column *c = &pk->columns[i];
        int right = i + 1 < pk->column_count ? width * (i + 1) / pk->column_count - pk->padding : width;
        c->left = width * i / pk->column_count;
        if (!occupancy_copy_column(pk->pages, c->left, right, &c->pages, &c->load)) return false;
    }
    return true;
}

static bool deal_item(packer *pk, queued q)
{
    page_column *emptiest = pk->columns;
    for (page_column *c = pk->columns; c < pk->columns + pk->column_count; c++)
        if (c->load < emptiest->load) emptiest = c;
    emptiest->load += q.room;
    return array_push(&emptiest->queue, q);
}

static status column_task(void *context, size_t index, int worker, error *err)
{
    packer *pk = context;
    page_column *c = &pk->columns[index];
    return place_by_class(pk, &c->pages, c->queue.items, c->queue.count, pk->worker + worker, err);
}

/* The padding of an item at the column's side is not all in the column. */
static bool merge_column(packer *pk, const page_column *c)
{
    if (!occupancy_paste_column(pk->pages, c->left, &c->pages)) return false;
    int padding = pk->padding;
    for (size_t i = 0; i < c->queue.count; i++) {
        pack_item *item = &pk->items[c->queue.items[i].item];
        int x = item->place.x;
        item->place.x += c->left;
        if (x < padding || x + pack_shape(item)->width + padding > c->pages.size.width)
            occupancy_take(pk->pages, item);
    }
    return true;
}

static status place_in_columns(packer *pk, const queued *queue, size_t count, error *err)
{
    if (!make_columns(pk)) return FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++)
        if (!deal_item(pk, queue[i])) return FAIL_MEMORY(err);
    TRY(pool_for(pk->threads, pk->column_count, column_task, pk, err));

    for (int i = 0; i < pk->column_count; i++)
        if (!merge_column(pk, &pk->columns[i])) return FAIL_MEMORY(err);
    return STATUS_OK;
}

/* All items ---------------------------------------------------------------------------------------------- */

/* Moves the small items to the end of the queue, in their order. False if memory runs out. */
static bool put_small_last(queued *queue, size_t count, size_t small_count)
{
    queued *small = allocate(queued, small_count);
    if (!small) return false;
    for (size_t i = 0, others = 0; i < count; i++) {
        if (queue[i].is_small)
            small[i - others] = queue[i];
        else
            queue[others++] = queue[i];
    }
    memcpy(queue + count - small_count, small, small_count * sizeof *small);
    free(small);
    return true;
}

static status place_others(packer *pk, error *err)
{
    queued *queue = pk->queue + pk->large_count;
    size_t count = pk->count - pk->large_count, small_count = 0;
    for (size_t i = 0; i < count; i++) small_count += queue[i].is_small;
    pk->column_count = (int)mind(mini(pk->pages->size.width / COLUMN_WIDTH, MAX_COLUMNS),
                                 (double)small_count / COLUMN_ITEMS);
    if (pk->column_count < 2) return place_by_class(pk, pk->pages, queue, count, pk->worker, err);

    if (!put_small_last(queue, count, small_count)) return FAIL_MEMORY(err);
    TRY(place_by_class(pk, pk->pages, queue, count - small_count, pk->worker, err));
    size_t first = count - small_count, end = count;
    for (double held = 0; end > first && held < LEVELLING_SHARE * pk->room;) held += queue[--end].room;
    TRY(place_in_columns(pk, queue + first, end - first, err));
    return place_by_class(pk, pk->pages, queue + end, count - end, pk->worker, err);
}

static status place_all(packer *pk, error *err)
{
    pk->queue = allocate(queued, pk->count);
    if (!pk->queue) return FAIL_MEMORY(err);
    queue_items(pk);
    TRY(place_large(pk, err));
    for (size_t i = 0; i < pk->large_count; i++)
        progress_advance(pk->options->progress, pack_steps(item_at(pk, i), 1), pk->worker);
    TRY(place_others(pk, err));
    return check_limit(pk, pk->pages, err);
}

static void packer_free(packer *pk)
{
    for (width_trial *t = pk->trials; t < pk->trials + WIDTHS_TRIED; t++) {
        occupancy_free(&t->pages);
        free(t->items);
    }
    for (page_column *c = pk->columns; c < pk->columns + MAX_COLUMNS; c++) {
        occupancy_free(&c->pages);
        array_free(&c->queue);
    }
    free(pk->queue);
}

/* Footprints of a coarser mip that touch still have one of its texels between their charts. */
static packer packer_for(pack_item *items, size_t count, const atlas_options *options, pool *threads)
{
    int mip = options->coarsest_mip;
    return (packer){items,
                    count,
                    options,
                    threads,
                    .padding = mip ? maxi(options->padding - 1, 0) >> mip : options->padding,
                    .limit = atlas_block_limit(options) >> mip};
}

static int rounded_up(int size, int step) { return (size + step - 1) / step * step; }

/* Brings the items' places to the texels of the page itself, and lists the pages' sizes in those. */
static bool finish(const packer *pk, int margin, int step, page_list *out)
{
    int side = mip_side(pk->options->coarsest_mip);
    for (pack_item *item = pk->items; item < pk->items + pk->count; item++)
        item->place.x = item->place.x * side + margin, item->place.y = item->place.y * side + margin;
    for (size_t i = 0; i < pk->pages->pages.count; i++) {
        atlas_size used = pk->pages->pages.items[i].used;
        if (!array_push(out, (atlas_size){rounded_up(used.width * side + 2 * margin, step),
                                          rounded_up(used.height * side + 2 * margin, step)}))
            return false;
    }
    return true;
}

status pack_pages(pack_item *items, size_t count, const atlas_options *options, pool *threads,
                  page_list *pages, error *err)
{
    packer pk = packer_for(items, count, options, threads);
    status st = place_all(&pk, err);
    if (st == STATUS_OK && !finish(&pk, atlas_margin(options), atlas_page_step(options), pages))
        st = FAIL_MEMORY(err);
    packer_free(&pk);
    return st;
}

static bool list_blocks(const packer *pk, page_list *blocks, footprint **shapes)
{
    const occupancy *o = pk->pages;
    *shapes = allocate(footprint, o->pages.count);
    bool ok = *shapes && finish(pk, 0, 1, blocks);
    for (uint32_t i = 0; ok && i < o->pages.count; i++) ok = occupancy_footprint(o, i, &(*shapes)[i]);
    return ok;
}

status pack_blocks(pack_item *items, size_t count, const atlas_options *options, bool wants_one, int worker,
                   page_list *blocks, footprint **shapes, error *err)
{
    pool alone = {.threads = 1};
    packer pk = packer_for(items, count, options, &alone);
    pk.worker = worker, pk.wants_one = wants_one;
    status st = place_all(&pk, err);
    if (st == STATUS_OK && !list_blocks(&pk, blocks, shapes)) st = FAIL_MEMORY(err);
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
    double side = mip_side(f->mip);
    if (f->mip) p = (dvec2){p.x + side / 2, p.y + side / 2};
    if (item->is_half_turned) p = (dvec2){f->width * side - p.x, f->height * side - p.y};
    return (dvec2){p.x + item->place.x, p.y + item->place.y};
}
